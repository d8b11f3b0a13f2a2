"""Training rows whose labels on a seam the second opinion doubts, and the smallest fix for them."""

from dataclasses import dataclass

import numpy as np

from ledger.curation import Decision, list_tranches
from ledger.workspace import Workspace
from pipelines.forensics.fixes import Fix, edit_fix
from pipelines.forensics.sides import TrainingSet

_DOUBTED = 0.75  # How far a row must lean against its label, from 0 to 1.
_DOUBTED_IN_TRANCHE = 0.35  # The same, in a tranche whose rows mostly do.
_SUPPORTED = 0.3  # The likeness from which a row's own label is believed.
_LEAST_GUILTY = 5
_REVERT_SHARE = 0.7
_TOGETHER_SHARE, _TOGETHER_ROWS = 0.05, 3


@dataclass(frozen=True)
class Suspects:
    at: np.ndarray  # Positions in the training set.
    gold: np.ndarray  # The training labels with theirs corrected.
    mixed: bool  # Most of them only lack the source, and keep the labels that they have.
    tranche: int | None  # The one that holds them all, if the fault came in with it.


def go_together(train: TrainingSet, first: int, second: int) -> bool:
    """Whether training rows regularly carry both labels."""
    one, other = train.gold[:, first] == 1, train.gold[:, second] == 1
    return bool((one & other).sum() >= max(_TOGETHER_ROWS, _TOGETHER_SHARE * min(one.sum(), other.sum())))


def find_suspects(train: TrainingSet, likeness: np.ndarray, ends: dict[int, int], single: bool) -> Suspects:
    """Rows that read as the source and lack it. With no source, rows that have the target and do not read as it."""
    label, sign = max(ends.items(), key=lambda end: end[1])
    against = train.gold[:, label] == (sign < 0)
    lean = np.where(against, likeness[:, label] if sign > 0 else 1 - likeness[:, label], 0)
    chosen, tranches, guilty = lean >= _DOUBTED, train.rows["tranche"].to_numpy(), None
    if chosen.any():
        names, counts = np.unique(tranches[chosen], return_counts=True)
        for name in names[np.argsort(-counts, kind="stable")][:5]:
            inside = (tranches == name) & against
            doubted = inside & (lean >= _DOUBTED_IN_TRANCHE)
            if (chosen & inside).sum() >= _LEAST_GUILTY and 2 * doubted.sum() > inside.sum():
                chosen, guilty = doubted, int(name)
                break

    gold, at = train.gold.copy(), chosen.nonzero()[0]
    if single:
        rival = next((each for each in ends if each != label), None)
        at = at if rival is None else at[gold[at, rival] == 1]
        gold[at] = 0
        best = np.where(np.arange(gold.shape[1]) == label, -np.inf, likeness[at]).argmax(1)
        gold[at, label if sign > 0 else best] = 1
    else:
        gold[at, label] = sign > 0
        for other in range(gold.shape[1]) if sign > 0 else ():
            unlike = likeness[at, other] < _SUPPORTED
            if other in ends and other != label:
                unlike |= not go_together(train, label, other)
            elif other == label or go_together(train, label, other):
                continue
            gold[at[unlike & (gold[at, other] == 1)], other] = 0
    keeps = (gold[at] >= train.gold[at]).all(1, where=train.gold[at] == 1) & (train.gold[at] == 1).any(1)
    return Suspects(at, gold, bool(2 * keeps.sum() > len(at)), guilty)


def training_fix(workspace: Workspace, train: TrainingSet, suspects: Suspects) -> Fix:
    """Revert a tranche that is mostly wrong. Otherwise, and for rows that only lack a label, relabel."""
    keys = np.array([f"{train.head}/{label}" for label in train.labels])
    single = workspace.schema.head(train.head).kind == "single"
    decisions = []
    for at in suspects.at:
        had, has = train.gold[at] == 1, suspects.gold[at] == 1
        drop = [] if single else keys[had & ~has].tolist()
        decisions.append(Decision(train.rows["id"][at], add=keys[has & ~had].tolist(), drop=drop))
    fix = edit_fix(workspace, decisions, "training")
    if fix.applies and suspects.tranche and not suspects.mixed:
        tranche = list_tranches(workspace).set_index("id").loc[suspects.tranche]
        if not tranche["reverted"] and len(decisions) >= _REVERT_SHARE * tranche["rows"]:
            summary = f"Revert tranche {suspects.tranche}: {len(decisions):,} of its {tranche['rows']:,} rows are suspect."
            return Fix("revert", summary, retrain=True, tranche=suspects.tranche)
    return fix
