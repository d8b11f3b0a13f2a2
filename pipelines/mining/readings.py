"""What a checkpoint says about the rows of a pool. Rows of a test group are never shown to it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ledger.checkpoints import Checkpoint, get_checkpoint, list_checkpoints
from ledger.curation import list_rows
from ledger.held_out import held_out
from ledger.progress import Progress, silent
from ledger.scores import read_scores
from ledger.workspace import Workspace
from pipelines.audit.decoder import load_decoder
from pipelines.audit.scoring import Scored, score_rows
from pipelines.model.decoding import HeadReading

_NO_ANSWER = {"errored", "blocked"}


@dataclass(frozen=True)
class PoolScores:
    pool: str
    checkpoint: str
    scored: int
    unscored: int  # Those that `score_pool` would add.
    sealed: int  # In a test group.
    summary: str


def score_pool(
    workspace: Workspace, pool: str, *, checkpoint: str | None = None, progress: Progress = silent
) -> PoolScores:
    """Score a pool's candidates, by default with the newest checkpoint. A stopped run keeps what it did."""
    model = get_checkpoint(workspace, checkpoint)
    rows = unsealed(workspace, candidates(workspace, [pool]))
    missing = rows.drop(already_scored(workspace, model, rows).index)
    step = max(32, len(missing) // 100)  # Small enough for the progress to move on a CPU.
    for start in range(0, len(missing), step):
        progress("Scoring", start, len(missing))
        score_rows(workspace, model, missing[start : start + step])
    return pool_scores(workspace, pool, checkpoint=model.id)


def pool_scores(workspace: Workspace, pool: str, *, checkpoint: str | None = None) -> PoolScores:
    """How far a pool's candidates are scored. It runs no model."""
    model, every = get_checkpoint(workspace, checkpoint), candidates(workspace, [pool])
    rows = unsealed(workspace, every)
    scored, sealed = len(already_scored(workspace, model, rows)), len(every) - len(rows)
    summary = f"Pool {pool}: {scored:,} of {len(rows):,} candidates are scored by {model.id}."
    if sealed:
        summary += f" {sealed:,} more share a prompt with test rows, and stay sealed."
    unscored = 0 if model.kind == "predictions" else len(rows) - scored
    return PoolScores(pool, model.id, scored, unscored, sealed, summary)


def checkpoint_if_any(workspace: Workspace, checkpoint: str | None) -> Checkpoint | None:
    return get_checkpoint(workspace, checkpoint) if checkpoint or list_checkpoints(workspace) else None


def candidates(workspace: Workspace, pools: Sequence[str] | None) -> pd.DataFrame:
    """The undecided rows of these pools, or of all, that have something to read."""
    frames = [list_rows(workspace, pool=pool, status="candidate") for pool in pools or [""]]
    rows = pd.concat(frames).drop_duplicates("id")
    answered = [bool(text and text.strip()) for text in rows["response"]]
    whole = [_NO_ANSWER.isdisjoint(flags) for flags in rows["flags"]]
    readable = np.array(answered, bool) & np.array(whole, bool) | (not workspace.schema.reads_response)
    return rows[readable].reset_index(drop=True)


def unsealed(workspace: Workspace, rows: pd.DataFrame) -> pd.DataFrame:
    sealed = held_out(workspace, list(rows["id"]))["sealed"].to_numpy() | (rows["split"] == "test").to_numpy()
    return rows[~sealed].reset_index(drop=True)


def already_scored(workspace: Workspace, checkpoint: Checkpoint, rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["id"].isin(read_scores(workspace, checkpoint.id, list(rows["id"])))]


def decoded(workspace: Workspace, scored: Scored) -> dict[str, HeadReading]:
    return scored.read(load_decoder(workspace))


def fired_labels(reading: HeadReading) -> list[list[str]]:
    """Each row's labels on one head, the leading one first."""
    return [
        [reading.head.labels[index] for index in np.argsort(-rank, kind="stable") if fired[index]]
        for fired, rank in zip(reading.fired, reading.rank, strict=True)
    ]


def log_odds(reading: HeadReading) -> np.ndarray:
    chances = reading.probabilities.clip(1e-9, 1 - 1e-9)
    return np.log(chances) - np.log1p(-chances)
