"""Starting, listing, cancelling and retrying jobs."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from ledger.errors import unknown
from ledger.workspace import Workspace
from pipelines.jobs.kinds import KINDS, TRAINING_JOBS
from pipelines.jobs.record import LOG, RECORD, Job, read_job


def start_job(workspace: Workspace, kind: str, **arguments: Any) -> Job:
    """Run the call named `kind` in the background. If the same one is running, that job is returned."""
    if kind not in KINDS:
        raise unknown("kind of job", kind, KINDS)
    arguments = json.loads(json.dumps(arguments, default=str))
    workspace.jobs.mkdir(exist_ok=True)
    with FileLock(workspace.jobs / ".lock"):
        for job in list_jobs(workspace):
            if (job.state, job.kind, job.arguments) == ("running", kind, arguments):
                return job
        number = max((int(folder.name[1:]) for folder in _folders(workspace)), default=0) + 1
        folder = workspace.jobs / f"j{number}"
        folder.mkdir()
        # The worker must find these packages even in a checkout that was never installed.
        roots = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
        with (folder / LOG).open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "pipelines.jobs.worker", str(folder)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(roots)},
                start_new_session=True,
            )
        born = psutil.Process(process.pid).create_time()
        threading.Thread(target=process.wait, daemon=True).start()
        job = Job(folder.name, kind, arguments, time.time(), folder=folder)
        return job.updated(pid=process.pid, process_started=born)


def list_jobs(workspace: Workspace) -> list[Job]:
    """Every job, newest first."""
    jobs = [_checked(folder) for folder in _folders(workspace) if (folder / RECORD).exists()]
    return sorted(jobs, key=lambda job: -int(job.id[1:]))


def unresolved_failures(jobs: Sequence[Job]) -> list[Job]:
    """Those of `list_jobs` that failed, and were neither dismissed nor followed by one of their kind."""
    newest = {"train" if job.kind in TRAINING_JOBS else job.kind: job for job in reversed(jobs)}
    return [job for job in newest.values() if job.state == "failed" and not job.dismissed]


def get_job(workspace: Workspace, job: str) -> Job:
    jobs = {each.id: each for each in list_jobs(workspace)}
    if job not in jobs:
        raise unknown("job", job, jobs)
    return jobs[job]


def cancel_job(workspace: Workspace, job: str) -> Job:
    """Stop a running job. A training run that is started again resumes from its last save."""
    found = get_job(workspace, job)
    if found.state != "running":
        return found
    if process := found.process:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
            deadline = time.monotonic() + 10
            while found.process and time.monotonic() < deadline:
                time.sleep(0.05)
            process.kill()
    found = read_job(found.folder)
    return found if found.state == "done" else found.updated(state="cancelled", error=None, ended=time.time())


def retry_job(workspace: Workspace, job: str) -> Job:
    """Start a job again with the same arguments."""
    found = get_job(workspace, job)
    return start_job(workspace, found.kind, **found.arguments)


def dismiss_job(workspace: Workspace, job: str) -> Job:
    """Stop calling attention to a failed job. It stays in the list, with its log."""
    found = get_job(workspace, job)
    return found.updated(dismissed=True) if found.state == "failed" else found


def _folders(workspace: Workspace) -> list[Path]:
    return [folder for folder in workspace.jobs.glob("j*") if folder.name[1:].isdecimal()]


def _checked(folder: Path) -> Job:
    job = read_job(folder)
    if job.state == "running" and job.process is None:
        job = read_job(folder)  # It may have finished between the two looks.
        if job.state == "running":
            cause = "Its process ended without a result: killed, out of memory, or the machine stopped."
            return replace(job, state="failed", error=cause, ended=(folder / RECORD).stat().st_mtime)
    return job
