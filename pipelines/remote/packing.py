"""Putting what another machine needs into one folder. No test row goes in."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from ledger.building.folder import MANIFEST, SCHEMA
from ledger.candidates import candidate_numbers
from ledger.checkpoints import Checkpoint, get_checkpoint, write_record
from ledger.errors import SeamsError
from ledger.maintenance import label_renames
from ledger.workspace import Workspace
from pipelines.forensics.vectors import require_model
from pipelines.mining.readings import unscored_batches
from pipelines.remote.pack import BASE, CHECKPOINT, ORDER, PARENT, ROWS, PackedOrder, away
from pipelines.remote.shards import write_rows
from pipelines.training.config import resolve_config
from pipelines.training.train import training_order

NEEDED = (
    "click",
    "filelock",
    "numpy",
    "pandas",
    "pyarrow",
    "pydantic",
    "pyyaml",
    "safetensors",
    "torch",
    "transformers",
)

_BUILD_FILES = (MANIFEST, SCHEMA, "train.parquet", "val.parquet")
# The other files of the packages stay out: the starter corpus among them holds test rows.
_CODE = ("ledger/**/*.py", "pipelines/**/*.py", "pipelines/training/profiles/*.yaml")
_ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Packed:
    folder: Path
    checkpoint: str | None  # The one that training starts from, or that scores.
    shards: int  # Of rows to score.
    commands: tuple[str, ...]  # To run in the folder, on the other machine.
    notes: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        steps = "".join(f"\n  {command}" for command in self.commands)
        return f"Packed {self.folder}. Copy it over, run this in it, then --unpack its `result`:{steps}"


def pack_training(
    workspace: Workspace,
    folder: str | Path,
    *,
    profile: str | None = None,
    config: str | Path | Mapping[str, Any] | None = None,
    start_from: str | None = None,
    fresh: bool = False,
    rough: bool = False,
    pools: Sequence[str] = (),
) -> Packed:
    """Pack the run that `train` would make, by default with `full`, and any `pools` to score afterwards."""
    order = training_order(workspace, profile or "full", config, start_from, fresh, rough)
    if not order.build.train:
        raise SeamsError("The build has no training rows. Promote labelled rows, then build again.")
    (parent, about), settings = order.start(workspace), order.settings
    with _new_pack(folder) as draft:
        for name in _BUILD_FILES:
            shutil.copyfile(order.build.folder / name, draft / name)
        if home := _add_base(draft, settings.model.name):
            settings = resolve_config(order.profile, settings.model_dump(), {"model.name": BASE})
        if parent:
            _add_checkpoint(draft / PARENT, parent, home)
        packed = PackedOrder(
            profile=order.profile,
            config=settings,
            about=about,
            renames=dict(label_renames(workspace)),
            has_parent=parent is not None,
            base_home=home,
        )
        (draft / ORDER).write_text(packed.model_dump_json(indent=1), encoding="utf-8")
        shards = _add_rows(workspace, draft, pools, None) if pools else 0
    steps = ["train", "score"] if shards else ["train"]
    return Packed(
        Path(folder), parent.id if parent else None, shards, _commands(steps), tuple(about["notes"])
    )


def pack_scoring(
    workspace: Workspace, pool: str, folder: str | Path, *, checkpoint: str | None = None
) -> Packed:
    """Pack a checkpoint, by default the newest, with the candidates of a pool that it has yet to score."""
    model = get_checkpoint(workspace, checkpoint)
    require_model(model)
    with _new_pack(folder) as draft:
        if not (shards := _add_rows(workspace, draft, [pool], model)):
            raise SeamsError(f"Pool {pool} has no candidate left for {model.id} to score.")
        _add_checkpoint(draft / CHECKPOINT, model, _add_base(draft, model.base["name"]))
    return Packed(Path(folder), model.id, shards, _commands(["score"]))


@contextmanager
def _new_pack(given: str | Path) -> Iterator[Path]:
    """A draft that holds this version's code, and becomes the folder if the block ends well."""
    folder = Path(given).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SeamsError(f"{folder} exists and is not an empty folder. Choose another, or delete it first.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".pack-") as scratch:
        draft = Path(scratch) / "pack"
        _copy(_ROOT, _CODE, draft)
        lines = [x for x in metadata.requires("seam-workbench") or () if re.split(r"[^\w-]", x)[0] in NEEDED]
        (draft / "requirements.txt").write_text("".join(f"{x}\n" for x in lines), encoding="utf-8")
        yield draft
        draft.replace(folder)


def _copy(source: Path, patterns: Iterable[str], target: Path) -> None:
    for path in (path for pattern in patterns for path in source.glob(pattern) if path.is_file()):
        (copy := target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def _add_base(draft: Path, name: str) -> str | None:
    """The base model's folder, if it is a local one. One on the hub is downloaded over there."""
    if not Path(name).is_dir():
        return None
    _copy(Path(name), ("*.json", "model.safetensors"), draft / BASE)
    return name


def _add_checkpoint(target: Path, checkpoint: Checkpoint, base_home: str | None) -> None:
    _copy(checkpoint.folder, ("*.json", "model.safetensors"), target)
    write_record(target, away(checkpoint, base_home) if base_home else checkpoint, checkpoint.seen())


def _add_rows(workspace: Workspace, draft: Path, pools: Sequence[str], model: Checkpoint | None) -> int:
    batches = unscored_batches(workspace, model, candidate_numbers(workspace, pools))
    return len(write_rows(draft / ROWS, batches))


def _commands(steps: list[str]) -> tuple[str, ...]:
    return ("pip install -r requirements.txt", *(f"python -m pipelines.remote {step} ." for step in steps))
