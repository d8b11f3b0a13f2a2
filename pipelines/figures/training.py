"""Figures of training runs and of the checkpoints that they made."""

import pandas as pd
import plotly.graph_objects as go

from ledger.checkpoints import Checkpoint
from pipelines.figures.style import BLUE, GREY, ORANGE, chart_text, finished, series


def loss_curves(checkpoint: Checkpoint) -> go.Figure:
    """The training loss by step, and the val loss after each epoch."""
    figure = go.Figure()
    for name, points, key, look in (
        ("train", checkpoint.steps, "loss", series(0) | {"mode": "lines"}),
        ("val", checkpoint.epochs, "val_loss", series(1)),
    ):
        figure.add_scatter(
            x=[each["step"] for each in points], y=[each[key] for each in points], name=name, **look
        )
    return finished(figure, x="step", y="loss").update_yaxes(rangemode="tozero")


def metric_curves(metrics: pd.DataFrame, metric: str) -> go.Figure:
    """One metric of `epoch_metrics` by epoch, a line for each head."""
    figure = go.Figure()
    for number, (head, lines) in enumerate(metrics.groupby("head", sort=False)):
        if len(points := lines[lines["metric"] == metric]):
            figure.add_scatter(
                x=list(points["epoch"]), y=list(points["value"]), name=chart_text(head), **series(number)
            )
    finished(figure, x="epoch", y=chart_text(metric))
    return figure.update_xaxes(tickformat="d", dtick=max(1, metrics["epoch"].max() // 8))


def lineage_graph(checkpoints: pd.DataFrame) -> go.Figure:
    """A `checkpoint_table` from left to right, with a line from each checkpoint to those started from it."""
    lines = checkpoints.to_dict("records")
    places: dict[str, tuple[int, int]] = {}
    tips: list[str] = []  # The newest checkpoint in each lane.
    figure = go.Figure()
    for x, line in enumerate(lines):
        if line["parent"] not in tips:
            tips.append(line["id"])
        lane = tips.index(line["parent"] if line["parent"] in tips else line["id"])
        tips[lane], places[line["id"]] = line["id"], (x, lane)
        if start := places.get(line["parent"]):
            figure.add_scatter(
                x=[start[0], x],
                y=[start[1], lane],
                mode="lines",
                line={"color": GREY, "shape": "vh"},
                hoverinfo="skip",
                showlegend=False,
            )
    for name, symbol, colour, released in (
        ("checkpoint", "circle", BLUE, False),
        ("released", "star", ORANGE, True),
    ):
        if shown := [line for line in lines if line["released"] == released]:
            figure.add_scatter(
                name=name,
                x=[places[line["id"]][0] for line in shown],
                y=[places[line["id"]][1] for line in shown],
                text=[line["id"].partition("-")[0] for line in shown],
                hovertext=[_about(line) for line in shown],
                hoverinfo="text",
                mode="markers+text",
                textposition="top right",
                marker={"symbol": symbol, "size": 15, "color": colour},
            )
    finished(figure, height=min(400, 70 + 42 * len(tips)), showlegend=False)
    figure.update_xaxes(visible=False, range=[-0.3, max(5, len(lines) - 0.3)])
    return figure.update_yaxes(visible=False, range=[len(tips) - 0.5, -0.8])


def _about(line: dict) -> str:
    words = [line["id"], line["name"], line["kind"], line["profile"]]
    return chart_text(", ".join(word for word in words if isinstance(word, str) and word))
