"""A consistent copy of a workspace, which is itself a workspace."""

import shutil
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.store.connection import storage_errors, turn
from ledger.store.migrations import copy_ledger
from ledger.workspace import Workspace


def backup(
    workspace: Workspace,
    path: str | Path | None = None,
    *,
    checkpoints: bool = True,
    progress: Progress = silent,
) -> Path:
    """Copy the workspace to a new folder, by default under `backups/`, and return that folder.

    Others can go on working. The cache, job logs and other backups are left out.
    """
    backups = workspace.root / "backups"
    target = Path(path).expanduser().resolve() if path else backups / f"{datetime.now():%Y%m%d-%H%M%S-%f}"
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise SeamsError(f"{target} is already there. Name a new or empty folder.")
    if target.is_relative_to(workspace.root) and backups not in target.parents:
        raise SeamsError(f"Put the backup outside the workspace, or under {backups}.")
    left_out = {backups, workspace.cache, workspace.jobs, *([] if checkpoints else [workspace.checkpoints])}
    with storage_errors(target.parent):
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".backup-", dir=target.parent) as scratch:
            draft = Path(scratch) / "copy"
            with turn(workspace.database, shared=True):
                copy_ledger(workspace.database, draft)
            # After the ledger: builds and checkpoints never change, so all that it names is there by now.
            own = f"{workspace.database.stem}."
            entries = [
                x for x in workspace.root.iterdir() if x not in left_out and not x.name.startswith(own)
            ]
            files = [file for entry in entries for file in _files(entry)]
            for done, file in enumerate(files):
                progress("Copying", done, len(files))
                if not (copy := draft / file.relative_to(workspace.root)).exists():
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, copy)
            if target.exists():
                target.rmdir()
            draft.rename(target)
    return target


def _files(path: Path) -> Iterator[Path]:
    if path.name.startswith("."):  # Half-made work is hidden.
        return
    if path.is_dir():
        for entry in path.iterdir():
            yield from _files(entry)
    else:
        yield path
