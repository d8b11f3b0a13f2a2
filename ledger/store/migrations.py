"""The format version, and the steps that bring an older workspace up to it."""

from pathlib import Path

from ledger.store.connection import writing

TABLES = Path(__file__).with_name("tables")


def create(database: Path) -> None:
    with writing(database) as db:
        for script in sorted(TABLES.glob("*.sql")):
            db.execute(script.read_text(encoding="utf-8"))


def migrate(database: Path) -> None:
    pass
