"""Where a result came from. Nothing here varies between two equal runs but the time, which can be pinned."""

import hashlib
import os
import platform
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from ledger.errors import SeamsError
from pipelines.evaluation.results import SCHEMA_VERSION

_LIBRARIES = ("anthropic", "datasets", "numpy", "openai", "tokenizers", "torch", "transformers")
_SOURCE = Path(__file__).parents[2]


def environment() -> dict[str, Any]:
    """The versions, the machine, the commit of this package's own checkout, and the time."""
    commit, changes = _git("rev-parse", "HEAD"), _git("status", "--porcelain", "--untracked-files=no")
    return {
        "schema_version": SCHEMA_VERSION,
        "package_version": _version("seam-workbench"),
        "python_version": platform.python_version(),
        "library_versions": {name: found for name in _LIBRARIES if (found := _version(name))},
        "platform": platform.platform(),
        "hostname_hash": hashlib.sha256(platform.node().encode()).hexdigest()[:16],
        "git_sha": commit,
        "git_dirty": None if changes is None else bool(changes),
        "run_timestamp_utc": _timestamp(),
    }


def _timestamp() -> str:
    pinned = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    try:
        moment = datetime.fromtimestamp(int(pinned) if pinned else time.time(), UTC)
    except (ValueError, OverflowError, OSError):
        raise SeamsError(f"SOURCE_DATE_EPOCH must be whole seconds since 1970, not '{pinned}'.") from None
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def _version(package: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return None


def _git(*words: str) -> str | None:
    # An installed copy may lie inside someone else's repository, whose commit says nothing about it.
    if (_SOURCE / ".git").exists():
        with suppress(OSError, subprocess.SubprocessError):
            command = ["git", "--no-optional-locks", "-C", str(_SOURCE), *words]
            return subprocess.run(
                command, capture_output=True, text=True, check=True, timeout=20
            ).stdout.strip()
    return None
