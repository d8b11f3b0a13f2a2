"""What is open in a workspace, and the one step that comes next."""

from dataclasses import dataclass
from typing import Literal

from ledger.cases import Case, list_cases
from ledger.checkpoints import release_log
from ledger.workspace import Workspace
from pipelines.gating.gates import gate_standing
from pipelines.jobs.control import list_jobs, unresolved_failures
from pipelines.jobs.kinds import TRAINING_JOBS
from pipelines.jobs.record import Job
from pipelines.status import Status, status

Action = Literal["import", "wait", "review", "build", "train", "audit", "case", "gate", "release"]


@dataclass(frozen=True)
class Step:
    action: Action
    why: str
    command: str


@dataclass(frozen=True)
class Agenda:
    status: Status
    gate: str | None  # The newest checkpoint's `gate_standing`. None without a build or a checkpoint.
    released: str | None
    cases: list[Case]  # The open ones, newest first.
    running: list[Job]
    failed: list[Job]  # Not yet retried or dismissed.

    @property
    def step(self) -> Step:
        now = self.status
        if any(job.kind in (*TRAINING_JOBS, "import", "build") for job in self.running):
            return Step("wait", "A job is under way. It goes on if you close the workbench.", "seams jobs")
        if not now.rows:
            return Step("import", "There are no rows yet.", "seams import FILE --promote")
        if not now.promoted:
            return Step("review", "Only promoted rows are built, and none is promoted.", "seams promote ID")
        if now.build is None or now.needs_build:
            return Step("build", "Your changes count once they are in a build.", "seams build")
        if not now.build.train:
            return Step("review", "Train is empty: label more rows and promote them.", "seams rows")
        if not now.checkpoints:
            return Step("train", "Seams come from a checkpoint, and there is none yet.", "seams train")
        newest = now.checkpoints[-1]
        if now.needs_retrain and newest.kind in ("trained", "rough"):
            return Step("train", f"{newest.id} has not learnt from the newest build.", "seams train")
        if self.gate == "passed":
            return Step("release", f"{newest.id} passed the gates.", "seams release")
        if self.cases and (self.cases[0].checkpoint == newest.id or self.gate != "not gated"):
            return Step("case", f"{self.cases[0].title} is open.", "seams case show")
        if self.gate == "not gated" and (self.cases or self.released):
            return Step("gate", f"See whether {newest.id} is fit for release.", "seams gate")
        return Step("audit", "See which confusion costs the most, and open it as a case.", "seams audit")


def agenda(workspace: Workspace, now: Status | None = None) -> Agenda:
    """The status, with the gates, the open cases and the jobs. Its `step` says what to do next."""
    now, jobs, releases = now or status(workspace), list_jobs(workspace), release_log(workspace)
    return Agenda(
        status=now,
        gate=gate_standing(workspace) if now.build and now.checkpoints else None,
        released=releases[-1]["checkpoint"] if releases else None,
        cases=list_cases(workspace, status="open")[::-1],
        running=[job for job in jobs if job.state == "running"],
        failed=unresolved_failures(jobs),
    )
