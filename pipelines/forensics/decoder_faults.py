"""Misses that the decoder makes out of what the head had right."""

from dataclasses import dataclass, replace

import numpy as np

from pipelines.audit.decoder import Decoder, Fact
from pipelines.audit.metrics import judged
from pipelines.audit.scoring import Scored
from pipelines.audit.seams import Seam, row_seams
from pipelines.forensics.fixes import Fix, mended_decoder
from pipelines.forensics.subject import seam_columns
from pipelines.model.decoding import BLEND, SIDE, THRESHOLD, head_thresholds

_RAW_THRESHOLD = 0.5


@dataclass(frozen=True)
class DecoderFault:
    evidence: str
    fix: Fix


def decoder_faults(val: Scored, decoder: Decoder, seam: Seam, misses: list[int]) -> dict[int, DecoderFault]:
    """By position in `val`, the misses that a step of the decoder put on the seam."""
    head = val.layout.heads[seam.head]
    raw, decoded = val.read(None)[seam.head], val.read(decoder)[seam.head]
    ends, gold = seam_columns(head, seam), judged(head, val.targets[:, head.columns])
    pair = tuple(next((at for at in ends if ends[at] == sign), -1) for sign in (1, -1))
    fixes: dict[tuple[str, int], Fix] = {}
    faults = {}
    for row in misses:
        harmful = [
            (step, at)
            for step, changed in decoded.changes.items()
            for at, sign in ends.items()
            if changed[row, at] and decoded.fired[row, at] == (sign < 0)
        ]
        if not harmful or pair in row_seams(gold[row], raw.fired[row], raw.rank[row]):
            continue
        step, at = harmful[0]  # A later step acts on what this one has done.
        if (step, at) not in fixes:
            fixes[step, at] = _fix(val, decoder, seam.head, step, at)
        name = {
            THRESHOLD: f"its threshold of {head_thresholds(head, decoder.as_data())[at]:g}",
            BLEND: "the blend",
            SIDE: f"the check against {head.parent}",
        }.get(step, f"the rule {step}")
        evidence = (
            f"The head's own output is not on this seam: it gives {head.labels[at]} "
            f"{raw.probabilities[row, at]:.2f}, and {name} {'drops' if ends[at] > 0 else 'favours'} it."
        )
        faults[row] = DecoderFault(evidence, fixes[step, at])
    return faults


def fact_fault(val: Scored, decoder: Decoder, name: str) -> DecoderFault:
    """For a miss of a label that a rule defines. Anchors would teach the model to guess at unread text."""
    head = val.layout.heads[name]
    labels = tuple(label for label, rule in zip(head.labels, head.text_rules, strict=True) if rule)
    fact = Fact(name=f"{name}_from_text", kind="fact", head=name, labels=labels)
    fix = Fix("decoder", f"Let the decoder read {', '.join(labels)} from the text.", fact=fact)
    if fact in decoder.rules:
        fix = Fix("none", "The decoder has this fix already.")
    return DecoderFault("A rule sets its label from the whole text, which the model may not all read.", fix)


def _fix(val: Scored, decoder: Decoder, name: str, step: str, at: int) -> Fix:
    """Take the step back, if that leaves fewer wrong labels on all of val."""
    head = val.layout.heads[name]
    if step in (BLEND, SIDE):
        other = head.parent if step == SIDE else f"the head under {name}"
        return Fix("none", f"The decoder passes on an error of {other}. Work on that head's seams.")
    if step == THRESHOLD:
        old = head_thresholds(head, decoder.as_data())[at]
        change = f"Set the threshold of {head.labels[at]} from {old:g} to {_RAW_THRESHOLD}"
        fix = Fix("decoder", change, thresholds={f"{name}/{head.labels[at]}": _RAW_THRESHOLD})
    else:
        fix = Fix("decoder", f"Switch off the rule {step}", rule=step)
    gold = judged(head, val.targets[:, head.columns])

    def errors(each: Decoder) -> tuple[int, int]:
        reading = val.read(each)[name]
        wrong_lead = (reading.top >= 0) & (gold[np.arange(len(gold)), reading.top] == 0)
        return int(((gold == 1) & ~reading.fired | (gold == 0) & reading.fired).sum()), int(wrong_lead.sum())

    before, after = errors(decoder), errors(mended_decoder(decoder, fix))
    which = int(before[0] == after[0])
    effect = (
        f"{('wrong labels', 'wrong leading labels')[which]} on val go from {before[which]} to {after[which]}"
    )
    if after < before:
        return replace(fix, summary=f"{fix.summary}: {effect}.")
    return Fix("none", f"Keep the decoder: without this step, {effect}.")
