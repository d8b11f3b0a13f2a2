"""Losses and metrics of a head. Gold is rows by labels: 1, 0, or NaN for unknown, which counts nowhere."""

from typing import Any

import numpy as np

from pipelines.model.decoding import HeadReading, read_raw
from pipelines.model.layout import HeadLayout, Layout

Metrics = dict[str, float | None]

_NEVER = 1e4  # As a negative logit, a probability of 0.


def head_losses(head: HeadLayout, logits: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Per row, the negative log-likelihood of its known, supported labels. NaN where there are none."""
    logits = logits.astype(np.float64)
    gold = judged(head, gold)
    known = ~np.isnan(gold)
    if head.single:
        logits = np.where(head.supported, logits, -_NEVER)
        possible = (gold != 0) | (gold == 0).all(1, keepdims=True)
        loss = np.logaddexp.reduce(logits, 1) - np.logaddexp.reduce(np.where(possible, logits, -np.inf), 1)
    else:
        loss = (np.logaddexp(0, np.where(gold == 1, -logits, logits)) * known).sum(1)
    return np.where(known.any(1), loss, np.nan)


def judged(head: HeadLayout, gold: np.ndarray) -> np.ndarray:
    """`gold` with what the model could not have learnt made unknown."""
    untrained = (gold[:, ~head.supported] == 1).any(1, keepdims=True) & head.single
    return np.where(head.supported & ~untrained, gold, np.nan)


def f1(fired: np.ndarray, gold: np.ndarray) -> float | None:
    hits = (fired & (gold == 1)).sum()
    wrong = (fired & (gold == 0)).sum() + (~fired & (gold == 1)).sum()
    return float(2 * hits / (2 * hits + wrong)) if hits + wrong else None


def kappa(first: np.ndarray, second: np.ndarray) -> float | None:
    """Cohen's kappa of two arrays of labels, or None where it is undefined."""
    chance = sum(np.mean(first == label) * np.mean(second == label) for label in np.unique(first))
    return float((np.mean(first == second) - chance) / (1 - chance)) if len(first) and chance < 1 else None


def calibration_error(probabilities: np.ndarray, outcomes: np.ndarray) -> float | None:
    """Expected calibration error: the mean gap between probability and outcome, over ten equal bins."""
    if not len(probabilities):
        return None
    where = np.minimum((probabilities * 10).astype(int), 9)
    return float(np.abs(np.bincount(where, weights=probabilities - outcomes)).sum() / len(where))


def head_metrics(reading: HeadReading, gold: np.ndarray) -> Metrics:
    """Accuracy (the share of rows with no wrong label), F1 scores and calibration error.

    A label without training support never fires, and its rows count as misses here.
    """
    head, fired = reading.head, reading.fired
    known = ~np.isnan(gold)
    rows, labelled = known.any(1), (gold == 1).any(1)
    wrong = (known & (fired != (gold == 1))).any(1)
    top_is_gold = (reading.top >= 0) & (gold[np.arange(len(gold)), reading.top] == 1)
    scores = [f1(fired[:, index], gold[:, index]) for index in (gold == 1).any(0).nonzero()[0]]
    metrics: Metrics = {"rows": int(rows.sum()), "accuracy": _mean(~wrong[rows])}
    if head.single:
        if head.positive:
            index = head.labels.index(head.positive)
            metrics["f1"] = f1(fired[:, index], gold[:, index])
        metrics["kappa"] = kappa((gold == 1).argmax(1)[labelled], reading.top[labelled])
        metrics["ece"] = calibration_error(reading.probabilities.max(1)[labelled], top_is_gold[labelled])
    else:
        if head.top_key:
            metrics[f"{head.top_key}_accuracy"] = _mean(
                top_is_gold[labelled & known[:, head.supported].all(1)]
            )
        metrics["micro_f1"] = f1(fired, gold)
        trained = known & head.supported
        metrics["ece"] = calibration_error(reading.probabilities[trained], gold[trained])
    metrics["macro_f1"] = _mean(np.array(scores))
    return metrics


def raw_metrics(layout: Layout, logits: np.ndarray, targets: np.ndarray) -> dict[str, Metrics]:
    """By head, the metrics of its own output and its mean loss."""
    result = {}
    for name, reading in read_raw(layout, logits).items():
        columns = reading.head.columns
        losses = head_losses(reading.head, logits[:, columns], targets[:, columns])
        result[name] = head_metrics(reading, targets[:, columns]) | {"loss": _mean(losses[~np.isnan(losses)])}
    return result


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None


def epoch_metrics(layout: Layout, logits: np.ndarray, targets: np.ndarray) -> dict[str, Any]:
    """`val_loss`, which is the training loss of the mean row, and the raw metrics of the `heads`."""
    heads = raw_metrics(layout, logits, targets)
    total = sum(
        head.weight * (heads[name]["loss"] or 0) * (heads[name]["rows"] or 0)
        for name, head in layout.heads.items()
    )
    return {"val_loss": total / len(logits) if len(logits) else None, "heads": heads}
