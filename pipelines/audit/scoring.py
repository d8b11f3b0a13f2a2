"""A checkpoint's logits for rows: read from the ledger, and computed only where they are missing."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ledger.building.folder import Build, read_split
from ledger.checkpoints import Checkpoint
from ledger.maintenance import label_renames
from ledger.progress import Progress, silent
from ledger.schema import Schema
from ledger.scores import lossy_rows, read_scores, write_scores
from ledger.workspace import Workspace
from pipelines.audit.decoder import Decoder
from pipelines.audit.renaming import renamed
from pipelines.model.decoding import HeadReading, read_decoded, read_raw
from pipelines.model.layout import Layout, trained_columns

if TYPE_CHECKING:
    from pipelines.model.loading import Classifier

_CHUNK = 256


@dataclass(frozen=True)
class Scored:
    """Rows with a checkpoint's logits, in the columns of the schema that the rows are labelled in."""

    checkpoint: Checkpoint
    layout: Layout
    rows: pd.DataFrame
    logits: np.ndarray
    left_out: int = 0  # Rows dropped because the lineage trained on their group, or has no prediction.

    @cached_property
    def targets(self) -> np.ndarray:
        return self.layout.targets(self.rows["labels_yes"], self.rows["labels_no"])

    def narrowed(self, ids: pd.Series) -> "Scored":
        kept = self.rows["id"].isin(ids).to_numpy()
        return replace(self, rows=self.rows[kept].reset_index(drop=True), logits=self.logits[kept])

    def read(self, decoder: Decoder | None) -> dict[str, HeadReading]:
        """Each head's decoded labels, or its raw ones without a decoder."""
        if decoder is None:
            return read_raw(self.layout, self.logits)
        fields = ("prompt", "response", "thought")
        columns = zip(*(self.rows[name].tolist() for name in fields), strict=True)
        texts = [dict(zip(fields, row, strict=True)) for row in columns]
        return read_decoded(self.layout, self.logits, texts, decoder.as_data())


def score_split(
    workspace: Workspace, checkpoint: Checkpoint, build: Build, split: str, progress: Progress = silent
) -> Scored:
    """A split of a build. Outside train, rows whose group the lineage trained on are left out."""
    rows = renamed(workspace, read_split(build.folder, split), workspace.schema)
    fair = rows if split == "train" else unseen(checkpoint, rows)
    scored = score_rows(workspace, checkpoint, fair, store=split != "test", progress=progress)
    return replace(scored, left_out=len(rows) - len(scored.rows))


def unseen(checkpoint: Checkpoint, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that neither are, nor share a group with, a row that the lineage trained on."""
    seen = checkpoint.seen()
    return rows[~(rows["id"].isin(seen["id"]) | rows["group_id"].isin(seen["group_id"].dropna()))]


def already_scored(workspace: Workspace, checkpoint: Checkpoint, rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["id"].isin(read_scores(workspace, checkpoint.id, list(rows["id"])))]


def score_rows(
    workspace: Workspace,
    checkpoint: Checkpoint,
    rows: pd.DataFrame,
    *,
    store: bool = True,
    progress: Progress = silent,
) -> Scored:
    """Score rows that have `id`, `prompt`, `response` and `thought`. Pass `store=False` for test rows."""
    known = read_scores(workspace, checkpoint.id, list(rows["id"]))
    missing = rows[~rows["id"].isin(known)].drop_duplicates("id")
    if checkpoint.kind == "predictions":
        kept = rows[rows["id"].isin(known)]
    else:
        kept = rows
        for start in range(0, len(missing), _CHUNK):
            progress("Scoring", start, len(missing))
            chunk = missing.iloc[start : start + _CHUNK]
            logits, path = _run(checkpoint, chunk)
            known.update(zip(chunk["id"], logits, strict=True))
            if store:
                write_scores(workspace, checkpoint.id, list(chunk["id"]), logits, path)
    layout, logits = _projected(workspace, checkpoint, workspace.schema, map(known.__getitem__, kept["id"]))
    return Scored(checkpoint, layout, kept.reset_index(drop=True), logits, len(rows) - len(kept))


def score_exactly(
    workspace: Workspace, checkpoint: Checkpoint, rows: pd.DataFrame, progress: Progress = silent
) -> None:
    """Give these rows fp32 scores, in place of any from a lossy path. Not for test rows."""
    if checkpoint.kind == "predictions":
        return
    rows = rows[rows["id"].isin(lossy_rows(workspace, checkpoint.id, list(rows["id"])))].drop_duplicates("id")
    if rows.empty:
        return
    progress("Loading the encoder", 0, 0)
    from pipelines.model.loading import load_classifier
    from pipelines.training.frozen import exact_logits

    classifier = load_classifier(checkpoint)
    tuned = checkpoint.config.get("model", {}).get("tuned_layers")
    logits = exact_logits(classifier, tuned, rows.to_dict("records"), workspace.cache, progress)
    write_scores(workspace, checkpoint.id, list(rows["id"]), logits, classifier.path(False), replace=True)


def current_classifier(workspace: Workspace, checkpoint: Checkpoint) -> "Classifier":
    """A checkpoint's model, speaking the workspace's labels as they are named now. Do not change it."""
    from pipelines.model.loading import load_classifier, with_schema

    classifier, schema = load_classifier(checkpoint), workspace.schema
    if Schema.model_validate(checkpoint.schema).fingerprint() == schema.fingerprint():
        return classifier
    return with_schema(classifier, schema.model_dump(mode="json"), label_renames(workspace))


def _run(checkpoint: Checkpoint, rows: pd.DataFrame) -> tuple[np.ndarray, str]:
    from pipelines.model.loading import load_classifier
    from pipelines.model.modeling import row_scores

    classifier = load_classifier(checkpoint)
    return row_scores(classifier.model, classifier.tokenizer, rows.to_dict("records"))


def _projected(
    workspace: Workspace, checkpoint: Checkpoint, schema: Schema, logits: Iterable[np.ndarray]
) -> tuple[Layout, np.ndarray]:
    own, keys = Layout(checkpoint.schema, checkpoint.supported), schema.label_keys()
    stored = np.array(list(logits), dtype=np.float32).reshape(-1, len(own.keys))
    column = trained_columns(own, keys, {} if own.keys == keys else label_renames(workspace))
    projected = np.zeros((len(stored), len(keys)), dtype=np.float32)
    projected[:, [keys.index(key) for key in column]] = stored[:, list(column.values())]
    return Layout(schema.model_dump(mode="json"), column), projected
