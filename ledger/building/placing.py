"""Giving new rows their group, and new groups their split. Both are recorded and never revised."""

import pyarrow as pa

from ledger.building.groups import PROMPT_COLUMNS, Grouping, find_groups, groups_near
from ledger.building.recipe import Recipe, run_script
from ledger.building.wordings import Wording
from ledger.store.connection import Connection, reading, writing
from ledger.workspace import Workspace

_WORDINGS = pa.schema(
    zip(
        Wording._fields,
        (pa.string(), pa.string(), pa.string(), pa.float64(), pa.list_(pa.string()), pa.bool_()),
        strict=True,
    )
)


def place_rows(workspace: Workspace, recipe: Recipe, probes: list[tuple[str, str | None]]) -> None:
    """Place the rows that are promoted or in edge at the recipe's event, and the probes' prompts."""
    with reading(workspace.database) as db:
        state = recipe.state(db)
        unplaced = db.execute(
            f"""SELECT id, {PROMPT_COLUMNS} FROM rows WHERE id IN (
                    SELECT row_id FROM {state} ANTI JOIN placements USING (row_id)
                    WHERE status IN ('promoted', 'edge'))"""
        ).fetchall()
    grouping = find_groups(workspace, [*(line[1:] for line in unplaced), *probes])
    ids = [line[0] for line in unplaced]
    del unplaced  # The prompts of a large import would stay in memory beside DuckDB's own.
    with writing(workspace.database) as db:
        _record_groups(db, ids, grouping)
        recipe.bind(db, probe_groups=groups_near(db, grouping.keys[len(ids) :]))
        run_script(db, "state")
        run_script(db, "split")


def _record_groups(db: Connection, ids: list[str], grouping: Grouping) -> None:
    columns = [[wording[n] for wording in grouping.new] for n in range(len(_WORDINGS))]
    db.register("new_wordings", pa.table(columns, schema=_WORDINGS))
    db.execute("INSERT INTO wordings FROM new_wordings")
    keys = grouping.keys[: len(ids)]
    db.register(
        "new_rows", pa.table([pa.array(each, pa.string()) for each in (ids, keys)], ["row_id", "key"])
    )
