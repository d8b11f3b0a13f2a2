"""The format version, and the steps that bring an older workspace up to it."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from ledger.errors import SeamsError
from ledger.store.connection import Connection, connect, reading, scalar, turn

TABLES = Path(__file__).with_name("tables")

STEPS: list[Callable[[Connection], object]] = []
"""Step n takes format n to n + 1, counting from 1. `tables/` always describes the newest format."""


def newest_format() -> int:
    return len(STEPS) + 1


def create(database: Path, schema: str) -> None:
    """Make an empty ledger for a label schema in JSON, unless one is there. It appears in one step."""
    with turn(database, shared=False):
        if database.exists():
            return
        draft = database.with_name(".draft.duckdb")
        for stale in (draft, log_of(draft), log_of(database)):
            stale.unlink(missing_ok=True)
        with connect(draft, read_only=False, new=True) as db:
            db.begin()
            for script in sorted(TABLES.glob("*.sql")):
                db.execute(script.read_text(encoding="utf-8"))
            db.execute("INSERT INTO format VALUES (?)", [newest_format()])
            db.execute("INSERT INTO schemas VALUES (0, ?, '{}')", [schema])
            db.commit()
            db.execute("CHECKPOINT")
        draft.replace(database)


def migrate(database: Path) -> None:
    """Bring the ledger to the newest format in one transaction, after a copy into `backups/`."""
    with reading(database) as db:
        if is_current(db, database):
            return
    with turn(database, shared=False):
        with connect(database, read_only=True) as db:
            if is_current(db, database):
                return
            version = scalar(db, "SELECT version FROM format")
        backup = database.parent / "backups" / f"format-{version}-{time.strftime('%Y%m%d-%H%M%S')}"
        copy_ledger(database, backup)
        with connect(database, read_only=False) as db:
            db.begin()
            for step in STEPS[version - 1 :]:
                step(db)
            db.execute("UPDATE format SET version = ?", [newest_format()])
            db.commit()


def is_current(db: Connection, database: Path) -> bool:
    """False for an older format. A newer one is an error."""
    version = scalar(db, "SELECT version FROM format")
    if version > newest_format():
        raise SeamsError(
            f"{database.parent} was saved by a newer Seam Workbench (format {version}; this one reads up to "
            f"{newest_format()}). Upgrade seam-workbench."
        )
    return bool(version == newest_format())


def log_of(database: Path) -> Path:
    """DuckDB's write-ahead log, which holds committed work that is not in the main file yet."""
    return database.with_name(f"{database.name}.wal")


def copy_ledger(database: Path, folder: Path) -> None:
    """Copy the ledger and the settings beside it. The caller holds a `turn`."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in (*database.parent.glob("*.yaml"), *database.parent.glob("*.pending"), log_of(database)):
        if path.exists():
            shutil.copyfile(path, folder / path.name)
    # Last and in one step: a folder without this file is plainly no workspace.
    draft = folder / ".draft.duckdb"
    shutil.copyfile(database, draft)
    draft.replace(folder / database.name)
