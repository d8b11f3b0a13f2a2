"""Adding the columns of a second file to each record, by a key."""

from typing import Any

from ledger.errors import SeamsError
from ledger.importing.containers import read_records
from ledger.importing.fields import Layout, dig, text_of
from ledger.importing.records import BadRow, Record, Source

PREFIX = "join"  # Paths reach the second file's record under this name, even where columns clash.


def key_of(data: dict[str, Any], path: str) -> str:
    value = data[path] if path in data else dig(data, *path.split("."))
    return "" if isinstance(value, dict | list) else (text_of(value, "key") or "").strip()


class Join:
    """The second file, held in memory. `on` is a column of both files, or `here=there`."""

    def __init__(self, other: Source, on: str) -> None:
        self.other = other
        self.here, _, there = on.partition("=")
        self.records: dict[str, dict[str, Any]] = {}
        self.repeated: set[str] = set()
        self.used: set[str] = set()
        self.unreadable = 0
        for record in read_records(other):
            if not isinstance(record, Record) or not (key := key_of(record.data, there or self.here)):
                self.unreadable += 1
                continue
            data = Layout(tuple(record.data), {}, {}).plain(record.data)
            if self.records.setdefault(key, data) != data:
                self.repeated.add(key)
        if not self.records:
            raise SeamsError(f"{other.name} has no column '{there or self.here}' to join on.")

    def has(self, data: dict[str, Any]) -> bool:
        key = key_of(data, self.here)
        return key in self.records and key not in self.repeated

    def widened(self, data: dict[str, Any], source: Source | None = None) -> dict[str, Any]:
        """The record with its partner's columns. Given the source, this counts as the partner's use."""
        key = key_of(data, self.here)
        if key not in self.records:
            raise BadRow(f"{self.here} '{key[:60]}' is not in {self.other.name}")
        if source:
            if key in self.used:
                source.note(f"its {self.here} occurs on an earlier line too", 1)
            self.used.add(key)
        if key in self.repeated:
            raise BadRow(f"{self.here} '{key[:60]}' names several different records in {self.other.name}")
        return {**self.records[key], **data, PREFIX: self.records[key]}

    def report(self, source: Source) -> None:
        if unused := [key for key in self.records if key not in self.used]:
            some = ", ".join(unused[:3]) + ", …" * (len(unused) > 3)
            source.note(f"no record here for {len(unused):,} of {self.other.name} ({self.here} {some})")
        if self.unreadable:
            source.note(f"{self.unreadable:,} of the records in {self.other.name} are broken or lack the key")
