"""Short-lived connections. DuckDB has one writer, and an open file shuts out other processes."""

import errno
import json
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb

from ledger.errors import SeamsError
from ledger.store.engines import attached
from ledger.store.locks import busy, locked

Connection = duckdb.DuckDBPyConnection

FOREIGN_PATIENCE = 10.0  # Seconds to wait for a program that opened the file without our lock.

_FULL = tuple(os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))
_READ_ONLY = tuple(os.strerror(code) for code in (errno.EROFS, errno.EACCES, errno.EPERM))
_open: set[tuple[int, Path]] = set()


class Damaged(SeamsError):
    """The ledger's file cannot be read."""


@contextmanager
def reading(database: Path) -> Iterator[Connection]:
    """A read-only connection that sees one state throughout. Temporary tables are allowed.

    Readers run side by side but hold up writers: do no long work inside, and nest no other connection.
    """
    with turn(database, shared=True), connect(database, read_only=True) as db:
        yield db


@contextmanager
def writing(database: Path) -> Iterator[Connection]:
    """One transaction: committed if the block ends normally, rolled back otherwise."""
    with turn(database, shared=False), connect(database, read_only=False) as db:
        db.begin()
        yield db
        db.commit()


@contextmanager
def turn(database: Path, *, shared: bool) -> Iterator[None]:
    """Hold the lock without connecting, for work on the file itself."""
    key = (threading.get_ident(), database)
    if key in _open:
        raise RuntimeError("This thread already has the ledger open, and would wait for itself.")
    _open.add(key)
    try:
        with storage_errors(database.parent), locked(database, shared=shared):
            yield
    finally:
        _open.discard(key)


@contextmanager
def connect(database: Path, *, read_only: bool, new: bool = False) -> Iterator[Connection]:
    """Open the file. The caller holds a `turn`."""
    if not new and not database.exists():
        raise SeamsError(f"No workspace at {database.parent}. Create one with `seams init`.")
    if "?" in str(database).removeprefix("\\\\?\\"):  # DuckDB would put its log in the wrong place.
        raise SeamsError(f"A workspace's path cannot hold a '?'. Rename {database.parent}.")
    with ExitStack() as stack:
        yield _attach(stack, database, read_only)


def _attach(stack: ExitStack, database: Path, read_only: bool) -> Connection:
    deadline = time.monotonic() + FOREIGN_PATIENCE
    while True:
        try:
            return stack.enter_context(attached(database, read_only=read_only))
        except duckdb.Error as error:
            cause = " ".join(str(error).split())
            if re.search("set lock|already (open|attached)|handle conflict|being used by another", cause):
                if time.monotonic() > deadline:
                    raise busy(database) from error
                time.sleep(0.05)
            elif any(words in cause for words in (*_FULL, *_READ_ONLY)):
                raise
            elif re.search("version number|newer version|storage version", cause, re.IGNORECASE):
                raise SeamsError(f"{database} was written by a newer DuckDB. Upgrade duckdb.") from error
            else:
                raise _damaged(database, cause) from error


@contextmanager
def storage_errors(folder: Path) -> Iterator[None]:
    """Put a full disk, a read-only folder and a damaged file into plain words."""
    try:
        yield
    except (duckdb.Error, OSError) as error:
        cause = " ".join(str(error).split())
        # DuckDB's other errors quote row text, which may hold any words.
        kinds = (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)
        if not isinstance(error, kinds):
            raise
        if any(words in cause for words in _FULL):
            raise SeamsError(
                f"The disk that holds {folder} is full, so this change was not saved. "
                "Free some space (the workspace's cache folder can go) and try again."
            ) from error
        if any(words in cause for words in _READ_ONLY) and str(folder) in cause:
            raise SeamsError(
                f"{folder} is read-only, so nothing was changed. Make it writable, or work on a copy."
            ) from error
        if "Corrupt database file" in cause:
            raise _damaged(folder, cause) from error
        raise


def _damaged(path: Path, cause: str) -> SeamsError:
    return Damaged(f"{path} is damaged; go back to a backup. DuckDB says: {cause[:300]}")


def scalar(db: Connection, sql: str, *parameters: Any) -> Any:
    """The first value of a query's first line, or None."""
    lines = db.execute(sql, parameters).fetchall()
    return lines[0][0] if lines else None


def records(db: Connection, sql: str, *parameters: Any) -> list[dict[str, Any]]:
    """A query's lines as dictionaries."""
    result = db.execute(sql, parameters)
    names = [column[0] for column in result.description]
    return [dict(zip(names, line, strict=True)) for line in result.fetchall()]


def json_table(**columns: str) -> str:
    """A subquery over one parameter, a JSON list of objects. It binds far faster than Python lists do."""
    return f"(SELECT unnest(from_json(?, '{json.dumps([columns])}'), max_depth := 2))"


def json_list(kind: str = "VARCHAR") -> str:
    """A subquery over one parameter, a JSON list of plain values."""
    return f"""(SELECT unnest(from_json(?, '["{kind}"]')))"""
