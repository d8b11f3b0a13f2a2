"""Results as HTML in a notebook: the summary, the plain fields, and the first lines of each table."""

import dataclasses
import html
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from pydantic import BaseModel

_LINES, _CHARS = 8, 160
_LEFT = 'style="text-align:left;vertical-align:top;white-space:pre-wrap"'


def display_as_html(calls: Iterable[Any]) -> None:
    """If this is an IPython session, have it show what these calls return with `to_html`."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return
    for call in calls:
        kind = getattr(call, "__annotations__", {}).get("return")
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            shell.display_formatter.formatters["text/html"].for_type(kind, to_html)


def to_html(result: Any) -> str:
    """Every text is escaped, and kept from MathJax: it may come from a row."""
    fields = _fields(result)
    summary = getattr(result, "summary", "")
    plain, tables = [], []
    for name, value in fields.items():
        if (frame := _as_frame(value)) is not None:
            tables.append(_table(name, frame))
        elif name != "summary" and (text := _text(value)):
            plain.append(f"<tr><th {_LEFT}>{name}</th><td {_LEFT}>{_cell(text)}</td></tr>")
    heading = f"<p><b>{type(result).__name__}</b> {html.escape(summary)}</p>"
    body = f"{heading}<table>{''.join(plain)}</table>{''.join(tables)}"
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _fields(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    return dict(value) if isinstance(value, BaseModel | Mapping) else {}


def _as_frame(value: Any) -> pd.DataFrame | None:
    """A table, a list of records, or records by name."""
    if isinstance(value, pd.DataFrame):
        return value
    if isinstance(value, list | tuple) and value and all(map(_fields, value)):
        return pd.DataFrame(map(_fields, value), dtype=object)
    if isinstance(value, Mapping) and value and all(map(_fields, value.values())):
        return pd.DataFrame([{"": name, **_fields(each)} for name, each in value.items()], dtype=object)
    return None


def _table(name: str, frame: pd.DataFrame) -> str:
    if frame.empty:
        return ""
    header = "".join(f"<th {_LEFT}>{_cell(str(column))}</th>" for column in frame.columns)
    lines = "".join(
        f"<tr>{''.join(f'<td {_LEFT}>{_cell(_text(value))}</td>' for value in line)}</tr>"
        for line in frame.head(_LINES).itertuples(index=False, name=None)
    )
    count = f"first {_LINES} of {len(frame):,}" if len(frame) > _LINES else f"{len(frame)}"
    title = f"<summary><code>.{name}</code> ({count})</summary>"
    return f"<details open>{title}<table><tr>{header}</tr>{lines}</table></details>"


def _text(value: Any) -> str:
    if value is None or value is pd.NA or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, str) and len(value) == 64 and value.isalnum():
        return value[:12]  # A row's id, of which any unique prefix will do.
    if isinstance(value, pd.DataFrame):
        return f"{len(value):,} lines"
    if fields := _fields(value):
        return ", ".join(f"{name}: {text}" for name, each in fields.items() if (text := _text(each)))
    if type(value) in (list, tuple, dict):
        return ", ".join(map(_text, list(value)[:_CHARS]))
    return str(value)


def _cell(text: str) -> str:
    return html.escape(text if len(text) <= _CHARS else f"{text[: _CHARS - 1]}…")
