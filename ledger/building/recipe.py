"""What a build is made from, and how the SQL scripts beside this file are told of it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ledger.building.settings import BuildSettings
from ledger.curation.state import newest_event, state_at
from ledger.schema import Schema
from ledger.store.connection import Connection, json_table

_SCRIPTS = Path(__file__).with_name("sql")
_RECIPE = json_table(
    sighting="BIGINT",
    reads_response="BOOLEAN",
    ruled_heads="VARCHAR[]",
    probe_rows="VARCHAR[]",
    probe_groups="VARCHAR[]",
    capped_labels="VARCHAR[]",
    own_caps="BIGINT[]",
    val_share="DOUBLE",
    test_share="DOUBLE",
    seed="VARCHAR",
    duplicate_similarity="DOUBLE",
    cap_ratio="DOUBLE",
    cap_floor="BIGINT",
)


@dataclass(frozen=True)
class Recipe:
    """With the ledger's append-only tables, this fixes every row of a build."""

    event: int
    sighting: int  # The newest sighting that counts towards a row's pools.
    settings: BuildSettings
    schema: Schema
    probe_rows: tuple[str, ...]
    probe_groups: tuple[str, ...]

    def state(self, db: Connection) -> str:
        """The name of a relation with the columns of `row_state`, at the recipe's event."""
        return "row_state" if self.event == newest_event(db) else state_at(db, self.event)

    def bind(self, db: Connection, **overrides: Any) -> None:
        """Make the view `state` and the one-line table `recipe`, which the scripts read."""
        capped = self.settings.capped_labels(self.schema)
        heads = self.schema.heads
        values = {
            "sighting": self.sighting,
            "reads_response": self.schema.reads_response,
            "ruled_heads": [name for name in heads if any(x.rule for x in heads[name].labels.values())],
            "probe_rows": list(self.probe_rows),
            "probe_groups": list(self.probe_groups),
            "capped_labels": list(capped),
            "own_caps": list(capped.values()),
            **self.settings.model_dump(),
        }
        db.execute(f"CREATE OR REPLACE TEMP VIEW state AS FROM {self.state(db)}")
        db.execute(
            f"CREATE OR REPLACE TEMP TABLE recipe AS FROM {_RECIPE}", [json.dumps([values | overrides])]
        )


def run_script(db: Connection, name: str) -> None:
    db.execute((_SCRIPTS / f"{name}.sql").read_text(encoding="utf-8"))
