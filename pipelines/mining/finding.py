"""Searching the pools for candidates that are worth a review.

Each search gives the same columns, best first: `id`, `why`, the `suggested` labels and the `model`'s own
(both by head; the latter None for a row without a score), `prompt`, `response` and `version`.
"""

from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ledger.candidates import candidate_numbers
from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.curation import list_rows
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.rows import Row
from ledger.workspace import Workspace
from pipelines.audit.scoring import Scored, already_scored, score_rows
from pipelines.judges import Judge, make_judge
from pipelines.judges.base import Verdict
from pipelines.mining.readings import (
    checkpoint_if_any,
    decoded,
    fired_labels,
    listed,
    log_odds,
    unsealed,
)
from pipelines.mining.sifting import Search, is_large, sifted, worded_like
from pipelines.mining.space import placed, score_from_vectors, shortlisted
from pipelines.mining.suggesting import model_labels, suggested

COLUMNS = ["id", "why", "suggested", "model", "prompt", "response", "version"]

_VERDICT_ODDS = 8.0  # What a judge's verdict counts as, in log odds.


def find_unsure(
    workspace: Workspace,
    *,
    pools: Sequence[str] | None = None,
    head: str | None = None,
    checkpoint: str | None = None,
    count: int = 30,
    reads: int | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """The candidates nearest to even odds on some label of a head, by default the first head.

    Of a large pool the model reads `reads` rows, which a first pass chooses.
    """
    model, head = get_checkpoint(workspace, checkpoint), head or workspace.schema.main_head
    scored = _searched(workspace, model, pools, _unsure_search(workspace, head), count, reads, progress)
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


def _unsure_search(workspace: Workspace, head: str) -> Search:
    def margins(scored: Scored) -> np.ndarray:
        return log_odds(decoded(workspace, scored)[head])

    def merit(odds: np.ndarray) -> np.ndarray:
        return -np.abs(odds).min(-1)

    stream = workspace.schema.head(head).stream
    return Search(["unsure", head], stream, margins, merit, partial(unsealed, workspace))


def find_disputed(
    workspace: Workspace,
    *,
    pools: Sequence[str] | None = None,
    judges: Sequence[Judge] | None = None,
    checkpoint: str | None = None,
    count: int = 30,
    reads: int | None = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """The candidates on which the classifier and other `judges`, by default the rules, do not all agree.

    Those that the classifier is surest of come first, since there one side is badly wrong. Of a large pool
    the classifier and the judges read `reads` rows, which a first pass chooses.
    """
    model, others = get_checkpoint(workspace, checkpoint), judges or [make_judge(workspace, "rule")]
    scored = _searched(workspace, model, pools, _dispute_search(workspace, others), count, reads, progress)
    reading = decoded(workspace, scored)[workspace.schema.main_head]
    verdicts = _verdicts(others, scored.rows, progress)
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


def _dispute_search(workspace: Workspace, judges: Sequence[Judge]) -> Search:
    """Its margins are each label's log odds, and then for each label whether a judge gave another."""
    head = workspace.schema.main_head

    def margins(scored: Scored) -> np.ndarray:
        reading = decoded(workspace, scored)[head]
        denied = [
            [any(each.stance not in (None, label) for each in given) for label in reading.head.labels]
            for given in zip(*_verdicts(judges, scored.rows, silent), strict=True)
        ]
        return np.hstack([log_odds(reading), np.where(denied, _VERDICT_ODDS, -_VERDICT_ODDS)])

    def merit(both: np.ndarray) -> np.ndarray:
        odds, denied = np.split(both, 2, -1)
        return (odds + 2 * np.minimum(denied, 0)).max(-1)

    name, stream = ["disputed", [judge.identity for judge in judges]], workspace.schema.head(head).stream
    return Search(name, stream, margins, merit, partial(unsealed, workspace))


def _verdicts(judges: Sequence[Judge], rows: pd.DataFrame, progress: Progress) -> list[list[Verdict]]:
    records: list[Any] = rows[list({each.name for each in fields(Row)} & set(rows.columns))].to_dict(
        "records"
    )
    return [judge([Row(**row) for row in records], progress=progress) for judge in judges]


def _searched(
    workspace: Workspace,
    model: Checkpoint,
    pools: Sequence[str] | None,
    search: Search,
    count: int,
    reads: int | None,
    progress: Progress,
) -> Scored:
    """The pools' candidates with their scores: all of a small pool, and the best of a large one."""
    if is_large(numbers := candidate_numbers(workspace, pools)):
        numbers = sifted(workspace, model, numbers, search, count, reads, progress)
    return score_rows(workspace, model, unsealed(workspace, listed(workspace, numbers)), progress=progress)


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
    if is_large(numbers := candidate_numbers(workspace, pools)):
        allowed = partial(unsealed, workspace)
        numbers = worded_like(workspace, model, numbers, example, stream, shortlist + 1, allowed, progress)
    rows = unsealed(workspace, listed(workspace, numbers))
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
        scored = score_rows(workspace, model, unsealed(workspace, already_scored(workspace, model, rows)))
        labels = model_labels(schema, decoded(workspace, scored), scored.rows.to_dict("records"))
        said = dict(zip(scored.rows["id"], labels, strict=True))
    records: list[Any] = rows.to_dict("records")
    lines = []
    for row, cause in zip(records, why, strict=True):
        own = said.get(row["id"])
        lines.append(row | {"why": cause, "model": own, "suggested": suggested(schema, row, own or {}, None)})
    return pd.DataFrame(lines, columns=COLUMNS, dtype=object)
