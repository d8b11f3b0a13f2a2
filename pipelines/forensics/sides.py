"""The two sides of a seam: the val rows on it, and the rows that the checkpoint learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ledger.building import get_build
from ledger.building.folder import SCHEMA, Build, read_manifest, read_split
from ledger.checkpoints import Checkpoint
from ledger.curation.blame import last_relabels
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.schema import load_schema
from ledger.workspace import Workspace
from pipelines.audit.decoder import load_decoder
from pipelines.audit.renaming import renamed
from pipelines.audit.scoring import Scored, score_rows, score_split
from pipelines.audit.seams import Seam, outcomes
from pipelines.forensics.subject import unsealed_rows
from pipelines.forensics.vectors import require_model
from pipelines.model.layout import Layout


@dataclass(frozen=True)
class TrainingSet:
    """The rows of a checkpoint's own build, labelled as it learnt them, for one head."""

    checkpoint: Checkpoint
    build: Build
    head: str
    stream: str
    labels: tuple[str, ...]
    # `tranche` is the one that promoted the row, or a later one that relabelled this head.
    rows: pd.DataFrame
    gold: np.ndarray  # Rows by labels: 1, 0, or NaN for unknown.


def training_build(workspace: Workspace, checkpoint: Checkpoint) -> Build:
    """An imported model's own rows are unknown, so the newest build stands in for them."""
    return get_build(workspace, checkpoint.build if checkpoint.kind != "imported" else None)


def training_set(workspace: Workspace, checkpoint: Checkpoint, head: str) -> TrainingSet:
    require_model(checkpoint)
    build, schema = training_build(workspace, checkpoint), workspace.schema
    columns = ["id", "prompt", "response", "thought", "tranche", "pools", "labels_yes", "labels_no"]
    rows = read_split(build.folder, "train", columns=columns)
    if rows.empty:
        raise SeamsError(f"Build {build.id} has no training rows.")
    edits = last_relabels(workspace, head, read_manifest(build.folder)["event"])
    rows["tranche"] = np.maximum(rows["tranche"].fillna(0), rows["id"].map(edits).fillna(0)).astype(int)
    rows = renamed(workspace, rows, schema)
    layout = Layout(schema.model_dump(mode="json"), ())
    own = layout.heads[head]
    gold = layout.targets(rows["labels_yes"], rows["labels_no"])[:, own.columns]
    return TrainingSet(checkpoint, build, head, own.stream, own.labels, rows, gold)


def scored_val(
    workspace: Workspace,
    checkpoint: Checkpoint,
    ids: Sequence[str] | None = None,
    progress: Progress = silent,
) -> Scored:
    """The newest build's val rows, or the given rows, with their logits."""
    if ids is not None:
        return score_rows(workspace, checkpoint, unsealed_rows(workspace, ids), progress=progress)
    build = get_build(workspace)
    if load_schema(build.folder / SCHEMA).label_keys() != workspace.schema.label_keys():
        raise SeamsError("The labels have changed since the newest build. Run `seams build`.")
    return score_split(workspace, checkpoint, build, "val", progress)


def seam_misses(workspace: Workspace, scored: Scored, seam: Seam) -> pd.Series:
    """The loss of each row that is on the seam after decoding, by position in `scored`, costliest first."""
    _, misses = outcomes(scored, {seam.head: scored.read(load_decoder(workspace))[seam.head]})
    misses = misses[(misses["source"] == seam.source) & (misses["target"] == seam.target)]
    losses = scored.rows["id"].map(misses.set_index("id")["loss"]).dropna().astype(float)
    return losses.sort_values(ascending=False, kind="stable")
