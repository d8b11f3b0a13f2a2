"""Fitting the decoder's thresholds on val, and measuring what each of its steps fixes and breaks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ledger.building import get_build
from ledger.checkpoints import get_checkpoint
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.decoder import Decoder, load_decoder, save_decoder
from pipelines.audit.metrics import calibration_error, f1, judged
from pipelines.audit.scoring import Scored, score_split
from pipelines.model.decoding import head_thresholds

_GRID = np.arange(0.05, 0.96, 0.05).round(2)
_PRIOR_ROWS = 20  # With this many val rows, a label's own best threshold counts as much as its head's.


@dataclass(frozen=True)
class Calibration:
    checkpoint: str
    labels: pd.DataFrame  # head, label, rows, ece, and the threshold and F1 before and after.
    decoder: Decoder
    saved: bool


def calibrate(
    workspace: Workspace, *, checkpoint: str | None = None, save: bool = True, progress: Progress = silent
) -> Calibration:
    """Fit a threshold for each label of each multi-label head on val, and write them to the decoder."""
    scored = score_split(
        workspace, get_checkpoint(workspace, checkpoint), get_build(workspace), "val", progress
    )
    before = load_decoder(workspace)
    after, labels = fit_thresholds(scored, before)
    if save:
        save_decoder(workspace, after)
    return Calibration(scored.checkpoint.id, labels, after, save)


def fit_thresholds(scored: Scored, decoder: Decoder) -> tuple[Decoder, pd.DataFrame]:
    """Each label's best threshold for F1, pulled toward its head's, as far as its val rows are few."""
    thresholds = {head: dict(values) for head, values in decoder.thresholds.items()}
    lines = []
    for name, reading in scored.read(None).items():
        head, chances = reading.head, reading.probabilities
        if head.single:
            continue
        gold = judged(head, scored.targets[:, head.columns])
        common, old = (
            _best_threshold(chances, gold, decoder.default_threshold),
            head_thresholds(head, decoder.as_data()),
        )
        for index in (gold == 1).any(0).nonzero()[0]:
            own, truth = chances[:, index], gold[:, index]
            rows, known = int((truth == 1).sum()), ~np.isnan(truth)
            new = round(
                common + (_best_threshold(own, truth, common) - common) * rows / (rows + _PRIOR_ROWS), 3
            )
            thresholds.setdefault(name, {})[head.labels[index]] = new
            scores = (f1(own >= old[index], truth), f1(own >= new, truth))
            lines.append(
                (
                    name,
                    head.labels[index],
                    rows,
                    calibration_error(own[known], truth[known]),
                    old[index],
                    new,
                    *scores,
                )
            )
    columns = ["head", "label", "rows", "ece", "threshold_before", "threshold", "f1_before", "f1"]
    return decoder.model_copy(update={"thresholds": thresholds}), pd.DataFrame(lines, columns=columns)


def rule_effects(
    workspace: Workspace, *, checkpoint: str | None = None, progress: Progress = silent
) -> pd.DataFrame:
    """For each decoder step and head: the val rows that it `changed`, and the labels it `fixed` and `broke`.

    `fixed_rows` and `broken_rows` hold the ids. A `prefer` rule is judged by the label that leads.
    """
    scored = score_split(
        workspace, get_checkpoint(workspace, checkpoint), get_build(workspace), "val", progress
    )
    decoder = load_decoder(workspace)
    ids, targets, raw = scored.rows["id"].to_numpy(), scored.targets, scored.read(None)
    reorders = {rule.name for rule in decoder.rules if rule.kind == "prefer"}
    lines = []
    for name, reading in scored.read(decoder).items():
        gold, fired = targets[:, reading.head.columns], raw[name].fired
        for rule, changed in reading.changes.items():
            if rule in reorders:
                led = np.where(fired, reading.probabilities, -1).argmax(1)
                was_right = (gold[np.arange(len(gold)), led] == 1)[:, None]
                fixed, broke = changed & (gold == 1) & ~was_right, changed & (gold == 0) & was_right
            else:
                fired = fired ^ changed
                counted = changed & ~np.isnan(gold) & (fired if reading.head.single else True)
                fixed, broke = counted & (fired == (gold == 1)), counted & (fired != (gold == 1))
            if changed.any() or rule in (each.name for each in decoder.rules):
                counts = (int(changed.any(1).sum()), int(fixed.sum()), int(broke.sum()))
                lines.append((rule, name, *counts, list(ids[fixed.any(1)]), list(ids[broke.any(1)])))
    return pd.DataFrame(
        lines, columns=["rule", "head", "changed", "fixed", "broke", "fixed_rows", "broken_rows"]
    )


def _best_threshold(chances: np.ndarray, gold: np.ndarray, default: float) -> float:
    """The grid value with the best F1; of equals, the one nearest `default`."""
    return float(max(_GRID, key=lambda value: (f1(chances >= value, gold) or 0, -abs(value - default))))
