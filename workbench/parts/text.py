"""Showing untrusted text exactly as it was typed."""

import html
import re
from collections.abc import Iterable

STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 4rem 2rem 3rem; }
[data-testid="stMainBlockContainer"] h1 { font-size: 1.7rem; padding: 0.2rem 0; }
[data-testid="stMainBlockContainer"] h3 { font-size: 1.2rem; padding: 0.4rem 0 0.2rem; }
[data-testid="stToastContainer"] { top: auto; bottom: 1rem; pointer-events: none; }
[data-testid="stToastContainer"] button { pointer-events: auto; }
.row-part { border-left: 3px solid #8888; padding: 0.1rem 0.7rem; margin-bottom: 0.5rem; }
.row-part > small { opacity: 0.7; text-transform: uppercase; letter-spacing: 0.05em; font-size: 0.72rem; }
.row-part > div { white-space: pre-wrap; overflow-wrap: anywhere; max-height: 17rem; overflow-y: auto; }
.row-prompt { border-color: #56b4e9; }
.row-thought { border-color: #cc79a7; border-left-style: dashed; font-style: italic; }
.row-response { border-color: #009e73; }
.chip { display: inline-block; padding: 0 0.45rem; margin: 0.1rem; border-radius: 0.3rem;
        background: #8882; font-size: 0.85rem; }
.chip-wrong { background: #e69f0044; }
</style>"""

# Control characters, and those that reorder or hide text.
_HIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escaped(text: str) -> str:
    """`text` for use inside HTML."""
    return html.escape(_HIDDEN.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def plain(text: str) -> str:
    """`text` for a Streamlit element that reads Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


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
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"
