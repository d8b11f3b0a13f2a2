"""Queues: which rows to review, in which order, and why. Opening one runs no model."""

from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np
import pandas as pd

from ledger.curation import list_conflicts
from ledger.curation.filters import conditions, saved_filters
from ledger.curation.listing import RowFilter, frame, numbered_rows, row_numbers
from ledger.errors import SeamsError, unknown
from ledger.workspace import Workspace
from pipelines.review.ranking import Need, seam_rows, suspect_rows

QUEUES = {
    "rows": "All rows",
    "pool": "A pool's candidates",
    "seam": "A seam",
    "suspects": "Suspected label errors",
    "conflicts": "Conflicts",
    "edge": "Edge bucket",
    "saved": "A saved filter",
}
LIVE = ["candidate", "promoted", "edge"]
_FILTERS: dict[str, RowFilter] = {
    "pool": {"status": "candidate"},
    "edge": {"status": "edge"},
    "conflicts": {"conflicted": True, "status": LIVE},
    "seam": {"status": LIVE},
    "suspects": {"status": "promoted"},
}


@dataclass(frozen=True)
class Queue:
    """Rows in the order of their review. It keeps them when a decision makes one stop matching."""

    title: str  # Also the reason that is kept with its decisions.
    numbers: np.ndarray  # As `row_numbers` gives them.
    where: RowFilter = field(default_factory=RowFilter)
    why: dict[str, str] = field(default_factory=dict)  # By row id, if a model chose the rows.
    needs: tuple[Need, ...] = ()  # Work of the model that would add rows.

    def __len__(self) -> int:
        return len(self.numbers)

    def position(self, workspace: Workspace, id: str) -> int:
        """Where a row is. For one that has left the queue, where to go on."""
        (number,) = row_numbers(workspace, ids=id)
        if len(found := (self.numbers == number).nonzero()[0]):
            return int(found[0])
        in_import_order = (np.diff(self.numbers) > 0).all() and not self.why
        return int(np.searchsorted(self.numbers, number)) if in_import_order else 0


def open_queue(
    workspace: Workspace,
    queue: str = "rows",
    *,
    head: str | None = None,
    source: str | None = None,
    target: str | None = None,
    checkpoint: str | None = None,
    filter: str | None = None,
    **where: Unpack[RowFilter],
) -> Queue:
    """One of `QUEUES`, narrowed by the conditions of `list_rows`.

    `pool` takes `pool`; `seam` takes `source` and `target`; `saved` takes the name of a `filter`.
    """
    if queue not in QUEUES:
        raise unknown("queue", queue, QUEUES)
    title, usual = QUEUES[queue], _FILTERS.get(queue, {})
    if queue == "saved":
        filters = saved_filters(workspace)
        if filter not in filters:
            raise unknown("saved filter", filter or "", filters)
        title, usual = f"Filter {filter}", filters[filter]
    where = usual | conditions(where)
    if queue == "pool":
        if "pool" not in where:
            raise SeamsError("Name the pool whose candidates to review.")
        title = f"Pool {where['pool']}"
    if queue == "seam":
        if not (source and target):
            raise SeamsError("Name the seam's source and target.")
        ranked = seam_rows(workspace, source, target, head, checkpoint)
    elif queue == "suspects":
        ranked = suspect_rows(workspace, head, checkpoint)
    else:
        return Queue("Review" if queue == "rows" else title, row_numbers(workspace, **where), where)
    among: RowFilter = where | {"ids": list(ranked.why)}
    numbers = row_numbers(workspace, **among)
    if "ids" in where:
        numbers = numbers[np.isin(numbers, row_numbers(workspace, ids=where["ids"]))]
    return Queue(ranked.title or title, numbers, where, ranked.why, ranked.needs)


def mined_queue(workspace: Workspace, found: pd.DataFrame, title: str) -> Queue:
    """The rows that are still candidates, of those that `mine_anchors` or a `find_` call gave."""
    numbers = row_numbers(workspace, ids=list(found["id"]), status="candidate")
    why = {id: cause[:1].upper() + cause[1:] for id, cause in zip(found["id"], found["why"], strict=True)}
    return Queue(title, numbers, why=why)


def list_queue(
    workspace: Workspace, queue: str = "rows", *, limit: int | None = None, **options: Any
) -> pd.DataFrame:
    """The rows of `open_queue`, with the columns of `list_rows` and `why` each is there."""
    found = open_queue(workspace, queue, **options)
    lines = queue_rows(workspace, found, slice(limit))
    return frame(lines, list(lines[0]) if lines else ["id", "why"])


def queue_rows(workspace: Workspace, queue: Queue, places: slice | list[int]) -> list[dict[str, Any]]:
    """Some of a queue's rows as they are now, each with `why`."""
    rows = numbered_rows(workspace, queue.numbers[places])
    causes: dict[str, list[str]] = {row["id"]: [queue.why.get(row["id"], "")] for row in rows}
    if at_odds := [row["id"] for row in rows if row["conflicts"]]:
        for line in list_conflicts(workspace, ids=at_odds).to_dict("records"):
            causes[line["id"]].append(f"Conflict on {line['head']}: {line['cause']}.")
    # A row can have come into test since the queue was opened.
    for row in rows:
        if row["split"] == "test":
            causes[row["id"]][0] = ""
    return [row | {"why": " ".join(causes[row["id"]]).strip()} for row in rows]
