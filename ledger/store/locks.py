"""Many readers or one writer, across threads and processes. The system frees a dead holder's lock."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ledger.errors import SeamsError

PATIENCE = 900.0  # Seconds; longer than the largest import or build holds the file.


def busy(database: Path) -> SeamsError:
    return SeamsError(f"{database} is held by another process. Let it finish or close it, then try again.")


@contextmanager
def locked(database: Path, *, shared: bool) -> Iterator[None]:
    """Wait for a turn at `database`."""
    with ExitStack() as stack:
        # Whoever waits holds the queue, so that a stream of readers cannot starve a writer.
        with _hold(database, ".queue", shared=False):
            stack.enter_context(_hold(database, ".lock", shared=shared))
        yield


if sys.platform == "win32":
    from filelock import FileLock, Timeout

    @contextmanager
    def _hold(database: Path, suffix: str, *, shared: bool) -> Iterator[None]:
        try:
            with FileLock(database.with_suffix(suffix), timeout=PATIENCE):
                yield
        except Timeout:
            raise busy(database) from None

else:
    import fcntl

    @contextmanager
    def _hold(database: Path, suffix: str, *, shared: bool) -> Iterator[None]:
        path = database.with_suffix(suffix)
        if not path.exists() and not os.access(path.parent, os.W_OK):
            yield  # A read-only copy has no writer to wait for.
            return
        file = os.open(path, os.O_RDWR | os.O_CREAT if _writable(path) else os.O_RDONLY, 0o666)
        try:
            deadline = time.monotonic() + PATIENCE
            pause = 0.001
            while True:
                try:
                    fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise busy(database) from None
                    time.sleep(pause)
                    pause = min(pause * 1.5, 0.01)
            try:
                yield
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # Closing is not enough if a forked child has the file.
        finally:
            os.close(file)

    def _writable(path: Path) -> bool:
        return os.access(path, os.W_OK) or not path.exists()
