"""A job's process: `python -m pipelines.jobs.worker JOB_FOLDER`."""

import json
import pkgutil
import signal
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from ledger.errors import SeamsError
from ledger.workspace import open_workspace
from pipelines.jobs.kinds import KINDS
from pipelines.jobs.record import Job, read_job

_REPORT_SECONDS = 0.5


class Reporter:
    """Writes progress to the job's record, with the time left at the stage's pace so far."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._since = (time.monotonic(), 0.0)
        self._reported = 0.0

    def __call__(self, stage: str, done: float, total: float) -> None:
        now = time.monotonic()
        if stage != self.job.stage or done < self.job.done:
            print(f"{self.job.seconds:7.1f} s  {stage}")
            self._since = (now, done)
        elif now - self._reported < _REPORT_SECONDS:
            return
        began, first = self._since
        left = (now - began) / (done - first) * (total - done) if total and done > first else None
        self.job = self.job.updated(stage=stage, done=done, total=total, seconds_left=left)
        self._reported = now


def run(folder: Path) -> None:
    with FileLock(folder.parent / ".lock"):  # The starter holds it until the record is written.
        reporter = Reporter(read_job(folder))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    outcome: dict[str, Any]
    try:
        call = pkgutil.resolve_name(KINDS[reporter.job.kind])
        result = call(open_workspace(folder.parents[1]), **reporter.job.arguments, progress=reporter)
        outcome = {"state": "done", "result": _summary(result)}
    except KeyboardInterrupt:
        outcome = {"state": "cancelled"}
    except Exception as error:
        if not isinstance(error, SeamsError):
            traceback.print_exc()
        cause = str(error) if isinstance(error, SeamsError) else f"{type(error).__name__}: {error}"
        outcome = {"state": "failed", "error": cause}
    print(f"{reporter.job.seconds:7.1f} s  {outcome.get('error') or outcome['state'].capitalize()}")
    reporter.job.updated(**outcome, ended=time.time())


def _summary(result: Any) -> dict[str, Any]:
    """A result's `summary` line, and the fields that JSON can hold. Its tables stay in the workspace."""
    summary = {"summary": result.summary} if hasattr(result, "summary") else {}
    for name, value in getattr(result, "__dict__", {"value": result}).items():
        with suppress(TypeError):
            summary[name] = json.loads(json.dumps(value))
    return summary


if __name__ == "__main__":
    run(Path(sys.argv[1]))
