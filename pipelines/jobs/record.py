"""A job's folder: `job.json` for its state, and `log.txt`."""

import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

import psutil

from ledger.files import write_atomically

RECORD = "job.json"
LOG = "log.txt"


@dataclass(frozen=True)
class Job:
    id: str
    kind: str
    arguments: dict[str, Any]
    started: float  # Seconds since the epoch, like the other times.
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    pid: int = 0
    process_started: float = 0.0  # Tells the job's process from a later one with the same pid.
    ended: float | None = None
    stage: str = "Starting"
    done: float = 0
    total: float = 0
    seconds_left: float | None = None  # In this stage.
    result: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    dismissed: bool = False  # Its failure was seen.
    folder: Path = Path()

    @property
    def seconds(self) -> float:
        return (time.time() if self.ended is None else self.ended) - self.started

    @property
    def process(self) -> psutil.Process | None:
        """Its process, while that is alive."""
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if (
                abs(process.create_time() - self.process_started) < 2
                and process.status() != psutil.STATUS_ZOMBIE
            ):
                return process
        return None

    def log(self, last_bytes: int = 20_000) -> str:
        with suppress(OSError), (self.folder / LOG).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - last_bytes))
            return file.read().decode(errors="replace")
        return ""

    def updated(self, **changes: Any) -> "Job":
        """Store the job with these changes, and return it."""
        job = replace(self, **changes)
        stored = {name: value for name, value in asdict(job).items() if name != "folder"}
        write_atomically(self.folder / RECORD, json.dumps(stored, default=str))
        return job


def read_job(folder: Path) -> Job:
    try:
        stored = json.loads((folder / RECORD).read_bytes())
        return Job(
            **{each.name: stored[each.name] for each in fields(Job) if each.name in stored}, folder=folder
        )
    except (OSError, ValueError, TypeError):
        cause = f"Its record cannot be read. Delete {folder}."
        return Job(folder.name, "unknown", {}, 0, "failed", ended=0, error=cause, folder=folder)
