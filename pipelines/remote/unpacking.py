"""Taking in what another machine made: a checkpoint, scores, or both."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ledger.building import get_build, list_builds
from ledger.checkpoints import (
    RECORD,
    SEEN,
    Checkpoint,
    draft_folder,
    list_checkpoints,
    read_record,
    register,
    write_record,
)
from ledger.errors import SeamsError
from ledger.held_out import held_out
from ledger.progress import Progress, silent
from ledger.scores import known_rows, write_scores
from ledger.workspace import Workspace
from pipelines.model.layout import Layout
from pipelines.remote.pack import SCORES, at_home
from pipelines.remote.shards import read_logits
from pipelines.training.train import credits

_FILES = (RECORD, SEEN, "config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")


@dataclass(frozen=True)
class Unpacked:
    checkpoint: str
    new: bool  # False if the workspace had the checkpoint already.
    parent: str | None
    scores: int
    left_out: int  # Scores of rows that are sealed by now, or that the ledger does not have.
    notes: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        made = f"Added {self.checkpoint}, trained from {self.parent or 'the base model'}. " * self.new
        left_out = f" {self.left_out:,} are for sealed or unknown rows, and were left out." * bool(
            self.left_out
        )
        return f"{made}{self.checkpoint} has the scores of {self.scores:,} rows from the result.{left_out}"


def unpack(workspace: Workspace, folder: str | Path, *, progress: Progress = silent) -> Unpacked:
    """Add the result of `python -m pipelines.remote`. Doing it twice changes nothing. No code in it runs."""
    folder = Path(folder)
    if (folder / "result").is_dir():  # The whole pack came back.
        folder /= "result"
    shards = sorted((folder / SCORES).glob("*.parquet"))
    model, new = None, False
    if (folder / RECORD).exists():
        record = read_record(folder)
        if not record.origin:
            raise SeamsError(f"{folder} was not trained from a pack or a build. Try `seams import-model`.")
        model = _named(workspace, record.origin)
        model, new = model or _adopt(workspace, at_home(record)), model is None
    stored = left_out = 0
    for done, shard in enumerate(shards):
        progress("Saving the scores", done, len(shards))
        name, ids, logits, path = read_logits(shard)
        if not (owner := _named(workspace, name)):
            raise SeamsError(f"{shard} was scored by {name}, which this workspace does not have.")
        kept = _merge(workspace, owner, shard, ids, logits, path) if ids else 0
        model, stored, left_out = model or owner, stored + kept, left_out + len(ids) - kept
    if model is None:
        raise SeamsError(f"{folder} holds neither a checkpoint nor scores. Give the run's `result` folder.")
    return Unpacked(model.id, new, model.parent, stored, left_out, tuple(model.notes) * new)


def _named(workspace: Workspace, name: str) -> Checkpoint | None:
    """The checkpoint with this id, here or where it was trained. An export of it may have other columns."""
    every = list_checkpoints(workspace)
    return next((x for x in every if name == x.id or (name == x.origin and x.kind != "imported")), None)


def _adopt(workspace: Workspace, record: Checkpoint) -> Checkpoint:
    from safetensors import SafetensorError

    from pipelines.model.loading import read_classifier

    folder = record.folder
    if missing := [name for name in _FILES if not (folder / name).is_file()]:
        raise SeamsError(f"{folder} has no {missing[0]}. Copy the whole folder.")
    if record.build not in set(list_builds(workspace)["id"]):
        raise SeamsError(
            f"{folder} was trained on build {record.build}, which is not one of this workspace's. "
            "Unpack it in the workspace that made the build."
        )
    parent = _named(workspace, record.parent) if record.parent else None
    if record.parent and not parent:
        raise SeamsError(
            f"{folder} was trained from {record.parent}, which this workspace does not have. "
            "Unpack or restore that checkpoint first."
        )
    sources = credits(workspace, get_build(workspace, record.build), parent)
    with draft_folder(workspace) as draft:
        for name in _FILES:
            shutil.copyfile(folder / name, draft / name)
        adopted = replace(record, parent=parent.id if parent else None, sources=sources, folder=draft)
        write_record(draft, adopted)
        try:
            read_classifier(draft)
            adopted.seen()
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise SeamsError(f"The model in {folder} is damaged: {error}. Copy it again.") from error
        return register(workspace, draft)


def _merge(
    workspace: Workspace, model: Checkpoint, shard: Path, ids: list[str], logits: np.ndarray, path: str
) -> int:
    if (
        logits.shape[1:] != (len(Layout(model.schema, model.supported).keys),)
        or not np.isfinite(logits).all()
    ):
        raise SeamsError(f"{shard} does not hold logits that fit {model.id}.")
    sides = held_out(workspace, known_rows(workspace, ids))
    allowed = set(sides["id"][~sides["sealed"]])
    kept = [at for at, id in enumerate(ids) if id in allowed]
    write_scores(workspace, model.id, [ids[at] for at in kept], logits[kept], path)
    return len(kept)
