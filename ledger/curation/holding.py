"""Which rows the ledger has, for ids that come from elsewhere."""

import json
from collections.abc import Sequence

from ledger.store.connection import json_list, reading
from ledger.workspace import Workspace


def held_rows(workspace: Workspace, ids: Sequence[str]) -> list[str]:
    """Those of these full ids that are in the ledger, in the given order."""
    with reading(workspace.database) as db:
        query = f"SELECT row_id FROM row_status WHERE row_id IN {json_list()}"
        held = {row for (row,) in db.execute(query, [json.dumps(list(ids))]).fetchall()}
    return [row for row in ids if row in held]
