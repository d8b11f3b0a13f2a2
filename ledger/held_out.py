"""Which rows of a pool belong, or would belong, to val, test or a probe."""

from collections.abc import Sequence

import pandas as pd

from ledger.building.groups import prompt_sides
from ledger.store.connection import reading
from ledger.workspace import Workspace


def held_out(workspace: Workspace, ids: Sequence[str]) -> pd.DataFrame:
    """For each of these full ids, in order: `group_id`, `sealed` (it is in a test group) and `trainable`.

    A split that a source fixes counts from the import on, before any build has recorded it.
    """
    with reading(workspace.database) as db:
        fixed = db.execute(
            """SELECT DISTINCT row_id, split FROM sightings ANTI JOIN placements USING (row_id)
               WHERE split IN ('val', 'test')"""
        ).fetchall()
    sides = prompt_sides(workspace, [*ids, *(id for id, _ in fixed)])
    asked, promised = sides[: len(ids)], sides["group_id"][len(ids) :]
    to_test = {group for group, (_, split) in zip(promised, fixed, strict=True) if split == "test"}
    closed = asked["split"].isin(["val", "test", "edge"]) | asked["touches_probe"]
    return asked[["id", "group_id"]].assign(
        sealed=(asked["split"] == "test") | asked["group_id"].isin(to_test),
        trainable=~(closed | asked["group_id"].isin(promised)),
    )
