"""Training in a workspace: whether it is needed, where it starts, and keeping the result."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ledger.building import Build, get_build, unbuilt_events
from ledger.building import build as make_build
from ledger.building.folder import SCHEMA, read_split
from ledger.checkpoints import (
    Checkpoint,
    draft_folder,
    get_checkpoint,
    newest_model,
    register,
)
from ledger.errors import SeamsError
from ledger.files import read_yaml
from ledger.importing import data_sources
from ledger.maintenance import label_renames
from ledger.progress import Progress, silent
from ledger.schema import Schema, load_schema
from ledger.scores import write_scores
from ledger.workspace import Workspace
from pipelines.training.config import TrainConfig, default_profile, resolve_config
from pipelines.training.starting import starting_point


@dataclass(frozen=True)
class Training:
    checkpoint: str
    skipped: bool  # The newest checkpoint already is what this run would make.
    parent: str | None = None
    seconds: float = 0.0
    notes: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        if self.skipped:
            return f"The training set is unchanged, so no retrain is needed: {self.checkpoint} stands."
        return f"Trained {self.checkpoint} from {self.parent or 'the base model'} in {self.seconds:,.0f} s."


@dataclass(frozen=True)
class Order:
    """A run as it was asked for, with the workspace's defaults filled in."""

    build: Build
    profile: str
    settings: TrainConfig
    chosen: Checkpoint | None
    fresh: bool
    kind: str
    overrides: dict[str, Any]
    notes: list[str]

    def start(self, workspace: Workspace) -> tuple[Checkpoint | None, dict[str, Any]]:
        """The checkpoint to start from, and what the new one's record should say."""
        notes = list(self.notes)
        parent = (
            None if self.fresh else starting_point(workspace, self.build, self.settings, self.chosen, notes)
        )
        return parent, {"kind": self.kind, "notes": notes, "overrides": self.overrides}


def train(
    workspace: Workspace,
    *,
    profile: str | None = None,
    config: str | Path | Mapping[str, Any] | None = None,
    start_from: str | None = None,
    fresh: bool = False,
    force: bool = False,
    rough: bool = False,
    progress: Progress = silent,
) -> Training:
    """Train on the newest build, unless training set, profile, config and schema are all unchanged.

    It starts from the released checkpoint, else the newest; from `start_from` if given; and from the base
    model if `fresh`. `rough` fits the heads alone, for a first look.
    """
    order = training_order(workspace, profile or default_profile(), config, start_from, fresh, rough)
    chosen = order.chosen
    workspace.checkpoints.mkdir(exist_ok=True)
    try:
        with FileLock(workspace.checkpoints / ".training.lock", timeout=0):
            newest = newest_model(workspace)
            if (
                newest
                and not force
                and _is_up_to_date(newest, order.build, order.profile, order.settings)
                and not (fresh and newest.parent)
                and (chosen is None or chosen.id in (newest.id, newest.parent))
            ):
                return Training(newest.id, True, newest.parent, notes=tuple(order.notes))
            made = _run(workspace, order, progress)
    except Timeout:
        raise SeamsError(
            "Another training run is going in this workspace. Wait for it, or cancel it."
        ) from None
    return Training(made.id, False, made.parent, made.seconds, tuple(made.notes))


def retrain(workspace: Workspace, *, progress: Progress = silent) -> Training:
    """Build, then train with the profile and config that made the newest checkpoint."""
    progress("Building", 0, 0)
    make_build(workspace)
    newest = newest_model(workspace)
    if newest is None:
        return train(workspace, progress=progress)
    return train(workspace, profile=newest.profile, config=newest.overrides, progress=progress)


def needs_retrain(workspace: Workspace, build: Build) -> bool:
    """Whether `retrain` would make a new checkpoint from this build."""
    newest = newest_model(workspace)
    if newest is None or newest.profile is None:
        return True
    settings = training_config(workspace, newest.profile, newest.overrides)
    return not _is_up_to_date(newest, build, newest.profile, settings)


def training_order(
    workspace: Workspace,
    profile: str,
    config: str | Path | Mapping[str, Any] | None,
    start_from: str | None,
    fresh: bool,
    rough: bool,
) -> Order:
    if start_from and fresh:
        raise SeamsError("A run cannot both start from a checkpoint and start fresh.")
    build = get_build(workspace)
    chosen = get_checkpoint(workspace, start_from) if start_from else None
    settings = training_config(workspace, profile, config, chosen)
    overrides = dict(read_yaml(Path(config)) if isinstance(config, str | Path) else config or {})
    if rough:
        options = settings.training.model_copy(update={"num_train_epochs": 0})
        settings = settings.model_copy(update={"training": options})
    notes = []
    if pending := unbuilt_events(workspace):
        notes.append(f"{pending:,} edits came after build {build.id} and are not trained on. Build again.")
    return Order(build, profile, settings, chosen, fresh, "rough" if rough else "trained", overrides, notes)


def credits(workspace: Workspace, build: Build, parent: Checkpoint | None) -> list[dict[str, Any]]:
    """The data sets, with their licences, behind a checkpoint of this build and parent."""
    ids = list(read_split(build.folder, "train", columns=["id"])["id"])
    found = [*(parent.sources if parent else ()), *map(asdict, data_sources(workspace, ids))]
    return list({each["name"]: each for each in found}.values())


def training_config(
    workspace: Workspace,
    profile: str,
    config: str | Path | Mapping[str, Any] | None,
    parent: Checkpoint | None = None,
) -> TrainConfig:
    """The profile, then the parent's base model, then `config.yaml`, then `config`."""
    stored = read_yaml(workspace.config_path) if workspace.config_path.exists() else {}
    own = {section: stored[section] for section in TrainConfig.model_fields if section in stored}
    settings = resolve_config(
        profile, {"model.name": parent.base["name"]} if parent and parent.base else None, own, config
    )
    folder = Path(settings.model.name).expanduser()
    if folder.is_dir():
        return settings.model_copy(
            update={"model": settings.model.model_copy(update={"name": str(folder.resolve())})}
        )
    return settings


def _is_up_to_date(checkpoint: Checkpoint, build: Build, profile: str | None, settings: TrainConfig) -> bool:
    schema = load_schema(build.folder / SCHEMA)
    return (
        checkpoint.train_fingerprint == build.train_fingerprint
        and (checkpoint.profile, checkpoint.config) == (profile, settings.recipe())
        and Schema.model_validate(checkpoint.schema).fingerprint() == schema.fingerprint()
    )


def _run(workspace: Workspace, order: Order, progress: Progress) -> Checkpoint:
    parent, about = order.start(workspace)
    progress("Loading the encoder", 0, 0)
    from pipelines.training.run import Run

    build, renames = order.build, label_renames(workspace)
    run = Run(build.folder, order.profile, order.settings, workspace.cache, parent, renames)
    with draft_folder(workspace) as draft:
        val = run.execute(draft, progress, sources=credits(workspace, build, parent), **about)
        made = register(workspace, draft)
    if val.ids:
        write_scores(workspace, made.id, val.ids, val.logits, val.path)
    return made
