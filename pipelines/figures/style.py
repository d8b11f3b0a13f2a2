"""What the figures share: colours, layout, and text that Plotly must not interpret."""

import html
from typing import Any

import plotly.graph_objects as go

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999")
BLUE, ORANGE, GREEN, *_, GREY = COLOURS
MARGIN = {"l": 0, "r": 8, "t": 8, "b": 0}
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "triangle-down", "cross")


def chart_text(text: object) -> str:
    """Untrusted text for a label or a hover. Plotly reads some HTML, and LaTeX between dollar signs."""
    return html.escape(str(text), quote=False).replace("$", "&#36;")


def series(number: int) -> dict[str, Any]:
    """The look of a figure's nth line. Its marker tells it apart where colour does not."""
    colour = COLOURS[number % len(COLOURS)]
    return {
        "mode": "lines+markers",
        "line": {"color": colour},
        "marker": {"color": colour, "symbol": _SYMBOLS[number % len(_SYMBOLS)], "size": 8},
    }


def finished(figure: go.Figure, *, x: str = "", y: str = "", height: int = 300, **layout: Any) -> go.Figure:
    axis = {"automargin": True, "fixedrange": True, "tickfont": {"size": 12}}
    return figure.update_layout(
        xaxis=axis | {"title": x},
        yaxis=axis | {"title": y},
        colorway=COLOURS,
        height=height,
        margin=MARGIN,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom", "x": 0, "traceorder": "normal"},
        showlegend=True,
        hoverlabel={"namelength": -1},
    ).update_layout(**layout)
