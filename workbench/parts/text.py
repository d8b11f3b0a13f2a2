"""Showing untrusted text exactly as it was typed."""

import html
import re
from collections.abc import Iterable

# Control characters, and those that reorder or hide text.
_HIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

# Streamlit makes links, arrows, icons and emoji of these even when they are escaped.
_REWRITTEN = re.compile(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[<>-])(?=[-=>])|(?<=~)(?==)", re.IGNORECASE)
_BREAK = ":gray[]"  # Shows nothing, and ends the run of text in which those are looked for.


def visible(text: str) -> str:
    """`text` with the characters that do not show spelled out."""
    return _HIDDEN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def escaped(text: str) -> str:
    """`text` for use inside HTML."""
    return html.escape(visible(text))


def plain(text: str) -> str:
    """`text` for a Streamlit element that reads Markdown."""
    runs = _REWRITTEN.split(visible(text))
    return _BREAK.join(re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", run) for run in runs)


def shortened(text: str, length: int) -> str:
    """`text` on one line of at most `length` characters."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"


def row_part(name: str, text: str) -> str:
    """One of a row's texts as an HTML block."""
    body = escaped(text) or "<em>(empty)</em>"
    return f'<div class="row-part row-{name}"><small>{name}</small><div dir="auto">{body}</div></div>'


def chips(labels: Iterable[str], wrong: Iterable[str] = ()) -> str:
    """Labels as HTML, with those in `wrong` marked."""
    marked = set(wrong)
    return "".join(
        f'<span class="chip{" chip-wrong" * (each in marked)}">{escaped(each)}</span>' for each in labels
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds >= 48 * 3600:
        return f"{seconds / 86400:.0f} days"
    if seconds >= 120 * 60:
        return f"{seconds / 3600:.0f} h"
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
