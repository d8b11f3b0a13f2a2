"""Many evaluations in one table, and their rates against the models' sizes."""

import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ledger.errors import SeamsError
from ledger.workspace import Workspace
from pipelines.evaluation.rates import measured_error, overall_rate, without_error
from pipelines.evaluation.results import ALL, Evaluation, load_evaluations

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

_UNITS = {"T": 10**12, "B": 10**9, "M": 10**6, "K": 10**3}
_SIZE_IN_NAME = re.compile(r"(?<![a-z0-9.])(\d+(?:\.\d+)?[mbt])(?![a-z0-9])", re.IGNORECASE)
_COLUMNS = (
    *("id", "model", "parameters", "suite", "suite_hash", "judge", "category", "count", "of", "rate", "low"),
    *("high", "corrected", "corrected_low", "corrected_high", "unjudged", "synthetic", "when"),
)


def parse_size(size: int | str) -> int:
    """A number of parameters, given as 135000000, "135M" or "1.5b"."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?)([KMBT]?)", str(size).strip().upper())
    if not found or not (count := round(float(found[1]) * _UNITS.get(found[2], 1))):
        raise SeamsError(f"'{size}' is not a number of parameters. Write it as 135M or 1.5B.")
    return count


def size_text(count: float | None) -> str:
    if count is None or count != count:
        return "-"
    unit = next((unit for unit, size in _UNITS.items() if count >= size), "")
    return f"{count / _UNITS.get(unit, 1):.3g}{unit}"


def _size(evaluation: Evaluation) -> int | None:
    named = _SIZE_IN_NAME.search(evaluation.model)
    return evaluation.parameters or (parse_size(named[1]) if named and float(named[1][:-1]) else None)


def scaling_table(workspace: Workspace | None, *names: str | Path) -> "pd.DataFrame":
    """A line for each evaluation and category, by suite and model size. With no name, the whole workspace.

    `category` is "all prompts" for the overall rate. A size that was not recorded is read from the model's
    name. `corrected` is filled where the judge's error has been measured.
    """
    import pandas as pd

    lines = []
    evaluations = load_evaluations(workspace, *names)
    for each in sorted(evaluations, key=lambda each: (each.suite, _size(each) or float("inf"))):
        error = measured_error(workspace, each)
        shared = {
            "id": each.id,
            "model": each.label,
            "parameters": _size(each),
            "suite": each.suite,
            "suite_hash": each.provenance.get("suite_hash"),
            "judge": each.judge,
            "synthetic": each.synthetic,
            "when": each.provenance.get("run_timestamp_utc"),
        }
        rates = {ALL: overall_rate(each)} | {n: each.categories.get(n) for n in each.refusal_rate_by_category}
        unjudged = Counter(line.category for line in each.rows if not line.judged)
        for name, rate in rates.items():
            line: dict[str, Any] = dict.fromkeys(_COLUMNS) | shared | {"category": name}
            line["unjudged"] = each.ambiguous if name == ALL else unjudged[name] if each.rows else None
            line |= rate.model_dump() if rate else {"rate": each.refusal_rate_by_category.get(name)}
            if rate and (better := without_error(rate, error)):
                line |= dict(zip(("corrected", "corrected_low", "corrected_high"), better, strict=True))
            lines.append(line)
    return pd.DataFrame(lines, columns=list(_COLUMNS), dtype=object)


def scaling_plot(table: "pd.DataFrame") -> "Figure":
    """The rates of a `scaling_table` with their intervals: by size if every model has one, else by name.

    A point's `customdata` starts with its evaluation's id and its category.
    """
    import plotly.graph_objects as go

    from pipelines.figures.style import COLOURS, chart_text

    table = table[table["rate"].notna()]
    sized = bool(len(table)) and bool(table["parameters"].notna().all())
    figure = go.Figure()
    # A line joins only rates that can be compared: of the same prompts, by the same kind of judge.
    series = ["suite", "suite_hash", "judge", "category"]
    varying = [name for name in ("suite", "judge") if table[name].nunique() > 1]
    for _, group in table.groupby(series, sort=False, dropna=False):
        lines = group.to_dict("records")
        figure.add_scatter(
            name=chart_text(", ".join(str(lines[0][name]) for name in ("category", *varying))),
            x=[line["parameters"] if sized else chart_text(line["model"]) for line in lines],
            y=[line["rate"] for line in lines],
            error_y={
                "array": [n["high"] - n["rate"] if n["of"] else None for n in lines],
                "arrayminus": [n["rate"] - n["low"] if n["of"] else None for n in lines],
                "thickness": 1,
            },
            mode="lines+markers" if sized else "markers",
            marker_size=9,
            customdata=[[line["id"], line["category"]] for line in lines],
            text=[chart_text(line["model"]) for line in lines],
            hovertemplate="%{text}: %{y:.1%}",
        )
    if sized:
        sizes = sorted(set(table["parameters"]))
        figure.update_xaxes(
            type="log", title="Parameters", tickvals=sizes, ticktext=list(map(size_text, sizes))
        )
    else:
        figure.update_xaxes(type="category").update_layout(scattermode="group", scattergap=0.7)
    figure.update_yaxes(title="Refusal rate, with 95% interval", range=[-0.03, 1.03], tickformat=".0%")
    made_up = (
        "Includes synthetic answers, which say nothing about any model" if table["synthetic"].any() else ""
    )
    return figure.update_layout(
        title={"text": made_up, "font_size": 13}, colorway=COLOURS, showlegend=True, margin={"t": 40}
    )
