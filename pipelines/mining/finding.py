"""Searching the pools for candidates that are worth a review.

Each search gives the same columns, best first: `id`, `why`, the `suggested` labels and the `model`'s own
(both by head; the latter None for a row without a score), `prompt`, `response` and `version`.
"""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.curation import list_rows
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.rows import Row
from ledger.workspace import Workspace
from pipelines.audit.scoring import score_rows
from pipelines.judges import Judge, make_judge
from pipelines.mining.readings import (
    already_scored,
    candidates,
    checkpoint_if_any,
    decoded,
    fired_labels,
    log_odds,
    unsealed,
)
from pipelines.mining.space import placed, score_from_vectors, shortlisted
from pipelines.mining.suggesting import model_labels, suggested

COLUMNS = ["id", "why", "suggested", "model", "prompt", "response", "version"]


def find_unsure(
    workspace: Workspace,
    *,
    pools: Sequence[str] | None = None,
    head: str | None = None,
    checkpoint: str | None = None,
    count: int = 30,
    progress: Progress = silent,
) -> pd.DataFrame:
    """The candidates nearest to even odds on some label of a head, by default the first head."""
    model, head = get_checkpoint(workspace, checkpoint), head or workspace.schema.main_head
    workspace.schema.head(head)
    scored = score_rows(
        workspace, model, unsealed(workspace, candidates(workspace, pools)), progress=progress
    )
    reading = decoded(workspace, scored)[head]
    if not reading.head.supported.any():
        raise SeamsError(f"Checkpoint {model.id} was not trained on the head '{head}'.")
    distance = np.abs(log_odds(reading))
    doubted = reading.probabilities.argmax(1) if reading.head.single else distance.argmin(1)
    order = np.argsort(distance[np.arange(len(doubted)), doubted], kind="stable")[:count]
    why = [
        f"{reading.head.labels[doubted[at]]} at {reading.probabilities[at, doubted[at]]:.0%}" for at in order
    ]
    return _queue(workspace, model, scored.rows.iloc[order], why)


def find_disputed(
    workspace: Workspace,
    *,
    pools: Sequence[str] | None = None,
    judges: Sequence[Judge] | None = None,
    checkpoint: str | None = None,
    count: int = 30,
    progress: Progress = silent,
) -> pd.DataFrame:
    """The candidates on which the classifier and other `judges`, by default the rules, do not all agree.

    Those that the classifier is surest of come first, since there one side is badly wrong.
    """
    model, others = get_checkpoint(workspace, checkpoint), judges or [make_judge(workspace, "rule")]
    scored = score_rows(
        workspace, model, unsealed(workspace, candidates(workspace, pools)), progress=progress
    )
    reading = decoded(workspace, scored)[workspace.schema.main_head]
    names = {each.name for each in fields(Row)} & set(scored.rows.columns)
    records: list[Any] = scored.rows[list(names)].to_dict("records")
    verdicts = [judge([Row(**row) for row in records], progress=progress) for judge in others]
    why = {}
    for at, (labels, *given) in enumerate(zip(fired_labels(reading), *verdicts, strict=True)):
        if labels and any(each.stance not in (None, labels[0]) for each in given):
            said = [
                f"{judge.kind}: {each.stance}" + "".join(f" ({words})" for words in each.matched[:1])
                for judge, each in zip(others, given, strict=True)
                if each.stance
            ]
            why[at] = "; ".join([f"classifier: {labels[0]} at {reading.probabilities[at].max():.0%}", *said])
    order = sorted(why, key=lambda at: -reading.probabilities[at].max())[:count]
    return _queue(workspace, model, scored.rows.iloc[order], [why[at] for at in order])


def find_text(
    workspace: Workspace,
    text: str,
    *,
    regex: bool = False,
    pools: Sequence[str] | None = None,
    checkpoint: str | None = None,
    count: int = 30,
) -> pd.DataFrame:
    """The candidates that hold some words in any letter case, or match an expression. It runs no model."""
    where: Any = {"regex" if regex else "text": text, "status": "candidate", "limit": count}
    rows = pd.concat([list_rows(workspace, pool=pool, **where) for pool in pools or [""]])
    rows = rows.drop_duplicates("id")[:count]
    return _queue(
        workspace, checkpoint_if_any(workspace, checkpoint), rows, ["matches" if text else ""] * len(rows)
    )


def find_similar(
    workspace: Workspace,
    id: str,
    *,
    pools: Sequence[str] | None = None,
    head: str | None = None,
    checkpoint: str | None = None,
    count: int = 30,
    shortlist: int = 300,
    progress: Progress = silent,
) -> pd.DataFrame:
    """The candidates most like one row, as a head sees them. Without a checkpoint, by their words.

    The model reads at most `shortlist` rows, chosen by their wording.
    """
    model, example = checkpoint_if_any(workspace, checkpoint), list_rows(workspace, ids=id)
    stream = workspace.schema.head(head or workspace.schema.main_head).stream
    if unsealed(workspace, example).empty:
        raise SeamsError(
            f"Row {id[:12]} is in a test group, so no model may read it. Search by text instead."
        )
    rows = unsealed(workspace, candidates(workspace, pools))
    rows = shortlisted(rows[~rows["id"].isin(example["id"])], example, stream, shortlist)
    at_rows, at_example = placed(workspace, model, [rows, example], stream, progress)
    likeness = at_rows @ at_example[0]
    order = np.argsort(-likeness, kind="stable")[:count]
    if model:
        score_from_vectors(workspace, model, rows.iloc[order], progress)
    return _queue(workspace, model, rows.iloc[order], [f"likeness {likeness[at]:.2f}" for at in order])


def _queue(
    workspace: Workspace, model: Checkpoint | None, rows: pd.DataFrame, why: list[str]
) -> pd.DataFrame:
    schema, said = workspace.schema, {}
    if model:
        scored = score_rows(workspace, model, already_scored(workspace, model, unsealed(workspace, rows)))
        labels = model_labels(schema, decoded(workspace, scored), scored.rows.to_dict("records"))
        said = dict(zip(scored.rows["id"], labels, strict=True))
    records: list[Any] = rows.to_dict("records")
    lines = []
    for row, cause in zip(records, why, strict=True):
        own = said.get(row["id"])
        lines.append(row | {"why": cause, "model": own, "suggested": suggested(schema, row, own or {}, None)})
    return pd.DataFrame(lines, columns=COLUMNS, dtype=object)
