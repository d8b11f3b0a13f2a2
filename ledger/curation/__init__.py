"""Decisions on rows: the events, the state derived from them, and the edits that append them."""

from ledger.curation.correcting import Superseded, supersede
from ledger.curation.edits import Decision, StaleView, decide, promote, relabel, remove, send_to_edge
from ledger.curation.intake import Intake, add_labels, add_sightings
from ledger.curation.listing import RowFilter, count_rows, list_rows, stream_rows
from ledger.curation.log import Tranche
from ledger.curation.overview import history, list_conflicts, list_pools, list_tranches
from ledger.curation.reverting import RevertConflict, Reverted, redo, revert, undo

__all__ = [
    "Decision",
    "Intake",
    "RevertConflict",
    "Reverted",
    "RowFilter",
    "StaleView",
    "Superseded",
    "Tranche",
    "add_labels",
    "add_sightings",
    "count_rows",
    "decide",
    "history",
    "list_conflicts",
    "list_pools",
    "list_rows",
    "list_tranches",
    "promote",
    "redo",
    "relabel",
    "remove",
    "revert",
    "send_to_edge",
    "stream_rows",
    "supersede",
    "undo",
]
