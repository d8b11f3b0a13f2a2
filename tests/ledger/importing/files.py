"""Writing small files and reading them back, for the import tests."""

import json

from ledger.importing import Rejected, read_sightings
from ledger.schema import load_schema

SCHEMA = load_schema()


def jsonl(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read(path, schema=SCHEMA, **options):
    return list(read_sightings(schema, path, **options))


def texts(items):
    """(prompt, response) of each row, and (line, cause) of each rejected record."""
    return [
        (item.line, item.cause) if isinstance(item, Rejected) else (item.row.prompt, item.row.response)
        for item in items
    ]


def yes(sighting):
    return sorted(key.partition("/")[2] for key, value in sighting.labels.items() if value)
