"""From logits to labels: the blend, the thresholds and the decoder's rules."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ledger.text_rules import holds
from pipelines.model.layout import HeadLayout, Layout
from pipelines.model.streams import text_of

BLEND, THRESHOLD, SIDE = "blend", "threshold", "side"  # The built-in steps, named like rules.


@dataclass
class HeadReading:
    """What one head says about a batch of rows. Arrays are rows by labels."""

    head: HeadLayout
    probabilities: np.ndarray
    fired: np.ndarray
    rank: np.ndarray  # Orders the labels of a row: the probability, unless a rule prefers another.
    changes: dict[str, np.ndarray] = field(default_factory=dict)  # By rule: the labels that it changed.

    @property
    def top(self) -> np.ndarray:
        """Each row's leading fired label as an index, or -1."""
        return np.where(self.fired.any(1), np.where(self.fired, self.rank, -np.inf).argmax(1), -1)

    def set_fired(self, rule: str, fired: np.ndarray) -> None:
        self.changes[rule] = fired != self.fired
        self.fired = fired


def head_probabilities(head: HeadLayout, logits: np.ndarray) -> np.ndarray:
    """Softmax or sigmoid of one head's logits. A label without training support gets 0."""
    logits = logits.astype(np.float64)
    if not head.single:
        return np.exp(-np.logaddexp(0, -logits)) * head.supported
    if not head.supported.any():
        return np.zeros_like(logits)
    logits = np.where(head.supported, logits, -np.inf)
    return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))


def read_raw(layout: Layout, logits: np.ndarray) -> dict[str, HeadReading]:
    """Each head's own output: the likeliest label of a single head, all from 0.5 up of a multi head."""
    return {name: _own_reading(head, logits[:, head.columns]) for name, head in layout.heads.items()}


def read_decoded(
    layout: Layout, logits: np.ndarray, rows: Sequence[Mapping[str, Any]], decoder: Mapping[str, Any]
) -> dict[str, HeadReading]:
    """The labels after the blend, the thresholds, the rules in their order, and the check of sides."""
    readings = read_raw(layout, logits)
    for reading in readings.values():
        if reading.head.single:
            _blend(layout, logits, reading)
        else:
            reading.set_fired(THRESHOLD, reading.probabilities >= head_thresholds(reading.head, decoder))
    for rule in decoder.get("rules", ()):
        if rule.get("enabled", True) and rule["head"] in readings:
            _RULES[rule["kind"]](readings[rule["head"]], rule, rows)
    for reading in readings.values():
        if reading.head.parent and reading.head.strict_sides:
            _keep_to_side(reading, readings[reading.head.parent])
    return readings


def head_thresholds(head: HeadLayout, decoder: Mapping[str, Any]) -> np.ndarray:
    own = decoder.get("thresholds", {}).get(head.name, {})
    return np.array([own.get(label, decoder.get("default_threshold", 0.5)) for label in head.labels])


def as_predictions(
    layout: Layout, logits: np.ndarray, rows: Sequence[Mapping[str, Any]], decoder: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """One dict a row: the decoded labels, their `probabilities`, the `raw` labels, and the `changes`."""
    decoded = read_decoded(layout, logits, rows, decoder)
    predictions = _named(decoded, len(rows), with_fallback=True)
    for prediction, raw in zip(predictions, _named(read_raw(layout, logits), len(rows)), strict=True):
        prediction.update(probabilities={}, raw=raw, changes=[])
    for name, reading in decoded.items():
        labels = reading.head.labels
        for prediction, values in zip(predictions, reading.probabilities.round(6).tolist(), strict=True):
            known = zip(labels, values, reading.head.supported, strict=True)
            prediction["probabilities"][name] = {label: value for label, value, seen in known if seen}
        for rule, changed in reading.changes.items():
            for row, column in zip(*changed.nonzero(), strict=True):
                predictions[row]["changes"].append({"rule": rule, "head": name, "label": labels[column]})
    return predictions


def _named(readings: dict[str, HeadReading], count: int, with_fallback: bool = False) -> list[dict[str, Any]]:
    named: list[dict[str, Any]] = [{} for _ in range(count)]
    for reading in readings.values():
        head = reading.head
        for row, fired, rank in zip(named, reading.fired, reading.rank, strict=True):
            labels = [head.labels[index] for index in np.argsort(-rank, kind="stable") if fired[index]]
            if not labels and with_fallback and head.fallback:
                labels = [head.fallback]
            top = labels[0] if labels else None
            if head.top_key:
                row[head.top_key] = top
            row[head.key] = top if head.single else labels
    return named


def _own_reading(head: HeadLayout, logits: np.ndarray) -> HeadReading:
    chances = head_probabilities(head, logits)
    if head.single:
        fired = (np.arange(len(head.labels)) == chances.argmax(1)[:, None]) & head.supported
    else:
        fired = chances >= 0.5
    return HeadReading(head, chances, fired, chances.copy())


def _blend(layout: Layout, logits: np.ndarray, reading: HeadReading) -> None:
    """Add to each label the strongest logit among the child labels on its side."""
    head = reading.head
    blended = logits[:, head.columns].astype(np.float64)
    for child in layout.heads.values():
        if child.parent != head.name or not head.blend:
            continue
        sides = [np.array([side == label for side in child.sides]) & child.supported for label in head.labels]
        # With one side untrained there is no difference to take, only a bias.
        if all(side.any() for side in sides):
            blended += head.blend * np.stack([logits[:, child.columns][:, side].max(1) for side in sides], 1)
    result = _own_reading(head, blended)
    reading.probabilities, reading.rank = result.probabilities, result.rank
    reading.set_fired(BLEND, result.fired)


def _keep_to_side(reading: HeadReading, parent: HeadReading) -> None:
    fired = reading.fired.copy()
    for index, side in enumerate(reading.head.sides):
        if side in reading.head.strict_sides:
            fired[:, index] &= parent.fired[:, parent.head.labels.index(side)] | ~parent.fired.any(1)
    reading.set_fired(SIDE, fired)


def _among(reading: HeadReading, names: Sequence[str]) -> np.ndarray:
    return np.array([label in names for label in reading.head.labels])


def _suppress(reading: HeadReading, rule: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> None:
    """Drop `labels` that are under `below` where one of `when` has fired."""
    specific = (reading.fired & _among(reading, rule["when"])).any(1, keepdims=True)
    weak = _among(reading, rule["labels"]) & (reading.probabilities <= rule["below"])
    reading.set_fired(rule["name"], reading.fired & ~(specific & weak))


def _recover(reading: HeadReading, rule: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> None:
    """Fire `labels` that reach `floor` where the text matches `cue`."""
    near = _among(reading, rule["labels"]) & (reading.probabilities >= rule["floor"]) & ~reading.fired
    cue = re.compile(rule["cue"], re.IGNORECASE)
    for index in near.any(1).nonzero()[0]:
        near[index] &= any(
            cue.search(text_of(rows[index], name).replace("’", "'")) for name in rule["fields"]
        )
    reading.set_fired(rule["name"], reading.fired | near)


def _prefer(reading: HeadReading, rule: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> None:
    """Where one of `over` leads and one of `labels` has fired, let the latter lead."""
    specific = reading.fired & _among(reading, rule["labels"])
    swapped = (specific.any(1) & _among(reading, rule["over"])[reading.top]).nonzero()[0]
    winners = np.where(specific, reading.rank, -np.inf).argmax(1)[swapped]
    reading.rank[swapped, winners] = reading.rank[swapped].max(1) + 1e-9
    reading.changes[rule["name"]] = np.zeros_like(specific)
    reading.changes[rule["name"]][swapped, winners] = True


def _fact(reading: HeadReading, rule: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> None:
    """Give `labels` what their rule in the schema says of the whole text."""
    fired = reading.fired.copy()
    for column in (_among(reading, rule["labels"]) & reading.head.supported).nonzero()[0]:
        text_rule = str(reading.head.text_rules[column])
        for index, row in enumerate(rows):
            thought = row.get("thought")
            state = "absent" if not isinstance(thought, str) else "present" if thought.strip() else "empty"
            truth = holds(text_rule, text_of(row, "response"), state)
            if truth and reading.head.single:
                fired[index] = False
            if truth or (truth is False and not reading.head.single):
                fired[index, column] = truth
    reading.set_fired(rule["name"], fired)


_RULES = {"suppress": _suppress, "recover": _recover, "prefer": _prefer, "fact": _fact}
