"""What a checkpoint says about the rows of a pool. Rows of a test group are never shown to it."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ledger.candidates import candidate_numbers, read_pages
from ledger.checkpoints import Checkpoint, get_checkpoint, list_checkpoints
from ledger.curation import list_rows
from ledger.held_out import held_out
from ledger.progress import Progress, silent
from ledger.scores import write_scores
from ledger.workspace import Workspace
from pipelines.audit.decoder import load_decoder
from pipelines.audit.scoring import Scored, already_scored, score_rows
from pipelines.model.decoding import HeadReading
from pipelines.remote.cluster import Cluster
from pipelines.remote.scorer import Scorer
from pipelines.remote.shards import read_logits, scratch, shard_size, write_rows


@dataclass(frozen=True)
class PoolScores:
    pool: str
    checkpoint: str
    scored: int
    unscored: int  # Those that `score_pool` would add.
    sealed: int  # In a test group.
    summary: str


def score_pool(
    workspace: Workspace,
    pool: str,
    *,
    checkpoint: str | None = None,
    cluster: str | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> PoolScores:
    """Score a pool's candidates, by default with the newest checkpoint. A stopped run keeps what it did.

    `cluster` is the address of a Ray cluster to do it on, or `local` to start one.
    """
    model, ray = get_checkpoint(workspace, checkpoint), Cluster.of(cluster, workers)
    numbers = candidate_numbers(workspace, [pool])
    batches = () if model.kind == "predictions" else unscored_batches(workspace, model, numbers)
    if ray:
        _score_on(ray, workspace, model, batches, progress)
    else:
        for rows in batches:
            progress("Scoring", int(numbers.searchsorted(rows["number"].iloc[0])), len(numbers))
            score_rows(workspace, model, rows)
    return pool_scores(workspace, pool, checkpoint=model.id)


def _score_on(
    cluster: Cluster,
    workspace: Workspace,
    model: Checkpoint,
    batches: Iterable[pd.DataFrame],
    progress: Progress,
) -> None:
    progress("Writing shards", 0, 0)
    with scratch(workspace.cache) as folder:
        shards = write_rows(folder, batches)
        with closing(cluster.map(Scorer(model.folder), shards, gpu=True)) as results:
            for place, result in results:
                write_scores(workspace, *read_logits(result))
                progress("Scoring", place + 1, len(shards))


def unscored_batches(
    workspace: Workspace, model: Checkpoint | None, numbers: np.ndarray
) -> Iterator[pd.DataFrame]:
    """Those of these rows that are not sealed, nor scored by `model`, in batches the size of a shard."""
    size = shard_size(len(numbers))
    for page in read_pages(workspace, numbers):
        rows = page.drop(already_scored(workspace, model, page).index) if model else page
        rows = unsealed(workspace, rows)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))


def pool_scores(workspace: Workspace, pool: str, *, checkpoint: str | None = None) -> PoolScores:
    """How far a pool's candidates are scored. It runs no model."""
    model, numbers = get_checkpoint(workspace, checkpoint), candidate_numbers(workspace, [pool])
    readable = scored = 0
    for page in read_pages(workspace, numbers):
        rows = unsealed(workspace, page)
        readable, scored = readable + len(rows), scored + len(already_scored(workspace, model, rows))
    sealed = len(numbers) - readable
    summary = f"Pool {pool}: {scored:,} of {readable:,} candidates are scored by {model.id}."
    if sealed:
        summary += f" {sealed:,} more share a prompt with test rows, and stay sealed."
    unscored = 0 if model.kind == "predictions" else readable - scored
    return PoolScores(pool, model.id, scored, unscored, sealed, summary)


def checkpoint_if_any(workspace: Workspace, checkpoint: str | None) -> Checkpoint | None:
    return get_checkpoint(workspace, checkpoint) if checkpoint or list_checkpoints(workspace) else None


def listed(workspace: Workspace, numbers: np.ndarray) -> pd.DataFrame:
    """These rows with their labels, as `list_rows` gives them."""
    return list_rows(workspace, ids=[id for page in read_pages(workspace, numbers) for id in page["id"]])


def unsealed(workspace: Workspace, rows: pd.DataFrame) -> pd.DataFrame:
    if rows.empty:  # Finding any row's group compares it with every known prompt.
        return rows.reset_index(drop=True)
    sealed = held_out(workspace, list(rows["id"]))["sealed"].to_numpy() | (rows["split"] == "test").to_numpy()
    return rows[~sealed].reset_index(drop=True)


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
