"""A consistent copy of a workspace, which is itself a workspace."""

import shutil
import tempfile
from datetime import datetime
from pathlib import Path

from ledger.errors import SeamsError
from ledger.store.connection import storage_errors, turn
from ledger.store.migrations import copy_ledger
from ledger.workspace import Workspace


def backup(workspace: Workspace, path: str | Path | None = None, *, checkpoints: bool = True) -> Path:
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
            for entry in workspace.root.iterdir():
                if entry not in left_out and not entry.name.startswith(f"{workspace.database.stem}."):
                    _copy(entry, draft / entry.name)
            if target.exists():
                target.rmdir()
            draft.rename(target)
    return target


def _copy(source: Path, target: Path) -> None:
    if source.name.startswith(".") or target.exists():  # Half-made work is hidden.
        return
    if source.is_dir():
        target.mkdir()
        for entry in source.iterdir():
            _copy(entry, target / entry.name)
    else:
        shutil.copyfile(source, target)
