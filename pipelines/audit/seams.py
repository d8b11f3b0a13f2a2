"""Collapsing a head's errors into directed seams. Rows carry several labels, so no argmax is taken."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from ledger.errors import SeamsError
from ledger.schema import Schema, split_key
from pipelines.audit.metrics import head_losses, judged
from pipelines.audit.scoring import Scored
from pipelines.model.decoding import HeadReading

NONE = "(none)"  # The target of a miss with no intruder, and the source of an intruder with no miss.


class Seam(NamedTuple):
    head: str
    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source} → {self.target}"


SEAM = list(Seam._fields)  # The columns that name one in a frame.


def find_seam(schema: Schema, source: str, target: str, *, head: str | None = None) -> Seam:
    """The seam between two labels, one of which may be `(none)`. They tell the head, if it is not given."""
    ends = [
        None if name in (NONE, "none") else split_key(schema.resolve(name, head)) for name in (source, target)
    ]
    heads = {end[0] for end in ends if end}
    if len(heads) != 1 or ends[0] == ends[1]:
        raise SeamsError(f"'{source}' and '{target}' are not two different labels of one head.")
    return Seam(heads.pop(), *(end[1] if end else NONE for end in ends))


def row_seams(gold: np.ndarray, fired: np.ndarray, rank: np.ndarray) -> list[tuple[int, int]]:
    """One row's (source, target) label indices, with -1 for none. Empty if the row is right."""
    sources = (gold == 1).nonzero()[0]
    intruders = (fired & (gold == 0)).nonzero()[0]
    pairs = [(s, t) for s in sources for t in intruders if not fired[s] or rank[t] > rank[s]]
    paired = {target for _, target in pairs}
    pairs += [(-1, target) for target in intruders if target not in paired]
    if not len(intruders):
        pairs += [(source, -1) for source in sources if not fired[source]]
    return pairs


def outcomes(scored: Scored, readings: dict[str, HeadReading]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A line for each row and head with a known label, and a line for each row and seam that it is on.

    The first has `loss`, `right`, `gold`, `predicted`, and the `margin` in logits between the weakest
    gold label (`source`) and the strongest other (`target`). In the second, `loss` is the row's share.
    """
    lines, misses = [], []
    ids, targets = list(scored.rows["id"]), scored.targets
    for name, reading in readings.items():
        head = reading.head
        labels, logits = (*head.labels, NONE), scored.logits[:, head.columns]
        gold = judged(head, targets[:, head.columns])
        losses = head_losses(head, logits, gold)
        wrong = ((gold == 1) & ~reading.fired | (gold == 0) & reading.fired).any(1)
        sources, rivals, margins = _nearest_boundary(reading, gold)
        order = np.argsort(-reading.rank, axis=1)
        says = _names(np.array(labels, object)[order], np.take_along_axis(reading.fired, order, 1))
        has = _names(np.broadcast_to(np.array(head.labels, object), gold.shape), gold == 1)
        for at in (~np.isnan(losses)).nonzero()[0].tolist():
            nearest = (labels[sources[at]], labels[rivals[at]], margins[at])
            lines.append((ids[at], name, losses[at], not wrong[at], has[at], says[at], *nearest))
            pairs = row_seams(gold[at], reading.fired[at], reading.rank[at]) if wrong[at] else []
            misses += [(name, labels[s], labels[t], ids[at], losses[at] / len(pairs)) for s, t in pairs]
    columns = ["id", "head", "loss", "right", "gold", "predicted", "source", "target", "margin"]
    return (
        pd.DataFrame(lines, columns=columns).astype({"loss": float, "right": bool, "margin": float}),
        pd.DataFrame(misses, columns=[*SEAM, "id", "loss"]).astype({"loss": float}),
    )


def collapse(misses: pd.DataFrame) -> pd.DataFrame:
    """`head`, `source`, `target`, `rows` and `loss` of each seam, by falling loss."""
    seams = misses.groupby(SEAM, as_index=False).agg(rows=("id", "size"), loss=("loss", "sum"))
    return seams.sort_values("loss", ascending=False, kind="stable", ignore_index=True)


def _names(names: np.ndarray, chosen: np.ndarray) -> list[list[str]]:
    flat = names[chosen].tolist()
    return [flat[start:end] for start, end in pairwise([0, *chosen.sum(1).cumsum().tolist()])]


def _nearest_boundary(reading: HeadReading, gold: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per row: the weakest gold label, the strongest known other, and how far the row is from going wrong."""
    chances = reading.probabilities.clip(1e-9, 1 - 1e-9)
    odds = np.log(chances) - np.log1p(-chances)
    weakest, strongest = np.where(gold == 1, odds, np.inf), np.where(gold == 0, odds, -np.inf)
    sources = np.where((gold == 1).any(1), weakest.argmin(1), -1)
    rivals = np.where((gold == 0).any(1), strongest.argmax(1), -1)
    return sources, rivals, np.minimum(weakest.min(1), -strongest.max(1))
