"""Plotly figures of an audit and of training, for the workbench and for notebooks."""

import pandas as pd
import plotly.graph_objects as go

from ledger.checkpoints import Checkpoint

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999")
_LOSS_SCALE = ((0, "#dcebf7"), (0.4, "#6baed6"), (1, "#08468c"))
_MARGIN = {"l": 0, "r": 8, "t": 8, "b": 0}


def seam_matrix(seams: pd.DataFrame, *, selected: tuple[str, str] | None = None) -> go.Figure:
    """One head's seams: sources down and targets across, each by falling loss. A cell counts its rows."""
    sources, targets = (
        list(seams.groupby(end)["loss"].sum().sort_values(ascending=False, kind="stable").index)
        for end in ("source", "target")
    )
    losses = seams.pivot(index="source", columns="target", values="loss").reindex(
        index=sources, columns=targets
    )
    most = float(seams["loss"].max()) if len(seams) else 1.0
    figure = go.Figure(
        go.Heatmap(
            z=losses.to_numpy(),
            x=targets,
            y=sources,
            zmin=0,
            zmax=most,
            xgap=2,
            ygap=2,
            colorscale=_LOSS_SCALE,
            colorbar={"title": "loss", "thickness": 10, "outlinewidth": 0},
            hoverinfo="skip",
        )
    )
    # Streamlit reports no clicks on a heatmap, so each cell carries a point that takes them.
    cells = seams[["source", "target", "rows", "loss"]]
    font = {"color": ["white" if loss > most / 2 else "#10243b" for loss in cells["loss"]], "size": 12}
    figure.add_scatter(
        x=list(cells["target"]),
        y=list(cells["source"]),
        text=list(cells["rows"]),
        customdata=cells.to_numpy().tolist(),
        mode="markers+text",
        marker={"symbol": "square", "size": 18, "color": "rgba(0,0,0,0)"},
        textfont=font,
        unselected={"textfont": {"color": "#10243b"}},
        hovertemplate="%{y} → %{x}<br>%{customdata[2]} rows, loss %{customdata[3]:.2f}<extra></extra>",
    )
    if selected and selected[0] in sources and selected[1] in targets:
        y, x = sources.index(selected[0]), targets.index(selected[1])
        figure.add_shape(
            x0=x - 0.5, x1=x + 0.5, y0=y - 0.5, y1=y + 0.5, line={"color": COLOURS[1], "width": 3}
        )
    axis = {
        "type": "category",
        "showgrid": False,
        "fixedrange": True,
        "dtick": 1,
        "automargin": True,
        "tickfont": {"size": 11},
    }
    return figure.update_layout(
        xaxis=axis
        | {
            "title": "pulled to",
            "tickangle": -40 if len(targets) > 3 else 0,
            "range": [-0.5, len(targets) - 0.5],
        },
        yaxis=axis | {"title": "labelled", "range": [len(sources) - 0.5, -0.5]},
        height=max(260, 140 + 16 * len(sources)),
        margin=_MARGIN,
        hoverdistance=40,
        showlegend=False,
    )


def loss_curves(checkpoint: Checkpoint) -> go.Figure:
    """The training loss by step, and the val loss after each epoch."""
    figure = go.Figure()
    for name, points, key, mode in (
        ("train", checkpoint.steps, "loss", "lines"),
        ("val", checkpoint.epochs, "val_loss", "lines+markers"),
    ):
        figure.add_scatter(
            x=[each["step"] for each in points], y=[each[key] for each in points], name=name, mode=mode
        )
    return _line_layout(figure, "step", "loss").update_yaxes(rangemode="tozero")


def metric_curves(metrics: pd.DataFrame, metric: str) -> go.Figure:
    """One metric of `epoch_metrics` by epoch, a line for each head."""
    figure = go.Figure()
    for head, lines in metrics[metrics["metric"] == metric].groupby("head", sort=False):
        figure.add_scatter(x=list(lines["epoch"]), y=list(lines["value"]), name=head, mode="lines+markers")
    return _line_layout(figure, "epoch", metric).update_xaxes(
        tickformat="d", dtick=max(1, metrics["epoch"].max() // 8)
    )


def _line_layout(figure: go.Figure, x: str, y: str) -> go.Figure:
    legend = {"orientation": "h", "y": 1.12}
    return figure.update_layout(
        xaxis_title=x,
        yaxis_title=y,
        colorway=COLOURS,
        height=300,
        margin=_MARGIN,
        legend=legend,
        showlegend=True,
    )
