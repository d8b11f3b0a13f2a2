"""Idle DuckDB engines. Starting one takes ten times as long as attaching a file to it."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

_CONFIG: dict[str, Any] = {
    # Beyond this DuckDB spills to disk. Each thread needs room for a row group of text.
    "memory_limit": f"{max(2, (os.cpu_count() or 1) // 2)}GB",
    "autoinstall_known_extensions": False,
    "enable_external_file_cache": False,
}
_BRIEF = 1.0  # Seconds. An engine that worked for longer is closed, which hands its memory back.

_idle: dict[int, list[duckdb.DuckDBPyConnection]] = {}  # By process: a forked child cannot use its parent's.


@contextmanager
def attached(database: Path, *, read_only: bool) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection to `database` on an engine of its own. The file is closed when the block ends."""
    idle, began = _idle.setdefault(os.getpid(), []), time.monotonic()
    try:
        engine = idle.pop()
    except IndexError:
        engine = duckdb.connect(":memory:", config=_CONFIG)
    spill = database.parent / "cache" / f"spill-{uuid.uuid4().hex}"  # Readers must not share one.
    with suppress(OSError):
        spill.parent.mkdir(exist_ok=True)
    reusable = False
    try:
        with engine.cursor() as db:
            db.execute(
                f"""SET temp_directory = {quoted(str(spill))};
                    ATTACH {quoted(str(database))} AS ledger (TYPE duckdb, READ_ONLY {read_only});
                    USE ledger"""
            )
            yield db
        # This fails on a full disk, but what was committed is safe in the write-ahead log by then. The
        # reset fails if the engine has spilled or had its settings locked.
        with suppress(duckdb.Error):
            engine.execute("DETACH ledger; SET temp_directory = ''")
            reusable = time.monotonic() - began < _BRIEF and len(idle) < 2
    finally:
        if reusable:
            idle.append(engine)
        else:
            engine.close()


def quoted(text: str) -> str:
    """`text` as an SQL string."""
    return "'" + text.replace("'", "''") + "'"
