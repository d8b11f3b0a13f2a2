"""Arrays that a checkpoint's model gave, kept in the workspace's cache. Any file may vanish at any time."""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ledger.checkpoints import Checkpoint
from ledger.files import trim
from ledger.workspace import Workspace

Arrays = dict[str, np.ndarray]

LIMIT_BYTES = 2 * 2**30
_IN_USE_SECONDS = 3600  # What the checkpoint at hand has used since then stays, even beyond the limit.


def cache_folder(workspace: Workspace, checkpoint: Checkpoint) -> Path:
    return workspace.cache / "forensics" / checkpoint.id


def cache_path(workspace: Workspace, checkpoint: Checkpoint, key: Any) -> Path:
    name = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:24]
    return cache_folder(workspace, checkpoint) / f"{name}.npz"


def read_arrays(path: Path, *names: str) -> Arrays | None:
    """The named arrays of a file, or all. None if it is missing or damaged."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            arrays = {name: stored[name] for name in names or stored}
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        return None
    with suppress(OSError):
        os.utime(path)  # The least recently used are trimmed first.
    return arrays


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    with suppress(OSError):  # A cache that cannot be written costs only time.
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"{uuid.uuid4().hex}.draft")
        with draft.open("wb") as file:
            np.savez(file, **arrays)
        draft.replace(path)
        since = time.time() - _IN_USE_SECONDS
        in_use = {each for each in path.parent.iterdir() if each.stat().st_mtime > since}
        trim(path.parents[1], LIMIT_BYTES, keep=in_use)


def cached(workspace: Workspace, checkpoint: Checkpoint, key: Any, compute: Callable[[], Arrays]) -> Arrays:
    """What `compute` gives for this checkpoint and `key`, which is anything that JSON can hold."""
    path = cache_path(workspace, checkpoint, key)
    if (arrays := read_arrays(path)) is None:
        write_arrays(path, arrays := compute())
    return arrays
