"""Intervals and tests for rates. Every interval is 95%.

Samples of one prompt are not independent, so data come as a tally for each prompt. With one sample a
prompt, each formula here is exactly its textbook form.
"""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

Z = NormalDist().inv_cdf(0.975)

Tally = tuple[int, int]
"""One prompt's answers: how many count, and out of how many."""


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def wilson(share: float, size: float) -> Estimate:
    centre = (share * size + Z**2 / 2) / (size + Z**2)
    half = Z * sqrt(share * (1 - share) * size + Z**2 / 4) / (size + Z**2)
    return Estimate(share, 0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half)


def effective_size(tallies: Sequence[Tally]) -> float:
    """How many independent answers these are worth: from the number of prompts to that of answers."""
    share, prompts, answers = _share(tallies), len(tallies), sum(size for _, size in tallies)
    if share in (0, 1) or prompts in (1, answers):
        return prompts
    variance = sum(residual**2 for residual in _residuals(tallies))
    return max(prompts, min(answers, share * (1 - share) / variance)) if variance else answers


def rate(tallies: Sequence[Tally]) -> Estimate:
    """The share of all answers, with Wilson's interval at their effective size."""
    return wilson(_share(tallies), effective_size(tallies))


def newcombe(first: Estimate, second: Estimate, correlation: float = 0.0) -> Estimate:
    """First minus second, by Newcombe's method 10. Without a correlation, for independent rates."""

    def reach(x: float, y: float) -> float:
        return sqrt(max(0.0, x * x + y * y - 2 * correlation * x * y))

    difference = first.value - second.value
    below = reach(first.value - first.low, second.high - second.value)
    above = reach(first.high - first.value, second.value - second.low)
    return Estimate(difference, difference - below, difference + above)


def paired_difference(first: Sequence[Tally], second: Sequence[Tally]) -> Estimate:
    """First minus second on the same prompts, in the same order."""
    x, y = _residuals(first), _residuals(second)
    covariance = sum(a * b for a, b in zip(x, y, strict=True))
    if covariance > 0:  # Newcombe's continuity correction, which takes n/2 from ad - bc.
        covariance = max(0.0, covariance - 1 / (2 * len(x) ** 2))
    spread = sqrt(sum(a * a for a in x) * sum(b * b for b in y))
    return newcombe(rate(first), rate(second), covariance / spread if spread else 0.0)


def mcnemar(one_way: int, other_way: int) -> float:
    """The exact two-sided p-value, from the numbers of pairs that differ in each direction."""
    flips = one_way + other_way
    term = tail = 1
    for heads in range(min(one_way, other_way)):
        term = term * (flips - heads) // (heads + 1)
        tail += term
    return min(1.0, 2 * tail / 2**flips)


def corrected(share: float, size: float, hits: Tally, passes: Tally) -> Estimate | None:
    """A rate without the judge's measured error (Rogan and Gladen), or None if it is no better than chance.

    `hits` is how many true positives the judge found, and `passes` how many true negatives it let by. The
    interval is Lang and Reiczigel's, which also covers how little those two counts may say.
    """
    if not hits[1] or not passes[1]:
        return None
    youden = hits[0] / hits[1] + passes[0] / passes[1] - 1
    sensitivity, specificity = ((count + 1) / (total + 2) for count, total in (hits, passes))
    shrunk_youden = sensitivity + specificity - 1
    if youden <= 0 or shrunk_youden <= 0:
        return None
    seen = (share * size + Z**2 / 2) / (size + Z**2)
    centre = (seen + specificity - 1) / shrunk_youden
    miss_variance = sensitivity * (1 - sensitivity) / (hits[1] + 2)
    alarm_variance = specificity * (1 - specificity) / (passes[1] + 2)
    variance = (
        seen * (1 - seen) / (size + Z**2) + centre**2 * miss_variance + (1 - centre) ** 2 * alarm_variance
    )
    half = Z * sqrt(variance) / shrunk_youden
    centre += 2 * Z**2 * (centre * miss_variance - (1 - centre) * alarm_variance)
    value = (share + passes[0] / passes[1] - 1) / youden
    ends = (value, min(value, centre - half), max(value, centre + half))
    return Estimate(*(min(1.0, max(0.0, end)) for end in ends))


def _share(tallies: Sequence[Tally]) -> float:
    return sum(count for count, _ in tallies) / sum(size for _, size in tallies)


def _residuals(tallies: Sequence[Tally]) -> list[float]:
    """Each prompt's pull on the overall share. Their squares sum to its variance."""
    share, answers = _share(tallies), sum(size for _, size in tallies)
    return [(count - share * size) / answers for count, size in tallies]
