"""Writing a build's folder so that it appears whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from ledger.building.folder import CHECKSUMS, FATES, FILES, MANIFEST, SCHEMA, SPLITS, checksums
from ledger.progress import Progress
from ledger.store.connection import Connection, storage_errors
from ledger.workspace import Workspace

FATE_COLUMNS = "row_id, split, reason, group_id, other_row, similarity"

_DRAFT = ".draft"
_PARQUET = "(FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 16384)"


@contextmanager
def one_builder(workspace: Workspace) -> Iterator[None]:
    """Wait for any other build. Edits go on meanwhile. Take this before a connection, never inside one."""
    with storage_errors(workspace.root):
        workspace.builds.mkdir(exist_ok=True)
        with FileLock(workspace.builds / ".lock"):
            try:
                yield
            finally:
                shutil.rmtree(workspace.builds / _DRAFT, ignore_errors=True)


def empty_draft(builds: Path) -> Path:
    """The hidden folder that the one builder works in."""
    shutil.rmtree(builds / _DRAFT, ignore_errors=True)  # A build that was killed may have left it.
    (builds / _DRAFT).mkdir()
    return builds / _DRAFT


def is_whole(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (*FILES, CHECKSUMS))


def split_query(split: str) -> str:
    """The rows of one split, from the tables that `select_rows` leaves."""
    return f"""
        SELECT id, group_id, context, prompt, response, thought, thought_state, anchor, tranche, pools,
               labels_yes, labels_no
        FROM rows JOIN (FROM fates WHERE split = '{split}') ON id = row_id JOIN label_sets USING (label_state)
    """


def write_folder(
    db: Connection, folder: Path, manifest: dict[str, Any], schema_yaml: str, progress: Progress
) -> None:
    """Write the rows that `select_rows` chose on this connection. Call it within `one_builder`."""
    draft = empty_draft(folder.parent)
    for done, split in enumerate(SPLITS):
        progress("Writing splits", done, len(SPLITS))
        db.execute(f"COPY ({split_query(split)} ORDER BY id) TO ? {_PARQUET}", [f"{draft / split}.parquet"])
    fates = f"SELECT {FATE_COLUMNS} FROM fates ORDER BY row_id"
    db.execute(f"COPY ({fates}) TO ? {_PARQUET}", [str(draft / FATES)])
    (draft / SCHEMA).write_text(schema_yaml, encoding="utf-8")
    (draft / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
    (draft / CHECKSUMS).write_bytes(checksums(draft).encode())
    for name in (*FILES, CHECKSUMS):
        with (draft / name).open("rb+") as file:
            os.fsync(file.fileno())
    shutil.rmtree(folder, ignore_errors=True)  # One that has lost files.
    draft.rename(folder)
