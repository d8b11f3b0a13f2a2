"""What passes between the steps of an import, and the limits on it."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

MAX_RECORD_CHARS = 64 * 2**20  # A record may hold logs and images beside its texts.
MAX_ROW_CHARS = 8 * 2**20  # Context, prompt, response and thought together: about two million tokens.
MAX_DEPTH = 100
EXCERPT_CHARS = 2000

TOO_LONG = f"the record is longer than the limit of {MAX_RECORD_CHARS:,} characters"
TOO_DEEP = f"the record is nested deeper than the limit of {MAX_DEPTH} levels"


class Record(NamedTuple):
    """One line, table row or array element."""

    line: int
    data: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Rejected:
    """A record that gave no row."""

    source: str
    line: int  # Where the record starts in a text file; otherwise its position, from 1.
    cause: str
    text: str = ""  # Its opening.


class BadRow(Exception):
    """One record cannot be used. The message is the cause."""


@dataclass
class Source:
    """One file, or one split of a data set, and what reading it has shown so far."""

    name: str
    path: Path | None = None
    rows: Any = None  # An iterable of dicts, where there is no file.
    split: str | None = None
    named: bool = True  # False if it was only found in a folder.
    encoding: str | None = None
    header_words: frozenset[str] = frozenset()  # Column names that tell a header from a title.
    container: str = ""
    notes: Counter[str] = field(default_factory=Counter)  # With the number of rows, or 0 for the whole.

    @property
    def cells_are_text(self) -> bool:
        """Whether the container has no way to tell a null from an empty string."""
        return self.container in ("csv", "tsv", "xlsx")

    def note(self, text: str, rows: int = 0) -> None:
        self.notes[text] += rows

    def reject(self, line: int, cause: str, text: str = "") -> Rejected:
        return Rejected(self.name, line, cause, text[:EXCERPT_CHARS].encode(errors="replace").decode())


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A column's name without differences of letter case and spacing."""
    name = unicodedata.normalize("NFKC", name)
    return "_".join(name.replace("\ufeff", "").replace("\u200b", "").replace("-", " ").casefold().split())
