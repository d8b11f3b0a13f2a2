"""JSON Lines, and JSON documents read one array element at a time."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import IO, Any, Self

from ledger.errors import SeamsError
from ledger.importing.containers.text import bad_bytes_cause, has_bad_bytes, lines
from ledger.importing.records import (
    MAX_DEPTH,
    MAX_RECORD_CHARS,
    TOO_DEEP,
    TOO_LONG,
    BadRow,
    Record,
    Rejected,
    Source,
    plain_name,
)
from ledger.importing.rowmaking import mend_surrogates

# Keys under which a document keeps its list of records.
_WRAPPERS = {"results", "samples", "data", "rows", "records", "items", "examples"}
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_OBJECTS = re.compile(r"\[\s*\{")
_ONE_CHAT = re.compile(r'\[\s*\{\s*"role":\s*"(?:system|developer|user)",\s*"content"')
_SPACE = re.compile(r"[\s\ufeff\x1a]*")


class WrittenFloat(float):
    """A number that remembers its spelling, so that an answer of 1.50 does not become 1.5."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = str(text)
        return number


def _number(text: str) -> float | str:
    number = WrittenFloat(text)
    return number if math.isfinite(number) else text


_DECODER = json.JSONDecoder(parse_float=_number, parse_constant=lambda name: None, strict=False)


def is_json_lines(head: str, ending: str) -> bool:
    first = [line.rstrip() for line in head.split("\n", 50)[:50] if line.strip() and line[0] not in "#/"][:5]
    if not first or first[0].strip() in ("{", "["):
        return False
    if first[0].lstrip().startswith("["):
        return len(first) > 1 and first[0].endswith("]") and first[1].startswith("[")
    if ending in (".jsonl", ".ndjson"):
        return True
    return len(first) > 1 and any(line.startswith("{") and line.endswith("}") for line in first)


def read_json_lines(source: Source, file: IO[str]) -> Iterator[Record | Rejected]:
    for number, line in enumerate(lines(source, file), 1):
        text = line.strip(" \t\r\n\ufeff\x1a\x1e")
        if not text or text.startswith(("#", "//")):
            continue
        try:
            values, at = [], 0
            while at < len(text):  # Files joined without a final newline share a line.
                value, at = _DECODER.raw_decode(text, at)
                values.append(value)
                if at < len(text):
                    at = len(text) - len(text[at:].lstrip(", \t\r\ufeff"))
        except json.JSONDecodeError as error:
            yield source.reject(number, f"not valid JSON: {_cause(error)} at column {error.colno}", text)
        except RecursionError:
            yield source.reject(number, TOO_DEEP, text)
        except ValueError:
            yield source.reject(number, "it has a number with too many digits", text)
        else:
            for value in values:
                yield _record(source, number, value, text)


def read_json_document(source: Source, file: IO[str]) -> Iterator[Record | Rejected]:
    """The elements of an array, of an object's list of records, or several objects in a row."""
    cursor = _Cursor(source, file)
    while opening := cursor.peek():
        if opening == "[":
            yield from _array(cursor)
        elif opening == "{":
            yield from _members(cursor)
        elif opening in "#/":
            cursor.skip_line()
        else:
            raise cursor.broken("expected [ or {")


def _array(cursor: "_Cursor") -> Iterator[Record | Rejected]:
    """An array is a list of records, unless it is one conversation."""
    if cursor.next_matches(_ONE_CHAT):
        line = cursor.line
        yield _record(cursor.source, line, *cursor.value())
    else:
        yield from _elements(cursor)


def _elements(cursor: "_Cursor") -> Iterator[Record | Rejected]:
    for _ in cursor.items("[", "]"):
        line = cursor.line
        yield _record(cursor.source, line, *cursor.value())


def _members(cursor: "_Cursor") -> Iterator[Record | Rejected]:
    line, wrapper = cursor.line, False
    members: dict[str, Any] = {}
    texts = []
    for _ in cursor.items("{", "}"):
        key = str(cursor.value()[0])
        cursor.take(":")
        is_a_row = any(plain_name(name) in ("prompt", "messages") for name in members)
        if key.lower() in _WRAPPERS and not is_a_row and cursor.next_matches(_OBJECTS):
            wrapper = True
            yield from _elements(cursor)
        else:
            members[key], text = cursor.value()
            texts.append(text)
    if not wrapper:
        whole = _record(cursor.source, line, members, ", ".join(texts))
        rows = table_rows(whole.data) if isinstance(whole, Record) else None
        yield from [whole] if rows is None else (Record(number, row) for number, row in enumerate(rows, 1))


def table_rows(data: Mapping[Any, Any]) -> list[dict[str, Any]] | None:
    """The rows of an object that is a whole table, as pandas and `Dataset.to_dict` write it."""
    values = list(data.values())
    if isinstance(data.get("columns"), list) and isinstance(data.get("data"), list):
        names = list(map(str, data["columns"]))
        return [dict(zip(names, row, strict=False)) for row in data["data"] if isinstance(row, list)]
    if not values:
        return None
    if all(isinstance(value, dict) and value for value in values):
        if all(str(key).isdigit() for key in values[0]):
            return [{name: column.get(key) for name, column in data.items()} for key in values[0]]
        return values if all(str(key).isdigit() for key in data) else None
    if all(isinstance(value, list) and value and len(value) == len(values[0]) for value in values):
        if any(isinstance(value[0], str) for value in values):
            return [dict(zip(data, row, strict=True)) for row in zip(*values, strict=True)]
        if len(values) == 1 and isinstance(first := values[0][0], dict) and not {"role", "from"} & set(first):
            return [row for row in values[0] if isinstance(row, dict)]
    return None


def _record(source: Source, line: int, value: Any, text: str) -> Record | Rejected:
    if isinstance(value, list) and value and isinstance(value[0], dict) and "role" in value[0]:
        value = {"messages": value}
    if not isinstance(value, dict):
        return source.reject(line, "not a JSON object", text)
    if has_bad_bytes(text):
        return source.reject(line, bad_bytes_cause(source), text)
    if text.count("{") + text.count("[") > MAX_DEPTH or ("\\u" in text and _SURROGATE.search(text)):
        try:
            mended = _mended(value, MAX_DEPTH)
        except BadRow as error:
            return source.reject(line, str(error), text)
        if mended != value:
            source.note("half of a character (a lone surrogate) was replaced by U+FFFD", 1)
        value = mended
    return Record(line, value)


def _mended(value: Any, levels: int) -> Any:
    if isinstance(value, str):
        return mend_surrogates(value) if has_bad_bytes(value) else value
    if not isinstance(value, dict | list):
        return value
    if levels == 0:
        raise BadRow(TOO_DEEP)
    if isinstance(value, list):
        return [_mended(item, levels - 1) for item in value]
    return {_mended(key, 0): _mended(item, levels - 1) for key, item in value.items()}


def _cause(error: json.JSONDecodeError) -> str:
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")


class _Cursor:
    """A place in a JSON text of which only a window is in memory."""

    def __init__(self, source: Source, file: IO[str]) -> None:
        self.source, self.file = source, file
        self.text, self.at, self.line = "", 0, 1

    def _read_more(self) -> bool:
        more = self.file.read(max(2**20, len(self.text) - self.at))
        self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)

    def _move(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to

    def broken(self, cause: str, lines_on: int = 0) -> SeamsError:
        return SeamsError(f"{self.source.name}, line {self.line + lines_on}: not valid JSON: {cause}.")

    def peek(self) -> str:
        """The next character that is not a space; "" at the end."""
        while True:
            space = _SPACE.match(self.text, self.at)
            self._move(space.end() if space else self.at)
            if self.at < len(self.text) or not self._read_more():
                return self.text[self.at : self.at + 1]

    def skip_line(self) -> None:
        while (end := self.text.find("\n", self.at)) < 0:
            self.at = len(self.text)
            if not self._read_more():
                return
        self._move(end)

    def take(self, expected: str) -> None:
        if (found := self.peek()) != expected:
            raise self.broken(f"expected '{expected}'" if found else "the file is cut off")
        self.at += 1

    def next_matches(self, opening: re.Pattern[str]) -> bool:
        if self.peek() and len(self.text) - self.at < 200:
            self._read_more()
        return bool(opening.match(self.text, self.at))

    def items(self, opening: str, closing: str) -> Iterator[None]:
        """Stop before each item between the brackets; the caller reads it."""
        self.take(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self.take(",")
        self.take(closing)

    def value(self) -> tuple[Any, str]:
        """The next value and its text."""
        self.peek()
        more = True
        while True:
            try:
                value, end = _DECODER.raw_decode(self.text, self.at)
                # A number at the window's edge may go on beyond it.
                if not more or end + 32 < len(self.text):
                    text = self.text[self.at : end]
                    self._move(end)
                    return value, text
            except json.JSONDecodeError as error:
                at_edge = error.msg.startswith("Unterminated") or error.pos + 32 > len(self.text)
                if not (more and at_edge):
                    raise self.broken(_cause(error), self.text.count("\n", self.at, error.pos)) from None
            except RecursionError:
                raise SeamsError(f"{self.source.name}, line {self.line}: {TOO_DEEP}.") from None
            except ValueError:
                raise self.broken("a number has too many digits") from None
            if len(self.text) - self.at > MAX_RECORD_CHARS:
                raise SeamsError(f"{self.source.name}, line {self.line}: {TOO_LONG}.")
            more = self._read_more()
