"""Where a workspace's rows came from, for model and data cards."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from ledger.importing.presets import all_presets
from ledger.store.connection import json_list, reading
from ledger.workspace import Workspace


@dataclass(frozen=True)
class DataSource:
    name: str  # A preset's name, or the pool of rows that came with no preset.
    title: str
    credit: str | None  # None for your own data.
    licence: str | None
    url: str | None
    labelled_by: str | None  # "people" or "model".
    rows: int


def data_sources(workspace: Workspace, row_ids: Iterable[str] | None = None) -> list[DataSource]:
    """The public sets behind these rows, or all rows, and then the pools of the rest; largest first."""
    chosen = [] if row_ids is None else [json.dumps(list(row_ids))]
    with reading(workspace.database) as db:
        lines = db.execute(
            f"""WITH seen AS (
                    SELECT row_id, pool, meta ->> 'preset' AS preset FROM sightings
                    {f"WHERE row_id IN {json_list()}" if chosen else ""}
                )
                SELECT preset IS NOT NULL AS public, coalesce(preset, pool) AS name,
                       count(DISTINCT row_id) AS n
                FROM seen
                WHERE public OR row_id NOT IN (SELECT row_id FROM seen WHERE preset IS NOT NULL)
                GROUP BY ALL ORDER BY public DESC, n DESC, name""",
            chosen,
        ).fetchall()
    return [
        DataSource(name, known.title, known.credit, known.licence, known.url or None, known.labelled_by, rows)
        if public and (known := all_presets().get(name))
        else DataSource(name, name, None, None, None, None, rows)
        for public, name, rows in lines
    ]
