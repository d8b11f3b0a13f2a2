"""Searching a pool that is too large for the model, or for memory. Rows are read a page at a time."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ledger.candidates import read_pages, scored_numbers
from ledger.checkpoints import Checkpoint
from ledger.errors import SeamsError
from ledger.progress import Progress
from ledger.workspace import Workspace
from pipelines.audit.cache import cached
from pipelines.audit.scoring import Scored, score_rows
from pipelines.mining.space import shortlisted
from pipelines.remote.shards import scratch

if TYPE_CHECKING:
    from pipelines.mining.first_pass import Merit

LARGE = 5000  # Up to so many candidates, a search looks at them all.
_SHARE_READ = 1 / 25  # With the first pass, that is about a twentieth of the cost of scoring the pool.
_FEWEST_READS = 2000  # With fewer, the first pass misses most of the best rows: see docs/mining.md.

Allowed = Callable[[pd.DataFrame], pd.DataFrame]
"""Gives those of some rows that the model may read."""


@dataclass(frozen=True)
class Search:
    """A ranking of rows by what the model says of them."""

    name: Any  # Tells it from other searches, in JSON.
    stream: str
    margins: Callable[[Scored], np.ndarray]  # Rows by a few log odds, which the first pass learns to guess.
    merit: "Merit"
    allowed: Allowed
    fits: Allowed = lambda rows: rows  # The part of `allowed` that is cheap enough to ask of every row.


def is_large(numbers: np.ndarray) -> bool:
    return len(numbers) > LARGE


def sifted(
    workspace: Workspace,
    model: Checkpoint,
    numbers: np.ndarray,
    search: Search,
    keep: int,
    reads: int | None,
    progress: Progress,
) -> np.ndarray:
    """The `keep` best of these rows that have a score, once the model has read `reads` more."""
    reads = max(_FEWEST_READS, round(len(numbers) * _SHARE_READ)) if reads is None else reads
    if reads < 0:
        raise SeamsError("The number of rows to read cannot be negative.")

    def read(wanted: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for page in read_pages(workspace, wanted):
            if len(rows := search.allowed(page)):
                scored = score_rows(workspace, model, rows, progress=progress)
                yield scored.rows["number"].to_numpy(), search.margins(scored)

    def scored() -> np.ndarray:
        return np.intersect1d(numbers, scored_numbers(workspace, model.id), assume_unique=True)

    def read_more() -> dict[str, np.ndarray]:
        if len(known := scored()) < len(numbers):
            from pipelines.mining.first_pass import FirstPass
            from pipelines.mining.student import Student
            from pipelines.model.loading import load_classifier

            student = Student(load_classifier(model), search.stream)
            pages = _reported(read_pages(workspace, numbers), len(numbers), "First pass", progress)
            with scratch(workspace.cache) as folder:
                FirstPass(student, map(search.fits, pages), folder).explore(read, search.merit, reads, known)
        return {}

    if reads and model.kind != "predictions":
        # Remembered, or asking again would read as many rows again.
        cached(workspace, model, ["sifted", search.name, _digest(numbers), reads], read_more)
    best, merits = np.zeros(0, np.int64), np.zeros(0)
    for found, margins in read(scored()):
        best, merits = np.concatenate([best, found]), np.concatenate([merits, search.merit(margins)])
        order = np.argsort(-merits, kind="stable")[:keep]
        best, merits = best[order], merits[order]
    return best


def worded_like(
    workspace: Workspace,
    model: Checkpoint | None,
    numbers: np.ndarray,
    examples: pd.DataFrame,
    stream: str,
    keep: int,
    allowed: Allowed,
    progress: Progress,
) -> np.ndarray:
    """The `keep` rows that share most wording with an example: each page's best against the best so far."""

    def compare() -> dict[str, np.ndarray]:
        best: list[pd.DataFrame] = []
        for page in _reported(read_pages(workspace, numbers), len(numbers), "Comparing wording", progress):
            # Twice as many, since rows that are held out are often those most like a val row.
            rivals = allowed(shortlisted(page, examples, stream, 2 * keep))
            best = [shortlisted(pd.concat([*best, rivals]), examples, stream, keep)]
        return {"numbers": np.array([number for rows in best for number in rows["number"]], np.int64)}

    key = ["worded like", list(examples["id"]), stream, _digest(numbers), keep]
    return (cached(workspace, model, key, compare) if model else compare())["numbers"]


def _reported(
    pages: Iterable[pd.DataFrame], total: int, stage: str, progress: Progress
) -> Iterator[pd.DataFrame]:
    done = 0
    for page in pages:
        progress(stage, done, total)
        done += len(page)
        yield page


def _digest(numbers: np.ndarray) -> str:
    return hashlib.sha256(numbers.tobytes()).hexdigest()
