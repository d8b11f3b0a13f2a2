"""The starter corpus: rows written and labelled by a language model, following docs/labels.md."""

from pathlib import Path
from typing import TYPE_CHECKING

from ledger.errors import SeamsError
from ledger.schema import load_schema

if TYPE_CHECKING:
    from ledger.importing import ImportReport
    from ledger.workspace import Workspace

CORPUS = Path(__file__).with_name("corpus.jsonl")
POOL = Path(__file__).with_name("unreviewed.jsonl")


def fits_starter(workspace: "Workspace") -> bool:
    """Whether the workspace's schema has every label that the corpus uses."""
    return set(load_schema().label_keys()) <= set(workspace.schema.label_keys())


def import_starter(workspace: "Workspace") -> "ImportReport":
    """Import and promote the labelled rows as the pool `starter`, and add the pool `starter-unreviewed`."""
    from ledger.importing import import_files

    if not fits_starter(workspace):
        raise SeamsError(
            "The starter corpus needs the labels of the default schema, which this workspace lacks."
        )
    report = import_files(workspace, [CORPUS], pool="starter", preset="starter", promote=True)
    import_files(workspace, [POOL], pool="starter-unreviewed", preset="starter")
    return report
