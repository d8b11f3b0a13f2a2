"""The candidates of pools of any size. They are known by their numbers, and their texts are read in pages."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ledger.building.frames import plain_frame
from ledger.errors import unknown
from ledger.store.connection import json_list, reading
from ledger.workspace import Workspace

PAGE = 10_000

_ANSWERED = r"regexp_matches(response, '[^\s\pZ]') AND NOT list_has_any(flags, ['errored', 'blocked'])"


def candidate_numbers(workspace: Workspace, pools: Sequence[str] | None) -> np.ndarray:
    """The places in import order of the undecided rows of these pools, or of all, that have text to read."""
    named = [] if not pools or "" in pools else list(pools)
    pooled = f"id IN (SELECT row_id FROM sightings WHERE pool IN {json_list()})" if named else "true"
    query = f"""SELECT seq FROM rows
                WHERE {_ANSWERED if workspace.schema.reads_response else "true"} AND {pooled}
                AND id IN (SELECT row_id FROM row_status WHERE status = 'candidate') ORDER BY seq"""
    with reading(workspace.database) as db:
        known = [name for (name,) in db.execute("SELECT DISTINCT pool FROM sightings ORDER BY 1").fetchall()]
        for name in named:
            if name not in known:
                raise unknown("pool", name, known)
        return np.asarray(db.execute(query, [json.dumps(named)] if named else []).fetchnumpy()["seq"])


def scored_numbers(workspace: Workspace, checkpoint: str) -> np.ndarray:
    query = "SELECT seq FROM rows WHERE id IN (SELECT row_id FROM scores WHERE checkpoint = ?)"
    with reading(workspace.database) as db:
        return np.asarray(db.execute(query, [checkpoint]).fetchnumpy()["seq"])


def read_pages(workspace: Workspace, numbers: np.ndarray) -> Iterator[pd.DataFrame]:
    """These rows' `number`, `id`, texts, `flags` and `split`, in import order."""
    numbers = np.sort(numbers)
    for start in range(0, len(numbers), PAGE):
        page = numbers[start : start + PAGE]
        query = f"""SELECT seq AS number, id, prompt, response, thought, thought_state, context, flags, split
                    FROM rows LEFT JOIN newest_build_rows ON row_id = id
                    WHERE seq BETWEEN {page[0]} AND {page[-1]} AND seq IN {json_list("BIGINT")}
                    ORDER BY seq"""
        with reading(workspace.database) as db:
            table = db.sql(query, params=[json.dumps(page.tolist())]).to_arrow_table()
        yield plain_frame(table)
