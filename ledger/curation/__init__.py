"""Decisions on rows: the events, the state derived from them, and the edits that append them."""

from ledger.curation.bulk import BulkEdit, bulk_edit
from ledger.curation.correcting import Superseded, supersede
from ledger.curation.edits import Decision, StaleView, decide, promote, relabel, remove, send_to_edge
from ledger.curation.intake import Intake, add_sightings
from ledger.curation.listing import RowFilter, count_rows, list_rows, numbered_rows, row_numbers, stream_rows
from ledger.curation.log import Tranche
from ledger.curation.overview import (
    history,
    list_conflicts,
    list_pools,
    list_tranches,
    newest_tranche,
    pool_names,
)
from ledger.curation.reverting import RevertConflict, Reverted, redo, revert, undo

__all__ = [
    "BulkEdit",
    "Decision",
    "Intake",
    "RevertConflict",
    "Reverted",
    "RowFilter",
    "StaleView",
    "Superseded",
    "Tranche",
    "add_sightings",
    "bulk_edit",
    "count_rows",
    "decide",
    "history",
    "list_conflicts",
    "list_pools",
    "list_rows",
    "list_tranches",
    "newest_tranche",
    "numbered_rows",
    "pool_names",
    "promote",
    "redo",
    "relabel",
    "remove",
    "revert",
    "row_numbers",
    "send_to_edge",
    "stream_rows",
    "supersede",
    "undo",
]
