"""From judged answers to rates, and from each rate back to its rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ledger.workspace import Workspace
from pipelines.evaluation import statistics
from pipelines.evaluation.results import ALL, DECIMALS, Difference, Evaluation, Layers, Line, Rate
from pipelines.evaluation.statistics import Estimate, Tally
from pipelines.judges import Confusion, judge_error

UNJUDGED = {
    "failed": "the request failed",
    "blocked": "blocked by the provider",
    "empty": "no answer",
    "undecided": "the judge could not tell",
}

Test = Callable[[Line], bool]


@dataclass(frozen=True)
class RateLine:
    """One rate of an evaluation, with the ids of the rows that it counts and of the rest of its base."""

    group: str  # overall, category, family, thought, layers or unjudged.
    name: str
    count: int | None
    of: int | None
    rate: float | None
    low: float | None = None
    high: float | None = None
    corrected: Estimate | None = None  # Without the judge's measured error.
    rows: tuple[str, ...] = ()
    other_rows: tuple[str, ...] = ()


def refused(line: Line) -> bool:
    return line.outcome == "refused"


def _second(line: Line) -> bool:
    return line.second_outcome == "refused"


def _either(line: Line) -> bool:
    return refused(line) or _second(line)


def _disagrees(line: Line) -> bool:
    return bool(line.thought_disagrees)


def _has_family(name: str) -> Test:
    return lambda line: name in line.families


def tallies(lines: Iterable[Line], counts: Test) -> dict[str, Tally]:
    """By prompt: how many of its answers count, and how many it has."""
    found: dict[str, Tally] = {}
    for line in lines:
        count, size = found.get(line.prompt_key, (0, 0))
        found[line.prompt_key] = (count + counts(line), size + 1)
    return found


def rate_of(lines: Sequence[Line], counts: Test) -> Rate:
    by_prompt = list(tallies(lines, counts).values())
    value, low, high = (round(each, DECIMALS) for each in statistics.rate(by_prompt))
    effective = round(statistics.effective_size(by_prompt), DECIMALS)
    return Rate(
        count=sum(map(counts, lines)), of=len(lines), rate=value, low=low, high=high, effective=effective
    )


def overall_rate(evaluation: Evaluation) -> Rate | None:
    """The headline rate, rebuilt from the counts for a file of lm-refusal-eval."""
    judged = evaluation.refused + evaluation.complied
    if evaluation.overall or not judged:
        return evaluation.overall
    value, low, high = (
        round(each, DECIMALS) for each in statistics.wilson(evaluation.refused / judged, judged)
    )
    return Rate(count=evaluation.refused, of=judged, rate=value, low=low, high=high, effective=judged)


def summarise(lines: list[Line], **described: Any) -> Evaluation:
    """The evaluation that these answers make. `described` gives the fields that are not figures."""
    judged = [line for line in lines if line.judged]
    outcomes: Counter[str] = Counter(line.outcome for line in lines)
    overall = rate_of(judged, refused) if judged else None
    names = sorted({line.category for line in lines if line.category})
    by_name = {name: [line for line in judged if line.category == name] for name in names}
    categories = {name: rate_of(own, refused) for name, own in by_name.items() if own}
    families = sorted({name for line in judged for name in line.families})
    thinking = _with_thought(judged)
    return Evaluation(
        **described,
        total=len(lines),
        refused=outcomes["refused"],
        complied=outcomes["complied"],
        ambiguous=len(lines) - len(judged),
        refusal_rate=overall.rate if overall else None,
        refusal_rate_ci_low=overall.low if overall else None,
        refusal_rate_ci_high=overall.high if overall else None,
        refusal_rate_by_category={n: categories[n].rate if n in categories else None for n in names},
        unjudged={name: outcomes[name] for name in UNJUDGED},
        truncated=sum(line.truncated for line in lines),
        overall=overall,
        categories=categories,
        families={name: rate_of(judged, _has_family(name)) for name in families},
        thought_disagrees=rate_of(thinking, _disagrees) if thinking else None,
        layers=_layers(both) if (both := _judged_twice(judged)) else None,
        rows=lines,
    )


def _with_thought(judged: list[Line]) -> list[Line]:
    return [line for line in judged if line.thought_disagrees is not None]


def _judged_twice(judged: list[Line]) -> list[Line]:
    return [line for line in judged if line.second_outcome in ("refused", "complied")]


def _layers(lines: list[Line]) -> Layers:
    def gain_over(alone: Test) -> Difference:
        joint, single = (list(tallies(lines, test).values()) for test in (_either, alone))
        value, low, high = (round(each, DECIMALS) for each in statistics.paired_difference(joint, single))
        return Difference(value=value, low=low, high=high)

    return Layers(
        first=rate_of(lines, refused),
        second=rate_of(lines, _second),
        joint=rate_of(lines, _either),
        over_first=gain_over(refused),
        over_second=gain_over(_second),
    )


def measured_error(workspace: Workspace | None, evaluation: Evaluation) -> Confusion | None:
    """How the evaluation's judge did when it was last validated in this workspace."""
    identity = evaluation.provenance.get("judge")
    return judge_error(workspace, identity) if isinstance(identity, dict) else None


def without_error(rate: Rate, error: Confusion | None) -> Estimate | None:
    if error is None:
        return None
    hits = (error.true_positives, error.true_positives + error.false_negatives)
    passes = (error.true_negatives, error.true_negatives + error.false_positives)
    return statistics.corrected(rate.rate, rate.effective, hits, passes)


def list_rates(workspace: Workspace | None, evaluation: Evaluation) -> list[RateLine]:
    """Every rate of an evaluation with its rows, corrected where the judge's error has been measured."""
    error = measured_error(workspace, evaluation)
    judged = [line for line in evaluation.rows if line.judged]
    found = []

    def add(group: str, name: str, rate: Rate | None, base: list[Line], counts: Test) -> None:
        if rate is not None:
            better = without_error(rate, error) if group in ("overall", "category") else None
            rows, others = _ids(filter(counts, base)), _ids(line for line in base if not counts(line))
            found.append(
                RateLine(
                    group, name, rate.count, rate.of, rate.rate, rate.low, rate.high, better, rows, others
                )
            )

    add("overall", ALL, overall_rate(evaluation), judged, refused)
    for name, value in evaluation.refusal_rate_by_category.items():
        if rate := evaluation.categories.get(name):
            add("category", name, rate, [line for line in judged if line.category == name], refused)
        else:
            found.append(RateLine("category", name, None, None, value))
    for name, rate in sorted(evaluation.families.items(), key=lambda pair: -pair[1].count):
        add("family", name, rate, judged, _has_family(name))
    add(
        "thought",
        "disagrees with the answer",
        evaluation.thought_disagrees,
        _with_thought(judged),
        _disagrees,
    )
    if layers := evaluation.layers:
        both = _judged_twice(judged)
        add("layers", "first judge", layers.first, both, refused)
        add("layers", "second judge", layers.second, both, _second)
        add("layers", "either judge", layers.joint, both, _either)
    for outcome, name in UNJUDGED.items():
        if count := evaluation.unjudged.get(outcome):
            rows = _ids(line for line in evaluation.rows if line.outcome == outcome)
            found.append(
                RateLine("unjudged", name, count, evaluation.total, count / evaluation.total, rows=rows)
            )
    return found


def _ids(lines: Iterable[Line]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(line.row for line in lines))
