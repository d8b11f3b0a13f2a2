"""Looking after a workspace: checks, backups, queries, label changes and the exchange of events."""

from ledger.maintenance.backups import backup
from ledger.maintenance.checking import Checkup, check_workspace
from ledger.maintenance.disagreements import MergeConflict
from ledger.maintenance.event_files import EventFile, export_events
from ledger.maintenance.merging import Merged, import_events
from ledger.maintenance.queries import list_views, run_sql
from ledger.maintenance.vocabulary import add_label, label_renames, list_labels, merge_labels, rename_label
from ledger.store.connection import Damaged

__all__ = [
    "Checkup",
    "Damaged",
    "EventFile",
    "MergeConflict",
    "Merged",
    "add_label",
    "backup",
    "check_workspace",
    "export_events",
    "import_events",
    "label_renames",
    "list_labels",
    "list_views",
    "merge_labels",
    "rename_label",
    "run_sql",
]
