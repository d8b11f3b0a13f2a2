"""Choosing the rows of a large pool that the model should read.

A student learns to guess the model's margins from the rows read so far, and names the next ones. Each
round corrects it where it was most hopeful. The pool's features wait on disk between rounds.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logsumexp

from pipelines.mining.student import Student

Merit = Callable[[np.ndarray], np.ndarray]
"""From margins, in the last axis, to how much a row is wanted."""

Read = Callable[[np.ndarray], Iterable[tuple[np.ndarray, np.ndarray]]]
"""From row numbers to batches of numbers and their true margins. It may leave rows out."""

_ROUNDS = 10
_MOST_LESSONS = 4000  # Rows that the student learns from. Its cost is cubic in them.
_DRAWS = 32


class FirstPass:
    def __init__(self, student: Student, pages: Iterable[pd.DataFrame], folder: Path) -> None:
        """Take in a pool's rows, in the order of their `number`."""
        self.student = student
        self._files: list[tuple[Path, int]] = []
        numbers = [np.zeros(0, np.int64)]
        for rows in filter(len, pages):
            self._files.append((folder / f"{len(self._files)}.npz", len(rows)))
            sparse.save_npz(self._files[-1][0], student.features(rows), compressed=False)
            numbers.append(rows["number"].to_numpy())
        self.numbers = np.concatenate(numbers)

    def explore(self, read: Read, merit: Merit, reads: int, known: np.ndarray) -> None:
        """Call `read` on at most `reads` rows, the first tenth at random. Those in `known` cost nothing."""
        random = np.random.default_rng(0)
        unread = ~np.isin(self.numbers, known)
        lessons = list(read(random.permutation(self.numbers[~unread])[:_MOST_LESSONS]))
        for left in range(_ROUNDS, 0, -1):
            if not reads or not unread.any():
                return
            if left < _ROUNDS and lessons:
                numbers, margins = map(np.concatenate, zip(*lessons, strict=True))
                kept = random.permutation(len(numbers))[:_MOST_LESSONS]
                kept = kept[np.argsort(numbers[kept])]
                hope = self._hope(numbers[kept], margins[kept], merit, random)
            else:
                hope = random.random(len(unread))
            places = unread.nonzero()[0]
            chosen = places[np.argsort(-hope[places], kind="stable")[: -(-reads // left)]]
            unread[chosen] = False
            for lesson in read(self.numbers[chosen]):
                lessons.append(lesson)
                reads -= len(lesson[0])

    def _hope(
        self, numbers: np.ndarray, margins: np.ndarray, merit: Merit, random: np.random.Generator
    ) -> np.ndarray:
        """Each row's soft maximum of merit, over the errors that the student is known to make."""
        taught = [features[np.isin(own, numbers)] for own, features in self._pages()]
        guess, errors = self.student.fit(sparse.vstack(taught, format="csr"), margins)
        draws, spread = errors[random.integers(len(errors), size=_DRAWS)], errors.std() or 1
        return np.concatenate(
            [logsumexp(merit(guess(features)[:, None] + draws) / spread, 1) for _, features in self._pages()]
        )

    def _pages(self) -> Iterator[tuple[np.ndarray, sparse.csr_array]]:
        start = 0
        for path, count in self._files:
            yield self.numbers[start : start + count], sparse.load_npz(path)
            start += count
