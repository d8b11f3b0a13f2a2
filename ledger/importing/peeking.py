"""A look at the columns of files that may not be readable as rows yet, for choosing a mapping."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ledger.importing.fields import getter
from ledger.importing.labels import LabelReader, plain_value
from ledger.importing.planning import first_records, header_words
from ledger.importing.records import BadRow
from ledger.importing.sources import Inputs, open_sources
from ledger.schema import Schema

_FILES = 8


@dataclass(frozen=True)
class Peek:
    """The first records of the first files."""

    schema: Schema
    records: list[dict[str, Any]]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(str(name) for record in self.records for name in record))

    def foreign_values(self, head: str, column: str) -> list[str]:
        """The values in a column that are not labels of `head`, the commonest first."""
        reader, found = LabelReader(self.schema), Counter[str]()
        for record in self.records:
            value = get(record) if (get := getter(column, record)) else None
            items: Iterable[Any] = value if isinstance(value, list) else [value]
            for item in (item for item in items if not isinstance(item, dict | list | bytes)):
                try:
                    reader.read(head, item)
                except BadRow:
                    found[plain_value(item)] += 1
        return [value for value, _ in found.most_common()]


def peek(schema: Schema, paths: Inputs) -> Peek:
    records = []
    with open_sources(paths) as sources:
        for source in sources[:_FILES]:
            source.header_words = header_words(schema, {})
            records += first_records(source)
    return Peek(schema, records)
