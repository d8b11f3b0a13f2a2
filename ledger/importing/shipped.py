"""Labels that ship with the product for rows of public sets, by row id. A model made them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ledger.importing.labels import LabelReader, Labels
from ledger.importing.records import BadRow
from ledger.rows import Sighting
from ledger.schema import Schema, split_key

FOLDER = Path(__file__).with_name("shipped_labels")


class ShippedLabels:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.reader = LabelReader(schema)
        self.applied = 0
        self.entries: dict[str, dict[str, Any]] = {}
        for path in sorted(FOLDER.glob("*.jsonl")):
            with path.open(encoding="utf-8") as file:
                for entry in map(json.loads, filter(str.strip, file)):
                    self.entries.setdefault(entry["id"], {}).update(entry)

    def added_to(self, sightings: Iterable[Sighting]) -> Iterator[Sighting]:
        """Each sighting, followed by a second one where there are labels that its source lacks."""
        for sighting in sightings:
            entry = self.entries.get(sighting.row.id)
            if entry is None:
                yield sighting
                continue
            sighting = replace(sighting, split=sighting.split or entry.get("split"))
            yield sighting
            if labels := self._beside(dict(sighting.labels), entry):
                self.applied += 1
                yield replace(sighting, labels=labels, origin="model")

    def _beside(self, own: Labels, entry: dict[str, Any]) -> Labels:
        labels: Labels = {}
        disputed = set()
        for name, head in self.schema.heads.items():
            try:
                given = self.reader.read(name, entry.get(self.schema.key_of(name)))
            except BadRow:
                continue  # The workspace has renamed or dropped one of these labels.
            new = {key: value for key, value in given.items() if key not in own}
            differs = any(own.get(key, value) != value for key, value in given.items())
            if (differs and head.kind == "single") or self.reader.contradiction(own | labels | new):
                disputed.add(name)
            else:
                labels |= new
        # Families chosen under another stance than the source's do not describe this row.
        heads = self.schema.heads
        return {key: yes for key, yes in labels.items() if heads[split_key(key)[0]].parent not in disputed}
