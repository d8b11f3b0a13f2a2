"""Delimited text and Excel workbooks. Every cell stays the text that was written."""

import csv
import datetime
import itertools
import re
import warnings
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from ledger.errors import SeamsError
from ledger.importing.containers.text import bad_bytes_cause, has_bad_bytes, lines
from ledger.importing.records import MAX_RECORD_CHARS, TOO_LONG, Record, Rejected, Source, plain_name

_HEADER_WITHIN = 100  # Lines.
_DELIMITERS = ",\t;|"


def read_delimited(source: Source, file: IO[str], ending: str) -> Iterator[Record | Rejected]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    rest = lines(source, file)
    head = list(itertools.islice(rest, _HEADER_WITHIN))
    delimiters = "\t" + _DELIMITERS if ending in (".tsv", ".tab") else _DELIMITERS
    grids = {each: [_cells(line[:20_000], each) for line in head] for each in delimiters}
    delimiter = max(grids, key=lambda each: _find_header(source, grids[each]))
    source.container = "tsv" if delimiter == "\t" else "csv"
    at = -_find_header(source, grids[delimiter])[-1]
    header = _Header(source, grids[delimiter][at])
    # Spaces are part of a cell, unless even the header has one after each comma.
    spaced = head[at].count(delimiter + " ") >= max(1, len(header.names) - 1)

    feed = _Feed(itertools.chain(head[at + 1 :], rest))
    reader = csv.reader(feed, delimiter=delimiter, strict=True, skipinitialspace=spaced)
    line = at + 2
    while True:
        feed.taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            first, *later = feed.taken
            # An open quote swallows the rows below it. They are read again if they look like rows.
            if later and len(_cells(later[0], delimiter)) == len(header.names) > 1:
                feed.give_back(later)
            cells = first.rstrip("\r\n").split(delimiter)
            if delimiter != "\t" or len(feed.taken) > 1 or len(cells) != len(header.names):
                cause = TOO_LONG if "limit" in str(error) else "a quote is not closed, or not doubled"
                if len(feed.taken) > 1:
                    cause += f" (through line {line + len(feed.taken) - 1})"
                yield source.reject(line, cause, "".join(feed.taken))
                line += len(feed.taken)
                continue
        text = "".join(feed.taken)
        if has_bad_bytes(text):
            yield source.reject(line, bad_bytes_cause(source), text)
        elif record := header.record(line, cells, text):
            yield record
        line += len(feed.taken)


def read_workbook(source: Source, path: Path) -> Iterator[Record | Rejected]:
    """Every sheet whose header has a known column, or else the first that is not blank."""
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About styles and extensions, which are not read.
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = []
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some writers state a wrong size, which would hide rows.
            rows = ([_cell_text(cell) for cell in row] for row in sheet.iter_rows())
            head = list(itertools.islice(rows, _HEADER_WITHIN))
            if any(map(any, head)):
                sheets.append((sheet.title, head, rows, _find_header(source, head)))
        best = max((found[0] for *_, found in sheets), default=0)
        chosen = [each for each in sheets if each[3][0] >= min(best, 2)] if best else sheets[:1]
        if len(sheets) > 1:
            source.note(f"read {len(chosen)} of {len(sheets)} sheets: {', '.join(c[0] for c in chosen)}")
        for _, head, rows, found in chosen:
            at = -found[-1]
            header = _Header(source, head[at])
            for line, cells in enumerate(itertools.chain(head[at + 1 :], rows), at + 2):
                cells += [""] * (len(header.names) - len(cells))
                if record := header.record(line, cells, "\t".join(cells)):
                    yield record


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return re.sub(r"_x(00[01][0-9A-F])_", lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, int | float) and (shown := re.fullmatch(r"(0+)(?:\.(0+))?", cell.number_format)):
        whole, decimals = len(shown[1]), len(shown[2] or "")
        if round(value, decimals) == value:
            return f"{value:0{whole + decimals + bool(decimals)}.{decimals}f}"
    return str(value)


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])


def _find_header(source: Source, grid: Sequence[Sequence[str]]) -> tuple[int, bool, int, int]:
    """The rank of the row most like a header; its last part is the row's index, negated.

    A header has the most known names. Where no row has any, it is the first row of the usual width.
    """
    widths = [sum(1 for cell in row if cell.strip()) for row in grid]
    usual = Counter(width for width in widths if width > 1).most_common(1)
    ranks = []
    for index, row in enumerate(grid):
        if widths[index]:
            known = len({plain_name(cell) for cell in row if len(cell) < 100} & source.header_words)
            width = 0 if known or not usual else min(widths[index], usual[0][0])
            ranks.append((known, not row[0].startswith("#"), width, -index))
            if known > 1 and ranks[-1][1]:
                break
    return max(ranks, default=(0, False, 0, 0))


class _Header:
    def __init__(self, source: Source, cells: Iterable[str]) -> None:
        self.source = source
        self.cells = list(cells)
        self.names: list[str] = []
        for number, cell in enumerate(self.cells, 1):
            name = cell.strip().lstrip("\ufeff") or f"column_{number}"
            if has_bad_bytes(name):
                raise SeamsError(f"{source.name}: the header cannot be read, as {bad_bytes_cause(source)}.")
            if plain_name(name) in map(plain_name, self.names):
                if plain_name(name) in source.header_words:
                    raise SeamsError(f"{source.name} has two columns named '{name}'. Rename one of them.")
                name = f"{name}_{number}"
            self.names.append(name)

    def record(self, line: int, cells: list[str], text: str) -> Record | Rejected | None:
        """None for a blank row, a comment, or the header again."""
        if not "".join(cells).strip(" \t\r\n\xa0\x1a") or cells == self.cells:
            return None
        width = len(self.names)
        if len(cells) != width:
            if len(cells) == 1 and text.startswith("#"):
                return None
            missing = self.cells[len(cells) :]
            # Some writers leave out the blank cells at a row's end, but one cell alone is stray text.
            if "".join(cells[width:]).strip() or (len(cells) == 1 and any(missing)):
                cause = f"it has {len(cells)} cell{'s' * (len(cells) > 1)} where the header has {width}"
                return self.source.reject(line, cause, text)
            if any(missing):
                self.source.note("cells missing at the row's end were read as blank", 1)
            cells = cells[:width] + [""] * len(missing)
        return Record(line, dict(zip(self.names, cells, strict=True)))


class _Feed:
    """Lines for `csv.reader`, remembering those of the current record."""

    def __init__(self, source: Iterator[str]) -> None:
        self.source = source
        self.taken: list[str] = []
        self.again: deque[str] = deque()

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        line = self.again.popleft() if self.again else next(self.source)
        self.taken.append(line)
        return line

    def give_back(self, later: list[str]) -> None:
        self.again.extendleft(reversed(later))
        del self.taken[-len(later) :]
