"""Rates in words, the same on the command line and in the workbench."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pipelines.evaluation.comparing import Contrast
from pipelines.evaluation.rates import RateLine
from pipelines.evaluation.results import ALL, Layers
from pipelines.evaluation.scaling import size_text
from pipelines.judges import Confusion

if TYPE_CHECKING:
    import pandas as pd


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


def scaling_cells(frame: "pd.DataFrame") -> list[dict[str, Any]]:
    """A line for each evaluation of a `scaling_table`, with a column for each category if they are few."""
    categories = sorted(set(frame["category"]) - {ALL})
    # The space keeps a category from taking the place of another column.
    columns = {name: f"{name} " for name in categories if len(categories) <= 4}
    lines: list[dict[str, Any]] = []
    for each in frame.to_dict("records"):
        if each["category"] != ALL:
            lines[-1] |= {columns[each["category"]]: percent(each["rate"])} if columns else {}
            continue
        line = {name: each[name] for name in ("id", "suite", "judge", "model")}
        line |= {"size": size_text(each["parameters"]), "refused": f"{each['count'] or 0}/{each['of'] or 0}"}
        line |= {"unjudged": each["unjudged"], "rate (95%)": percent(each["rate"], each["low"], each["high"])}
        if frame["corrected"].notna().any():
            line["corrected"] = percent(each["corrected"], each["corrected_low"], each["corrected_high"])
        lines.append(line | dict.fromkeys(columns.values(), "-"))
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
