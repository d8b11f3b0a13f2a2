"""Ablation pooled over the rows of a seam, each phrase linked to the training rows that contain it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ledger.checkpoints import get_checkpoint
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.seams import Seam, find_seam
from pipelines.forensics.ablation import ablate
from pipelines.forensics.phrases import containing, distinct, folded, phrases_in
from pipelines.forensics.sides import TrainingSet, scored_val, seam_misses, training_set
from pipelines.forensics.subject import seam_columns

_CANDIDATES, _PHRASES = 150, 10
_LEAST_SHARE = 0.5  # Of a row's strongest clause's change, for another clause to count as pulling.


@dataclass(frozen=True)
class SeamAblation:
    checkpoint: str
    seam: Seam
    # A line a row, for its smallest flipping span or else its strongest: `id` and the columns of a span.
    rows: pd.DataFrame
    places: pd.DataFrame  # By field and kind of span: rows, the mean best change, and the rows that cross.
    # phrase, field, the `misses` in whose pulling clauses it stands, their mean `change`, and of the
    # training rows that contain it the count `train_rows`, their `labels` counted, and `train_ids`.
    phrases: pd.DataFrame


def ablate_seam(
    workspace: Workspace,
    source: str,
    target: str,
    *,
    head: str | None = None,
    checkpoint: str | None = None,
    ids: Sequence[str] | None = None,
    limit: int = 12,
    progress: Progress = silent,
) -> SeamAblation:
    """Ablate a seam's `limit` costliest misses, or the first of `ids`, and pool what holds them there."""
    model, seam = (
        get_checkpoint(workspace, checkpoint),
        find_seam(workspace.schema, source, target, head=head),
    )
    train, val = training_set(workspace, model, seam.head), scored_val(workspace, model, ids, progress)
    rows = val.rows if ids is not None else val.rows.iloc[seam_misses(workspace, val, seam).index]
    rows = rows[rows[train.stream].fillna("").str.strip() != ""][:limit]
    if rows.empty:
        raise SeamsError(f"No val row with a {train.stream} is on {seam}.")
    named, parts = [], []
    for done, id in enumerate(rows["id"]):
        progress("Taking the misses apart", done, len(rows))
        one = ablate(workspace, id, source=source, target=target, head=seam.head, checkpoint=model.id)
        named.append({"id": id, **one.named_span})
        parts.append(one.spans.assign(id=id))
    spans = pd.concat(parts, ignore_index=True)
    best = (
        spans[spans["kind"] != "words"]
        .groupby(["field", "kind", "id"])
        .agg({"change": "max", "crosses": "any"})
    )
    places = best.groupby(["field", "kind"]).agg(
        rows=("change", "size"), change=("change", "mean"), crosses=("crosses", "sum")
    )
    ends = seam_columns(val.layout.heads[seam.head], seam)
    return SeamAblation(
        checkpoint=model.id,
        seam=seam,
        rows=pd.DataFrame(named).drop(columns="leaf"),
        places=places.sort_values("change", ascending=False).reset_index(),
        phrases=_phrases(train, spans[spans["leaf"]], ends),
    )


def _phrases(train: TrainingSet, clauses: pd.DataFrame, ends: dict[int, int]) -> pd.DataFrame:
    """The phrases of the pulling clauses that several misses share, or that training ties to the target."""
    strongest = clauses.groupby("id")["change"].transform("max")
    pulling = clauses[(clauses["change"] > 0) & (clauses["change"] >= _LEAST_SHARE * strongest)]
    changes: dict[tuple[str, str], dict[str, float]] = {}
    for clause, text in zip(pulling.itertuples(), folded(pulling["text"]), strict=True):
        for phrase in phrases_in(text):
            changes.setdefault((phrase, clause.field), {}).setdefault(clause.id, clause.change)
    texts = {field: folded(train.rows[field]) for field in set(pulling["field"])}
    leaning = np.nansum([sign * (0.5 - train.gold[:, at]) for at, sign in ends.items()], 0)
    lines: dict[str, dict[str, Any]] = {}
    for phrase, field in sorted(changes, key=lambda key: (-sum(changes[key].values()), key))[:_CANDIDATES]:
        by_row, has = changes[phrase, field], containing(texts[field], phrase)
        # The added rows shrink the lean of a phrase that few training rows have.
        lean = (leaning[has] - leaning.mean()).sum() / (has.sum() + 5)
        if has.any() and phrase not in lines and (lean > 0 or len(by_row) > 1):
            counts = Counter(dict(zip(train.labels, (train.gold[has] == 1).sum(0).tolist(), strict=True)))
            lines[phrase] = {
                "phrase": phrase,
                "field": field,
                "misses": len(by_row),
                "change": float(np.mean(list(by_row.values()))),
                "train_rows": int(has.sum()),
                "labels": {label: count for label, count in counts.most_common() if count},
                "train_ids": list(train.rows["id"][has]),
                "weight": sum(by_row.values()) * max(lean, 0.01 * (1 - has.mean())),
            }
    chosen = distinct(sorted(lines, key=lambda phrase: -lines[phrase]["weight"]), _PHRASES)
    columns = ["phrase", "field", "misses", "change", "train_rows", "labels", "train_ids"]
    return pd.DataFrame([lines[phrase] for phrase in chosen], columns=columns)
