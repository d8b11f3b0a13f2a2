"""Showing a figure or a table the same way on every page."""

from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from workbench.parts.text import visible

_ROW_HEIGHT = 28


def chart(figure: go.Figure) -> None:
    st.plotly_chart(figure, config={"displayModeBar": False}, height=figure.layout.height)


def table(frame: pd.DataFrame, *, rows: int = 12, **columns: Any) -> None:
    """A grid that scrolls beyond `rows`. It draws text as text. `columns` are Streamlit's column configs."""
    texts = frame.select_dtypes(["object", "string"]).columns
    st.dataframe(
        frame.assign(**{name: frame[name].map(_cell) for name in texts}),
        hide_index=True,
        row_height=_ROW_HEIGHT,
        height=38 + _ROW_HEIGHT * max(1, min(rows, len(frame))),
        column_config=columns,
        placeholder="",
    )


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    return visible(value) if isinstance(value, str) else value
