"""Figures of a build: how many rows came through, and with which labels."""

import pandas as pd
import plotly.graph_objects as go

from pipelines.figures.style import BLUE, GREEN, GREY, ORANGE, chart_text, finished


def build_funnel(stages: pd.DataFrame) -> go.Figure:
    """The `funnel_stages` of a build: the rows left after each, and beside them those that it took out."""
    figure = go.Figure()
    names = list(stages["stage"])
    figure.add_bar(name="left", y=names, x=list(stages["rows"]), marker_color=BLUE)
    figure.add_bar(
        name="taken out",
        y=names,
        x=list(stages["lost"]),
        marker_color=GREY,
        text=[f"{each.rows:,}" + f" (−{each.lost:,})" * bool(each.lost) for each in stages.itertuples()],
        textposition="outside",
        cliponaxis=False,
    )
    figure.update_traces(orientation="h", hovertemplate="%{y}: %{x:,} rows")
    finished(figure, height=30 + 34 * len(stages), barmode="stack", showlegend=False)
    figure.update_xaxes(visible=False, range=[0, 1.55 * max(1, stages["rows"].max())])
    return figure.update_yaxes(autorange="reversed")


def label_distribution(counts: pd.DataFrame) -> go.Figure:
    """One head's `label_counts`: the rows that have each label, by split, the commonest first."""
    totals = counts[["train", "val", "test"]].sum(axis="columns")
    shown = counts.loc[totals.sort_values(ascending=False, kind="stable").index]
    names = [
        chart_text(label) + " (capped)" * bool(pd.notna(cap))
        for label, cap in zip(shown["label"], shown["cap"], strict=True)
    ]
    figure = go.Figure()
    for split, colour in (("train", BLUE), ("val", ORANGE), ("test", GREEN)):
        figure.add_bar(name=split, y=names, x=list(shown[split]), orientation="h", marker_color=colour)
    figure.update_traces(hovertemplate="%{x:,} rows")
    finished(figure, x="rows", height=90 + 21 * max(3, len(shown)), barmode="stack", hovermode="y unified")
    return figure.update_yaxes(autorange="reversed", type="category", dtick=1)
