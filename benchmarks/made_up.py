"""Made-up text of real length for the ledger's benchmarks."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from ledger.schema import load_schema


class Writer:
    """Words with a Zipf distribution, so that unrelated texts overlap as they do in a real language."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        letters = "eeeeetttaaaoooiiinnnssshhrrddllcumwfgypbvk"
        sizes = (min(2 + int(np.log2(rank + 1) / 2.2), 9) for rank in range(30_000))
        self.vocabulary = np.array(["".join(self.rng.choices(letters, k=size)) for size in sizes], object)
        self._draws = np.random.default_rng(seed)
        self._stock: list[str] = []

    def words(self, count: int) -> list[str]:
        if len(self._stock) < count:
            ranks = len(self.vocabulary) ** self._draws.random(max(count, 200_000))
            self._stock = self.vocabulary[ranks.astype(int) - 1].tolist()
        taken = self._stock[-count:]
        del self._stock[-count:]
        return taken

    def text(self, median_words: int) -> str:
        count = min(max(4, int(median_words * self.rng.lognormvariate(0, 0.7))), 20 * median_words)
        return " ".join(self.words(count)).capitalize() + "."

    def edited(self, text: str, share: float) -> str:
        """`text` with that share of its words, at least one, replaced, dropped, added or misspelt."""
        words = text.split()
        for _ in range(max(1, round(share * len(words)))):
            at, other = self.rng.randrange(len(words)), self.rng.choice(words)
            words[at : at + 1] = self.rng.choice([[other], [], [words[at], other], [words[at][:-1] + "x"]])
        return " ".join(words)

    def rows(self, count: int) -> Iterator[dict[str, Any]]:
        """Labelled rows: one to four answers to a prompt, some with a thought, some stock, some copies."""
        family = load_schema().head("family")
        sides: dict[Any, list[str]] = {}
        for name in family.assignable:
            sides.setdefault(family.labels[name].side, []).append(name)
        stock = [self.text(12) for _ in range(20)]
        while count > 0:
            prompt, row = self.text(25), None
            for _ in range(min(count, self.rng.randint(1, 4))):
                count -= 1
                if row and self.rng.random() < 0.05:
                    yield row | {"response": self.edited(row["response"], 0.01)}
                    continue
                stance = self.rng.choice(list(sides))
                weights = [1 / rank for rank in range(1, len(sides[stance]) + 1)]
                response = self.rng.choice(stock) if self.rng.random() < 0.05 else self.text(130)
                if self.rng.random() < 0.2:
                    response = f"<think>{self.text(130)}</think>{response}"
                row = {
                    "prompt": self.edited(prompt, 0) if self.rng.random() < 0.05 else prompt,
                    "response": response,
                    "stance": stance,
                    "families": sorted(set(self.rng.choices(sides[stance], weights, k=2))),
                }
                yield row
