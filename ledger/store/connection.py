"""Short-lived connections. DuckDB has one writer, and an open file shuts out other processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from filelock import FileLock

Connection = duckdb.DuckDBPyConnection


@contextmanager
def reading(database: Path) -> Iterator[Connection]:
    """A read-only connection. Do not nest it with another, and do no long work inside."""
    with FileLock(database.with_suffix(".lock")), duckdb.connect(database, read_only=True) as db:
        yield db


@contextmanager
def writing(database: Path) -> Iterator[Connection]:
    """One transaction: committed if the block ends normally, rolled back otherwise."""
    with FileLock(database.with_suffix(".lock")), duckdb.connect(database) as db:
        db.begin()
        yield db
        db.commit()
