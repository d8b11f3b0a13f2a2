"""The checkpoints of a workspace. Each is a folder that describes itself in `checkpoint.json`."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from shutil import rmtree
from typing import TYPE_CHECKING, Any, Literal

from filelock import FileLock

from ledger.errors import SeamsError, unknown
from ledger.files import write_atomically

if TYPE_CHECKING:
    import pandas as pd

    from ledger.workspace import Workspace

RECORD = "checkpoint.json"
SEEN = "seen.parquet"
_RELEASES = "releases.jsonl"


@dataclass(frozen=True)
class Checkpoint:
    """A trained model, or the stand-in for another model whose predictions were imported."""

    kind: Literal["trained", "rough", "imported", "predictions"]
    schema: dict[str, Any]  # The label schema that its logits follow.
    supported: list[str]  # The labels that its lineage saw on some row.
    id: str = ""
    created: str = ""
    name: str = ""
    parent: str | None = None
    origin: str = ""  # Its id on the machine that trained it, if that was outside the workspace.
    build: str | None = None
    train_fingerprint: str | None = None
    profile: str | None = None
    config: dict[str, Any] = field(default_factory=dict)
    overrides: dict[str, Any] = field(default_factory=dict)  # The part of `config` that the caller gave.
    base: dict[str, Any] = field(default_factory=dict)  # Name, revision and hash of the pretrained encoder.
    sources: list[dict[str, Any]] = field(default_factory=list)  # The data's credits and licences.
    steps: list[dict[str, float]] = field(default_factory=list)  # Training loss by step.
    epochs: list[dict[str, Any]] = field(default_factory=list)  # Losses and val metrics by epoch.
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0
    folder: Path = Path()

    @property
    def number(self) -> int:
        return int(self.id.partition("-")[0][1:])

    @property
    def kept_epoch(self) -> dict[str, Any]:
        """The losses and val metrics of the epoch whose weights it holds. Empty if it has none."""
        return next((epoch for epoch in self.epochs if epoch.get("kept")), {})

    def seen(self) -> "pd.DataFrame":
        """The rows that its lineage trained on: `id`, `group_id`, and a hash of the `labels` last learnt."""
        import pandas as pd

        if (self.folder / SEEN).exists():
            return pd.read_parquet(self.folder / SEEN)
        return pd.DataFrame({"id": [], "group_id": [], "labels": []}, dtype=str)


def write_record(folder: Path, checkpoint: Checkpoint, seen: "pd.DataFrame | None" = None) -> None:
    if seen is not None:
        seen.to_parquet(folder / SEEN, index=False)
    record = {name: value for name, value in asdict(checkpoint).items() if name != "folder"}
    write_atomically(folder / RECORD, json.dumps(record, indent=1))


def read_record(folder: Path) -> Checkpoint:
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        known = {each.name for each in fields(Checkpoint)} - {"folder"}
        return Checkpoint(**{name: record[name] for name in known & set(record)}, folder=folder)
    except (OSError, ValueError, TypeError) as error:
        raise SeamsError(f"Cannot read {folder / RECORD}: {error}") from error


@contextmanager
def draft_folder(workspace: "Workspace") -> Iterator[Path]:
    """A hidden folder in which to assemble a checkpoint. It is deleted unless registered."""
    folder = workspace.checkpoints / f".draft-{uuid.uuid4().hex}"
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        rmtree(folder, ignore_errors=True)


def register(workspace: "Workspace", draft: Path) -> Checkpoint:
    """Give a finished draft the next id and make it visible, in one step."""
    with FileLock(workspace.checkpoints / ".lock"):
        number = max((each.number for each in list_checkpoints(workspace)), default=0) + 1
        # The suffix keeps a reused number from inheriting the scores of a deleted checkpoint.
        name = f"c{number}-{uuid.uuid4().hex[:4]}"
        write_record(draft, replace(read_record(draft), id=name, created=_now()))
        return read_record(draft.rename(workspace.checkpoints / name))


def list_checkpoints(workspace: "Workspace") -> list[Checkpoint]:
    """Every checkpoint, oldest first."""
    found = [read_record(path.parent) for path in workspace.checkpoints.glob(f"c*/{RECORD}")]
    return sorted(found, key=lambda each: each.number)


def get_checkpoint(workspace: "Workspace", checkpoint: str | None = None) -> Checkpoint:
    """The checkpoint with this id, short id (`c3`) or name. By default the newest."""
    every = list_checkpoints(workspace)
    if checkpoint is None:
        if not every:
            raise SeamsError("There is no checkpoint yet. Make one with `seams train`.")
        return every[-1]
    for each in reversed(every):
        if checkpoint in (each.id, f"c{each.number}") or (each.name and checkpoint == each.name):
            return each
    raise unknown("checkpoint", checkpoint, (each.id for each in every))


def newest_model(workspace: "Workspace") -> Checkpoint | None:
    """The newest checkpoint that has weights."""
    return next((each for each in reversed(list_checkpoints(workspace)) if each.kind != "predictions"), None)


def current_model(workspace: "Workspace") -> Checkpoint | None:
    """The released checkpoint, else the newest that has weights."""
    return released_checkpoint(workspace) or newest_model(workspace)


def model_in_use(workspace: "Workspace", checkpoint: str | None) -> Checkpoint:
    """The checkpoint named, else the released one, else the newest."""
    return (None if checkpoint else current_model(workspace)) or get_checkpoint(workspace, checkpoint)


def newest_train_fingerprint(workspace: "Workspace") -> str | None:
    newest = newest_model(workspace)
    return newest.train_fingerprint if newest else None


def lineage(workspace: "Workspace", checkpoint: Checkpoint) -> list[Checkpoint]:
    """The checkpoint, its parent, and so on as far as they are still in the workspace."""
    by_id = {each.id: each for each in list_checkpoints(workspace)}
    chain = [checkpoint]
    while chain[-1].parent in by_id:
        chain.append(by_id[chain[-1].parent])
    return chain


def release_log(workspace: "Workspace") -> list[dict[str, Any]]:
    """Every release and rollback, oldest first. `checkpoint` is the one current from then on, or None."""
    path = workspace.checkpoints / _RELEASES
    return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


def log_release(workspace: "Workspace", checkpoint: str | None, **details: Any) -> None:
    with FileLock(workspace.checkpoints / ".lock"):
        entries = [*release_log(workspace), {"checkpoint": checkpoint, "when": _now(), **details}]
        write_atomically(workspace.checkpoints / _RELEASES, "".join(json.dumps(e) + "\n" for e in entries))


def released_checkpoint(workspace: "Workspace") -> Checkpoint | None:
    log = release_log(workspace)
    return get_checkpoint(workspace, log[-1]["checkpoint"]) if log and log[-1]["checkpoint"] else None


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
