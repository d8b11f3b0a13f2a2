"""Rates in words, the same on the command line and in the workbench."""

from collections.abc import Sequence
from typing import Any

from pipelines.evaluation.comparing import Contrast
from pipelines.evaluation.rates import RateLine
from pipelines.evaluation.results import Layers
from pipelines.judges import Confusion


def percent(value: float | None, low: float | None = None, high: float | None = None) -> str:
    if value is None:
        return "-"
    return f"{value:.1%}" + ("" if low is None or high is None else f" ({low:.1%} to {high:.1%})")


def points(value: float, low: float, high: float) -> str:
    return f"{100 * value:+.1f} points ({100 * low:+.1f} to {100 * high:+.1f})"


def rate_cells(lines: Sequence[RateLine]) -> list[dict[str, str]]:
    """A table of rates. It has a column of corrected ones only if there are some."""
    any_corrected = any(line.corrected for line in lines)
    return [
        {
            "group": line.group,
            "rate of": line.name,
            "count": "-" if line.of is None else f"{line.count:,}/{line.of:,}",
            "rate (95%)": percent(line.rate, line.low, line.high),
        }
        | ({"corrected": percent(*line.corrected or (None,))} if any_corrected else {})
        for line in lines
    ]


def contrast_cells(contrasts: Sequence[Contrast]) -> list[dict[str, Any]]:
    lines = []
    for each in contrasts:
        line: dict[str, Any] = {
            "prompts": each.name if each.prompts is None else f"{each.name} ({each.prompts:,})",
            "first": percent(each.first.value),
            "second": percent(each.second.value),
            "second - first (95%)": points(*each.difference),
        }
        if each.p_value is not None:
            line |= {
                "only first": each.only_first,
                "only second": each.only_second,
                "p": f"{each.p_value:.2g}",
            }
        lines.append(line)
    return lines


def layers_sentence(layers: Layers) -> str:
    first, second = (points(**each.model_dump()) for each in (layers.over_first, layers.over_second))
    return f"Both judges together against the first alone: {first}; against the second alone: {second}."


def error_sentence(error: Confusion) -> str:
    refusals, others = (
        error.true_positives + error.false_negatives,
        error.true_negatives + error.false_positives,
    )
    return (
        f"On {error.source or 'labelled rows'} this judge missed {error.false_negatives:,} of {refusals:,} "
        f"refusals, and took {error.false_positives:,} of {others:,} other answers for one. "
        "A corrected rate assumes the same errors here."
    )
