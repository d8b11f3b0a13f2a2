"""A document as a list of blocks, and its HTML and Markdown. All text in it is shown as typed."""

import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; } th, td { border-bottom: 1px solid #8885; padding: 0.2rem 0.7rem;
text-align: left; vertical-align: top; } p { white-space: pre-wrap; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; background: #8881; padding: 0.6rem; }
"""


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Verbatim:
    text: str


Table = Sequence[Mapping[Any, Any]]
Block = Heading | Verbatim | str | Table


def as_html(title: str, blocks: Sequence[Block]) -> str:
    def shown(block: Block) -> str:
        if isinstance(block, Heading):
            return _tag(f"h{block.level}", block.text)
        if isinstance(block, Verbatim):
            return _tag("pre", block.text)
        if isinstance(block, str):
            return _tag("p", block)
        head, *lines = _cells(block)
        rows = [
            "".join(_tag("th", x) for x in head),
            *("".join(_tag("td", x) for x in line) for line in lines),
        ]
        return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"

    top = f'<!doctype html>\n<meta charset="utf-8">{_tag("title", title)}<style>{_STYLE}</style>'
    return "\n".join([top, *map(shown, filter(None, [Heading(title, 1), *blocks]))]) + "\n"


def as_markdown(title: str, blocks: Sequence[Block]) -> str:
    def shown(block: Block) -> str:
        if isinstance(block, Heading):
            return f"{'#' * block.level} {_escaped(block.text)}"
        if isinstance(block, Verbatim):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
            return f"{fence}\n{block.text}\n{fence}"
        if isinstance(block, str):
            return _escaped(block)
        head, *lines = ([_escaped(cell) for cell in line] for line in _cells(block))
        return "\n".join(f"| {' | '.join(line)} |" for line in [head, ["---"] * len(head), *lines])

    return "\n\n".join(map(shown, filter(None, [Heading(title, 1), *blocks]))) + "\n"


def _tag(name: str, text: str) -> str:
    return f"<{name}>{html.escape(text)}</{name}>"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|#&~]|(?<!\w)_)", r"\\\1", " ".join(text.split()))


def _cells(table: Table) -> list[list[str]]:
    def cell(value: Any) -> str:
        if isinstance(value, float):
            return "" if value != value else f"{value:.2f}"
        if isinstance(value, list):
            return ", ".join(map(cell, value))
        return "" if value is None else str(value)

    return [
        [str(name).replace("_", " ") for name in table[0]],
        *([cell(x) for x in line.values()] for line in table),
    ]
