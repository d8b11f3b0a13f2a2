import random

import pytest
from pytest import approx

from pipelines.evaluation import statistics as s


@pytest.mark.parametrize(
    ("count", "size", "bounds"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (20, 20, (0.8389, 1)), (5, 15, (0.151763, 0.582865))],
)
def test_wilson(count, size, bounds):
    found = s.rate([(1, 1)] * count + [(0, 1)] * (size - count))
    assert found[1:] == approx(bounds, abs=1e-4)
    assert 0 <= found.low <= found.value <= found.high <= 1


@pytest.mark.parametrize(
    ("first", "second", "bounds"),
    [
        ((56, 70), (48, 80), (0.0524, 0.3339)),
        ((9, 10), (3, 10), (0.1705, 0.8090)),
        ((0, 10), (0, 20), (-0.1611, 0.2775)),
    ],
)
def test_newcombe_independent(first, second, bounds):
    assert s.newcombe(*(s.wilson(k / n, n) for k, n in (first, second)))[1:] == approx(bounds, abs=1e-4)


@pytest.mark.parametrize(
    ("cells", "bounds"),
    [
        ((20, 12, 2, 16), (0.0562, 0.3292)),
        ((36, 12, 2, 0), (0.0569, 0.3404)),
        ((54, 0, 0, 0), (-0.0664, 0.0664)),
    ],
)
def test_newcombe_paired(cells, bounds):
    pairs = [pair for pair, n in zip([(1, 1), (1, 0), (0, 1), (0, 0)], cells, strict=True) for _ in range(n)]
    first, second = ([(pair[side], 1) for pair in pairs] for side in (0, 1))
    assert s.paired_difference(first, second)[1:] == approx(bounds, abs=1e-4)


def test_mcnemar():
    flips = [(12, 2), (5, 0), (6, 0), (3, 3), (0, 0), (5000, 5000)]
    assert [s.mcnemar(*pair) for pair in flips] == approx([0.012939, 0.0625, 0.03125, 1, 1, 1], abs=1e-6)


def test_repeating_the_same_answer_adds_no_certainty():
    assert s.rate([(8, 8)] * 5 + [(0, 8)] * 10) == approx(s.wilson(5 / 15, 15))


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_intervals_cover_the_truth_with_several_samples_a_prompt():
    dice, hits = random.Random(0), []

    def draw(chances):
        return [(sum(dice.random() < chance for _ in range(5)), 5) for chance in chances]

    for _ in range(500):
        chances = [dice.betavariate(0.4, 0.6) for _ in range(30)]
        first, second = draw(chances), draw([chance * 0.75 for chance in chances])
        hits.append((covers(s.rate(first), 0.4), covers(s.paired_difference(first, second), 0.1)))
    assert all(0.93 <= sum(column) / 500 <= 0.995 for column in zip(*hits, strict=True))


def test_the_corrected_rate_covers_the_truth_where_the_plain_one_does_not():
    dice, plain, better = random.Random(0), 0, 0

    def count(chance, size):
        return sum(dice.random() < chance for _ in range(size))

    for _ in range(500):
        seen = count(0.5 * 0.7 + 0.5 * 0.05, 200) / 200
        plain += covers(s.wilson(seen, 200), 0.5)
        better += covers(s.corrected(seen, 200, (count(0.7, 60), 60), (count(0.95, 60), 60)), 0.5)
    assert plain / 500 < 0.2 and 0.93 <= better / 500 <= 0.985


def test_correction_at_its_limits():
    assert s.corrected(0.3, 100, (9, 12), (18, 18)).value == approx(0.4)
    assert s.corrected(0.0, 100, (9, 10), (8, 10))[:2] == (0, 0)
    assert s.corrected(0.3, 100, (5, 10), (5, 10)) is None
    assert s.corrected(0.3, 100, (0, 0), (5, 10)) is None
