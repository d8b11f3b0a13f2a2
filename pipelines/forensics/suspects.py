"""Rows whose labels on a seam the second opinion doubts, and the smallest fix for them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ledger.building import get_build
from ledger.building.folder import read_manifest
from ledger.curation import Decision, list_tranches
from ledger.curation.blame import last_relabels
from ledger.workspace import Workspace
from pipelines.forensics.fixes import Fix, edit_fix
from pipelines.forensics.opinion import Opinion
from pipelines.forensics.sides import TrainingSet

# How far a row leans against its label: at 1 it reads as the other side as much as that side's own rows do.
_PLAINLY, _DOUBTED = 1.0, 0.75
_PLAINLY_IN_TRANCHE, _DOUBTED_IN_TRANCHE = 0.6, 0.35  # Less will do where most of a tranche leans.
# Right labels draw doubt too, the more so the harder a label is to learn. These shares of a label's rows lie
# above what the starter corpus gives: for rows that share one rival label, and for any rows.
_CHANCE_WITH_RIVAL, _CHANCE = 0.3, 0.35
_SUPPORTED = 0.3  # The likeness from which a row's own label is believed.
_LEAST_GUILTY, _LEAST_GUILTY_VAL = 5, 3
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


def find_suspects(train: TrainingSet, opinion: Opinion, ends: dict[int, int], single: bool) -> Suspects:
    """Rows that read as the source and lack it; with no source, those that have the target unduly.

    They count only as a pattern: most of one tranche, or more rows than chance gives.
    """
    label, sign = max(ends.items(), key=lambda end: end[1])
    likeness, rival = opinion.likeness, next((each for each in ends if each != label), None)
    against = train.gold[:, label] == (sign < 0)
    lean = np.where(against, likeness[:, label] if sign > 0 else 1 - likeness[:, label], 0)
    tranche, chosen = _in_one_tranche(train, lean, against)
    if tranche is None:
        contrast = min(1, opinion.one[label] - opinion.zero[label])
        chosen = _beyond_chance(train, lean, label, rival, contrast)
    if single and rival is not None:
        chosen &= train.gold[:, rival] == 1

    gold, at = train.gold.copy(), chosen.nonzero()[0]
    others = np.arange(gold.shape[1]) != label
    if single:
        gold[at] = 0
        gold[at, label if sign > 0 else np.where(others, likeness[at], -np.inf).argmax(1)] = 1
    elif sign < 0:
        gold[at, label] = 0
    else:
        apart = np.array([not go_together(train, label, each) for each in range(gold.shape[1])]) & others
        unlike = (gold[at] == 1) & (likeness[at] < _SUPPORTED)
        # A label goes if none of the row's labels holds up. The target goes on less.
        dropped = unlike & (unlike.sum(1) == (gold[at] == 1).sum(1))[:, None] & apart
        if rival is not None:
            dropped[:, rival] = unlike[:, rival] | (apart[rival] & (gold[at, rival] == 1))
        gold[at] = np.where(dropped, 0, gold[at])
        gold[at, label] = 1
    had = train.gold[at] == 1
    keeps = had.any(1) & ~(had & (gold[at] == 0)).any(1)
    return Suspects(at, gold, bool(2 * keeps.sum() > len(at)), tranche)


def _in_one_tranche(
    train: TrainingSet, lean: np.ndarray, against: np.ndarray
) -> tuple[int | None, np.ndarray]:
    tranches = train.rows["tranche"].to_numpy()
    names, counts = np.unique(tranches[lean >= _PLAINLY_IN_TRANCHE], return_counts=True)
    for at in np.argsort(-counts, kind="stable")[: int((counts >= _LEAST_GUILTY).sum())]:
        inside = (tranches == names[at]) & against
        doubted = inside & (lean >= _DOUBTED_IN_TRANCHE)
        if 2 * doubted.sum() > inside.sum():
            return int(names[at]), doubted
    return None, np.zeros_like(against)


def _beyond_chance(
    train: TrainingSet, lean: np.ndarray, label: int, rival: int | None, contrast: float
) -> np.ndarray:
    has, plain = train.gold == 1, lean >= _PLAINLY
    support = has[:, label].sum()
    rivals = [
        each for each in range(has.shape[1]) if rival in (None, each) and not go_together(train, label, each)
    ]
    counts = (has[:, rivals] & plain[:, None]).sum(0)
    if rivals and counts.max() >= max(_LEAST_GUILTY, _CHANCE_WITH_RIVAL * (1 - contrast) ** 2 * support):
        return (lean >= _DOUBTED) & has[:, rivals[counts.argmax()]]
    plain &= True if rival is None else has[:, rival]
    return plain & (plain.sum() >= max(_LEAST_GUILTY, _CHANCE * support))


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
            share = f"{len(decisions):,} of its {tranche['rows']:,} rows"
            summary = f"Revert tranche {suspects.tranche}: {share} are suspect."
            return Fix("revert", summary, retrain=True, tranche=suspects.tranche)
    return fix


def val_fix(workspace: Workspace, head: str, decisions: list[Decision]) -> Fix:
    """Relabel the doubted val rows. If they are most of one relabelling, the rest of it is as doubtful."""
    fix = edit_fix(workspace, decisions, "val")
    relabels = last_relabels(workspace, head, read_manifest(get_build(workspace).folder)["event"])
    blamed = Counter(relabels[each.id] for each in fix.decisions if each.id in relabels and not each.action)
    for id, count in blamed.most_common(1):
        tranche = list_tranches(workspace).set_index("id").loc[id]
        if not tranche["reverted"] and count >= max(_LEAST_GUILTY_VAL, tranche["rows"] / 2):
            summary = f"Revert tranche {id}: {count:,} of its {tranche['rows']:,} rows are doubted val rows."
            return Fix("revert", summary, tranche=id)
    return fix
