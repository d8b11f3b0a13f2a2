"""Plotly figures, each from one result or one workspace."""

from pathlib import Path

from pandas import Series
from plotly.graph_objects import Figure

from ledger.checkpoints import get_checkpoint
from ledger.errors import unknown
from ledger.workspace import Workspace
from pipelines.audit.result import Audit
from pipelines.audit.trend import SeamTrend
from pipelines.evaluation.scaling import scaling_plot, scaling_table
from pipelines.figures import loss_curves, seam_changes, seam_curves, seam_matrix
from pipelines.figures.style import chart_text, finished
from pipelines.forensics.ablation import Ablation
from pipelines.forensics.lens import Lens
from pipelines.gating.comparing import Comparison


def plot_seams(result: Audit | Comparison | SeamTrend, *, head: str | None = None) -> Figure:
    """An audit's seam matrix, a comparison's rows fixed and broken by seam, or a trend's loss by checkpoint.

    `head` narrows it to one head. A matrix always is of one: by default that with the costliest seam.
    """
    seams = result.seams
    if isinstance(result, Audit):
        if head is not None and head not in result.metrics:
            raise unknown("head", head, result.metrics)
        return seam_matrix(seams[seams["head"] == (head or next(iter(seams["head"]), None))])
    draw = seam_changes if isinstance(result, Comparison) else seam_curves
    return draw(seams[seams["head"] == head] if head else seams)


def plot_training(workspace: Workspace, *, checkpoint: str | None = None) -> Figure:
    """A checkpoint's training loss by step, and its val loss after each epoch."""
    return loss_curves(get_checkpoint(workspace, checkpoint))


def plot_ablation(ablation: Ablation, *, top: int = 12) -> Figure:
    """How far removing each of the strongest spans moves the row, beside random spans of that length."""
    spans = ablation.spans.head(top)
    names = [f"{each.kind}: {_short(each.text)}" for each in spans.itertuples()]
    bars = {"this span removed": spans["change"], "random spans removed": spans["control"]}
    return _bars(names, bars, chart_text(f"Change of the margin on {ablation.seam}"))


def plot_lens(lens: Lens, *, top: int = 8) -> Figure:
    """The probability that the tuned and the base encoder put on each label's concept tokens."""
    concepts = lens.concepts.head(top)
    bars = {"tuned": concepts["tuned"], "base": concepts["base"]}
    figure = _bars(list(concepts["label"]), bars, "Mean probability on the label's concept tokens")
    return figure.update_xaxes(tickformat=".2~%")


def plot_rates(workspace: Workspace | None, *evaluations: str | Path) -> Figure:
    """The rates of `list_rates` with their intervals: by size if every model has one, else by name."""
    return scaling_plot(scaling_table(workspace, *evaluations))


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 50 else f"{text[:49]}…"


def _bars(names: list[str], series: dict[str, Series], title: str) -> Figure:
    figure, places = Figure(), list(range(len(names)))
    for name, values in series.items():
        figure.add_bar(name=name, x=list(values), y=places, orientation="h", hoverinfo="x+name")
    figure.update_yaxes(tickvals=places, ticktext=list(map(chart_text, names)), autorange="reversed")
    return finished(figure, x=title, height=140 + 30 * len(names))
