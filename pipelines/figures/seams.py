"""Figures of seams: in one audit, between two checkpoints, and across many."""

import pandas as pd
import plotly.graph_objects as go

from pipelines.audit.seams import SEAM
from pipelines.figures.style import BLUE, COLOURS, MARGIN, ORANGE, chart_text, finished, series

# One hue that fades into the background, and on which both black and white text can be read.
_LOSS_SCALE = ((0, "rgba(48,134,204,0.14)"), (1, "rgba(48,134,204,1)"))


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
    figure.add_scatter(
        x=list(cells["target"]),
        y=list(cells["source"]),
        text=list(cells["rows"]),
        customdata=cells.to_numpy().tolist(),
        mode="markers+text",
        marker={"symbol": "square", "size": 18, "color": "rgba(0,0,0,0)"},
        textfont={"size": 12},
        hovertemplate="%{y} → %{x}<br>%{customdata[2]} rows, loss %{customdata[3]:.2f}<extra></extra>",
    )
    if selected and selected[0] in sources and selected[1] in targets:
        y, x = sources.index(selected[0]), targets.index(selected[1])
        figure.add_shape(x0=x - 0.5, x1=x + 0.5, y0=y - 0.5, y1=y + 0.5, line={"color": ORANGE, "width": 3})
    axis = {
        "type": "category",
        "showgrid": False,
        "fixedrange": True,
        "dtick": 1,
        "automargin": True,
        "tickfont": {"size": 12},
    }
    return figure.update_layout(
        xaxis=axis
        | {
            "title": "pulled to",
            "tickangle": -40 if len(targets) > 3 else 0,
            "range": [-0.5, len(targets) - 0.5],
        },
        yaxis=axis | {"title": "labelled", "range": [len(sources) - 0.5, -0.5]},
        height=max(260, 150 + 17 * len(sources)),
        margin=MARGIN,
        hoverdistance=40,
        showlegend=False,
    )


def seam_changes(seams: pd.DataFrame, *, top: int = 12) -> go.Figure:
    """The `seams` of a comparison that changed most: rows fixed to the left, rows broken to the right."""
    changed = seams.assign(changed=seams["fixed"] + seams["broken"])
    shown = changed[changed["changed"] > 0].nlargest(top, "changed")
    names, figure = _names(shown), go.Figure()
    for column, sign, colour in (("fixed", -1, BLUE), ("broken", 1, ORANGE)):
        figure.add_bar(
            name=column,
            y=names,
            x=list(sign * shown[column]),
            text=[str(rows or "") for rows in shown[column]],
            textposition="outside",
            cliponaxis=False,
            orientation="h",
            marker_color=colour,
            hovertemplate=f"%{{y}}<br>%{{text}} rows {column}<extra></extra>",
        )
    reach = 1.15 * max([1, *shown["fixed"], *shown["broken"]])
    finished(figure, height=50 + 24 * max(3, len(shown)), barmode="relative")
    return figure.update_xaxes(showticklabels=False, range=[-reach, reach]).update_yaxes(autorange="reversed")


def seam_curves(seams: pd.DataFrame, *, top: int = len(COLOURS) - 1) -> go.Figure:
    """The `seams` of a `seam_trend`: loss by checkpoint, for those that cost the most at their worst."""
    worst = seams.groupby(SEAM, as_index=False)["loss"].max().nlargest(top, "loss")
    figure = go.Figure()
    for number, (name, seam) in enumerate(zip(_names(worst), worst[SEAM].to_numpy(), strict=True)):
        points = seams[(seams[SEAM] == seam).all(axis="columns")]
        figure.add_scatter(
            name=name,
            x=list(points["checkpoint"]),
            y=list(points["loss"]),
            customdata=list(points["rows"]),
            hovertemplate="%{x}: loss %{y:.2f}, %{customdata} rows",
            **series(number),
        )
    finished(figure, y="loss", height=320, legend={"orientation": "v", "x": 1.02, "yanchor": "top"})
    return figure.update_xaxes(type="category").update_yaxes(rangemode="tozero")


def _names(seams: pd.DataFrame) -> list[str]:
    """A label names its head only where two heads have the same seam."""
    twice = seams.duplicated(["source", "target"], keep=False)
    return [
        chart_text(f"{source} → {target}" + f" ({head})" * shared)
        for (head, source, target), shared in zip(seams[SEAM].to_numpy(), twice, strict=True)
    ]
