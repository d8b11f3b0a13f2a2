"""Which logit belongs to which label."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class HeadLayout:
    """One head of a model: its part of the schema, and its columns among the logits."""

    name: str
    single: bool
    stream: str
    weight: float
    key: str
    top_key: str | None
    positive: str | None
    blend: float
    parent: str | None
    strict_sides: tuple[str, ...]
    fallback: str | None
    labels: tuple[str, ...]
    sides: tuple[str | None, ...]
    text_rules: tuple[str | None, ...]
    supported: np.ndarray  # Per label: did training see a row that has it?
    columns: slice


class Layout:
    """The heads of a schema, side by side in one row of logits."""

    def __init__(self, schema: Mapping[str, Any], supported: Iterable[str]) -> None:
        seen = set(supported)
        self.heads: dict[str, HeadLayout] = {}
        self.keys: list[str] = []
        for name, head in schema["heads"].items():
            labels = tuple(label for label in head["labels"] if label != head["fallback"])
            keys = [f"{name}/{label}" for label in labels]
            self.heads[name] = HeadLayout(
                name=name,
                single=head["kind"] == "single",
                stream=head["stream"],
                weight=head["weight"],
                key=head["key"] or name,
                top_key=head["top_key"],
                positive=head["positive"],
                blend=head["blend"],
                parent=head["parent"],
                strict_sides=tuple(head["strict_sides"]),
                fallback=head["fallback"],
                labels=labels,
                sides=tuple(head["labels"][label]["side"] for label in labels),
                text_rules=tuple(head["labels"][label]["rule"] for label in labels),
                supported=np.array([key in seen for key in keys]),
                columns=slice(len(self.keys), len(self.keys) + len(keys)),
            )
            self.keys += keys
        self.streams = list(dict.fromkeys(head.stream for head in self.heads.values()))

    def targets(self, yes: Iterable[Iterable[str]], no: Iterable[Iterable[str]]) -> np.ndarray:
        """Rows by labels: 1 for yes, 0 for no, NaN for unknown."""
        column = {key: index for index, key in enumerate(self.keys)}
        patterns: dict[tuple[tuple[str, ...], ...], int] = {}  # Most rows share theirs with others.
        order = [
            patterns.setdefault((tuple(has), tuple(lacks)), len(patterns))
            for has, lacks in zip(yes, no, strict=True)
        ]
        values = np.full((len(patterns), len(column)), np.nan, dtype=np.float32)
        for row, (has, lacks) in zip(values, patterns, strict=True):
            row[[column[key] for key in lacks if key in column]] = 0
            row[[column[key] for key in has if key in column]] = 1
        return values[order]


def trained_columns(layout: Layout, keys: Iterable[str], renames: Mapping[str, str]) -> dict[str, int]:
    """For each of `keys` that `layout` was trained on, under that name or an earlier one, its column."""
    supported = np.concatenate([head.supported for head in layout.heads.values()])
    own = {key: column for column, key in enumerate(layout.keys) if supported[column]}
    found = {renames[key]: column for key, column in own.items() if key in renames} | own
    return {key: found[key] for key in keys if key in found}
