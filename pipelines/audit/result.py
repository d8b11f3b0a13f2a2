"""What an audit finds, and its form in the cache."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pipelines.audit.cache import Arrays
from pipelines.audit.metrics import Metrics


@dataclass(frozen=True)
class Audit:
    """One checkpoint on the val rows of one build."""

    checkpoint: str
    build: str
    decoded: bool
    rows: int
    left_out: int  # Val rows that the checkpoint's lineage trained on, or that it has no prediction for.
    seams: pd.DataFrame  # head, source, target, rows, loss; by falling loss.
    misses: pd.DataFrame  # head, source, target, id, and the row's share of the loss; by falling loss.
    outcomes: pd.DataFrame  # For each row and head: id, head, loss, right, gold, predicted, margin.
    metrics: dict[str, Metrics]  # By head.
    notes: list[str]  # On thresholds that do harm, which no loss shows.
    ids: list[str]  # Of the rows.

    def seam_rows(self, head: str, source: str, target: str) -> pd.DataFrame:
        """The `id` and `loss` of the rows on one seam, by falling loss."""
        return on_seam(self.misses, head, source, target)

    def thin_margins(self, head: str | None = None, *, below: float = 2.0) -> pd.DataFrame:
        """Right rows within `below` logits of going wrong, thinnest first, with the seam they are near."""
        lines = self.outcomes
        thin = lines[((lines["head"] == head) | (head is None)) & lines["right"] & (lines["margin"] < below)]
        return thin.sort_values("margin", ignore_index=True)[
            ["head", "source", "target", "id", "loss", "margin"]
        ]


def on_seam(misses: pd.DataFrame, head: str, source: str, target: str) -> pd.DataFrame:
    chosen = (misses["head"] == head) & (misses["source"] == source) & (misses["target"] == target)
    return misses[chosen][["id", "loss"]].reset_index(drop=True)


def as_arrays(audit: Audit) -> Arrays:
    """Numbers stay arrays. Other columns become indices into their distinct values, which go into JSON."""
    arrays: Arrays = {}
    plain: dict[str, Any] = {}
    tables: dict[str, dict[str, list[Any] | None]] = {}
    for name, value in vars(audit).items():
        if not isinstance(value, pd.DataFrame):
            plain[name] = value
            continue
        tables[name] = dict.fromkeys(value.columns)
        for column in value.columns:
            cells = value[column]
            if pd.api.types.is_numeric_dtype(cells):
                arrays[f"{name}.{column}"] = cells.to_numpy()
            else:
                lists = len(cells) and isinstance(cells.iloc[0], list)
                codes, distinct = pd.factorize(cells.map(tuple) if lists else cells)
                arrays[f"{name}.{column}"], tables[name][column] = codes.astype(np.int32), distinct.tolist()
    return arrays | {"json": np.frombuffer(json.dumps([plain, tables]).encode(), np.uint8)}


def from_arrays(arrays: Arrays) -> Audit:
    plain, tables = json.loads(arrays["json"].tobytes())

    def cells(values: np.ndarray, distinct: list[Any] | None) -> pd.Series:
        return (
            pd.Series(values) if distinct is None else pd.Series(distinct).take(values).reset_index(drop=True)
        )

    for name, columns in tables.items():
        plain[name] = pd.DataFrame({each: cells(arrays[f"{name}.{each}"], columns[each]) for each in columns})
    return Audit(**plain)
