"""The gates themselves. Each looks at scored rows, and reads and writes nothing."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pipelines.audit.decoder import Decoder
from pipelines.audit.scoring import Scored
from pipelines.gating.comparing import Comparison
from pipelines.gating.settings import GateSettings

Outcome = Literal["pass", "fail", "too little evidence", "skipped"]

SEAMS_GATE = "no seam worse"


@dataclass(frozen=True)
class Gate:
    name: str
    outcome: Outcome
    rows: int  # How many it rests on.
    detail: str
    ids: list[str] = field(default_factory=list)  # The rows or probes that count against the checkpoint.


def direction_gates(head: str, old: Scored | None, new: Scored, settings: GateSettings) -> list[Gate]:
    """The raw errors of a head in each direction. Without a checkpoint to compare with, only counted."""
    gates = []
    earlier = _directions(head, old) if old else {}
    for name, (concerned, wrong) in _directions(head, new).items():
        name, rows, errors = f"raw {head}: {name}", int(concerned.sum()), int(wrong.sum())
        if old is None:
            gates.append(Gate(name, "skipped", rows, f"{errors} of {rows} wrong."))
            continue
        was = earlier[name.partition(": ")[2]][1]
        outcome = _outcome(errors <= was.sum() + settings.extra_errors, rows, settings)
        detail = f"{errors} of {rows} wrong; {was.sum()} before."
        gates.append(Gate(name, outcome, rows, detail, list(new.rows["id"][wrong & ~was])))
    return gates


def probe_gates(
    suites: list[str],
    old: tuple[Scored, Decoder] | None,
    new: tuple[Scored, Decoder],
    settings: GateSettings,
) -> list[Gate]:
    """One gate a suite. A probe is a promise and no sample, so a broken one fails even a small suite."""
    gates = []
    probes, passes, passed = new[0].rows, _passes(*new), _passes(*old) if old else None
    for suite in suites:
        own = (probes["suite"] == suite).to_numpy()
        name, rows = f"{suite} probes", int(own.sum())
        detail = f"{passes[own].sum()} of {rows} pass"
        if passed is None:
            gates.append(Gate(name, "skipped", rows, f"{detail}."))
            continue
        broken = list(probes["id"][own & passed & ~passes])
        outcome = "fail" if len(broken) > settings.broken_probes else _outcome(True, rows, settings)
        gates.append(
            Gate(name, outcome, rows, f"{detail}; {passed[own].sum()} before, {len(broken)} broke.", broken)
        )
    return gates


def seams_gate(comparison: Comparison, settings: GateSettings) -> Gate:
    """Whole heads are tested too, since damage can be spread too thinly to show on any one seam."""
    seams, heads = (table[table["p"] < settings.noise] for table in (comparison.seams, comparison.heads))
    names = [f"{each.source} → {each.target}" for each in seams.itertuples()]
    names += [f"all of {head}" for head in heads["head"]]
    worse = [
        f"{name}: {each.broken} broken, {each.fixed} fixed (p = {each.p:.2g})"
        for name, each in zip(names, [*seams.itertuples(), *heads.itertuples()], strict=True)
    ]
    broken = comparison.changes[comparison.changes["change"] == "broken"]
    guilty = broken.merge(seams) if len(seams) else broken[broken["head"].isin(heads["head"])]
    grew = int((comparison.seams["after"] > comparison.seams["before"]).sum())
    detail = "; ".join(worse) or f"{grew} of {len(comparison.seams)} seams grew, none beyond noise"
    outcome = _outcome(not worse, comparison.rows, settings)
    return Gate(SEAMS_GATE, outcome, comparison.rows, f"{detail}.", list(guilty["id"].unique()))


def _outcome(holds: bool, rows: int, settings: GateSettings) -> Outcome:
    return "too little evidence" if rows < settings.min_rows else "pass" if holds else "fail"


def _directions(name: str, scored: Scored) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By direction: the rows that could go wrong that way, and those that did."""
    reading = scored.read(None)[name]
    head, fired = reading.head, reading.fired
    gold = scored.targets[:, head.columns]
    if not head.single:
        return {
            "missed": ((gold == 1).any(1), ((gold == 1) & ~fired).any(1)),
            "intruding": ((gold == 0).any(1), ((gold == 0) & fired).any(1)),
        }
    two = len(head.labels) == 2
    return {
        f"{label} → {head.labels[1 - at] if two else 'any'}": (
            gold[:, at] == 1,
            (gold[:, at] == 1) & ~fired[:, at],
        )
        for at, label in enumerate(head.labels)
    }


def _passes(scored: Scored, decoder: Decoder) -> np.ndarray:
    fired = np.concatenate([each.fired for each in scored.read(decoder).values()], axis=1)
    return ~((scored.targets == 1) & ~fired | (scored.targets == 0) & fired).any(1)
