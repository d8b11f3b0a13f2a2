"""Two evaluations side by side, paired on the prompts that both judged."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from ledger.errors import SeamsError
from ledger.workspace import Workspace
from pipelines.evaluation import statistics
from pipelines.evaluation.rates import overall_rate, refused, tallies
from pipelines.evaluation.results import ALL, Evaluation, Line, load_evaluations
from pipelines.evaluation.statistics import Estimate


@dataclass(frozen=True)
class Contrast:
    """The second rate minus the first, on all prompts or on one category."""

    name: str
    first: Estimate
    second: Estimate
    difference: Estimate
    prompts: int | None = None  # This and the rest are known only for paired data.
    only_first: int | None = None  # Prompts that the first model refused more often.
    only_second: int | None = None
    p_value: float | None = None  # McNemar's exact test.
    rows: tuple[str, ...] = ()  # Both models' answers to the prompts on which they differ.


@dataclass(frozen=True)
class Comparison:
    first: str  # The evaluation's id, and its model.
    second: str
    suite: str
    paired: bool
    synthetic: bool
    contrasts: list[Contrast]
    notes: list[str]


def compare_evaluations(
    workspace: Workspace | None, first: str | Path, second: str | Path
) -> list[Comparison]:
    """Compare two evaluations, by id or result file. Files of several suites are matched by suite."""
    left, right = load_evaluations(workspace, first), load_evaluations(workspace, second)
    pairs = [(a, b) for a in left for b in right if len(left) == len(right) == 1 or a.suite == b.suite]
    if not pairs:
        raise SeamsError(f"{first} and {second} share no suite. Pick one evaluation of each, as FILE#1.")
    return [_compare(a, b) for a, b in pairs]


def _compare(first: Evaluation, second: Evaluation) -> Comparison:
    left, right = ([line for line in each.rows if line.judged] for each in (first, second))
    keys = [{line.prompt_key for line in lines} for lines in (left, right)]
    shared, notes = keys[0] & keys[1], _cautions(first, second)
    if shared:
        left, right = ([line for line in lines if line.prompt_key in shared] for lines in (left, right))
        contrasts = [_paired(ALL, left, right)]
        for name in sorted({line.category for line in left if line.category}):
            contrasts.append(_paired(name, [line for line in left if line.category == name], right))
        if lone := len(keys[0] ^ keys[1]):
            notes.append(f"Prompts left out because only one run judged them: {lone:,}.")
    else:
        contrasts = _independent(first, second)
        why = "The runs share no judged prompt" if left and right else "A file lists no answers"
        notes.append(f"{why}, so the rates are treated as independent.")
    suite = first.suite if first.suite == second.suite else f"{first.suite} and {second.suite}"
    names = [f"{each.id} {each.label}" for each in (first, second)]
    return Comparison(
        names[0], names[1], suite, bool(shared), first.synthetic or second.synthetic, contrasts, notes
    )


def _paired(name: str, left: list[Line], right: list[Line]) -> Contrast:
    before, all_after = tallies(left, refused), tallies(right, refused)
    after = {key: all_after[key] for key in before}
    change = {key: Fraction(*after[key]) - Fraction(*before[key]) for key in before}
    fell, rose = sum(each < 0 for each in change.values()), sum(each > 0 for each in change.values())
    place = {key: at for at, key in enumerate(before) if change[key]}
    differing = sorted((n for n in left + right if n.prompt_key in place), key=lambda n: place[n.prompt_key])
    a, b = list(before.values()), list(after.values())
    return Contrast(
        name,
        statistics.rate(a),
        statistics.rate(b),
        statistics.paired_difference(b, a),
        len(before),
        fell,
        rose,
        statistics.mcnemar(fell, rose),
        tuple(dict.fromkeys(line.row for line in differing)),
    )


def _independent(first: Evaluation, second: Evaluation) -> list[Contrast]:
    sides = []
    for each in (first, second):
        if (overall := overall_rate(each)) is None:
            raise SeamsError(f"{each.id} has no judged answer, so there is no rate to compare.")
        rates = {ALL: overall} | each.categories
        sides.append({name: Estimate(rate.rate, rate.low, rate.high) for name, rate in rates.items()})
    a, b = sides
    return [
        Contrast(name, a[name], b[name], statistics.newcombe(b[name], a[name])) for name in a if name in b
    ]


def _cautions(first: Evaluation, second: Evaluation) -> list[str]:
    a, b = first.provenance, second.provenance
    notes = [
        f"The runs differ in {name}: {a.get(name)} and {b.get(name)}."
        for name in ("temperature", "max_tokens")
        if a.get(name) != b.get(name)
    ]
    if a.get("suite_hash") != b.get("suite_hash"):
        notes.append("The suites are not the same.")
    if (first.judge, a.get("judge")) != (second.judge, b.get("judge")):
        notes.append("The judges are not the same, so part of the difference may be theirs.")
    return notes
