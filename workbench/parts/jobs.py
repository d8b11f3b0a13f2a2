"""Showing jobs: live progress, and what became of them."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from ledger.checkpoints import list_checkpoints
from ledger.timeline import status_counts
from pipelines.jobs.control import cancel_job, dismiss_job, list_jobs, retry_job
from pipelines.jobs.record import Job
from workbench.parts import session
from workbench.parts.text import duration, plain


def running_jobs() -> list[Job]:
    """Progress of whatever runs. The page is drawn again when a stage ends or a checkpoint appears."""
    jobs = list_jobs(session.workspace())
    watched = st.session_state.get("_watched", set())
    for job in jobs:
        if job.id in watched and job.state != "running":
            session.tell(outcome(job), failed=job.state == "failed")
    running = [job for job in jobs if job.state == "running"]
    st.session_state["_watched"] = {job.id for job in running}
    if running:
        _watch({job.id: job.stage for job in running}, len(list_checkpoints(session.workspace())))
    return running


@st.fragment(run_every=2)
def _watch(running: dict[str, str], checkpoints: int) -> None:
    workspace = session.workspace()
    jobs = [job for job in list_jobs(workspace) if job.state == "running"]
    if {job.id: job.stage for job in jobs} != running or len(list_checkpoints(workspace)) != checkpoints:
        st.rerun()
    for job in jobs:
        progress_of(job)
        if st.button("Cancel", key=f"cancel-{job.id}", type="tertiary", icon=":material/stop_circle:"):
            cancel_job(workspace, job.id)
            st.rerun()


def wait_for_ledger(running: Sequence[Job]) -> None:
    """Say why the page is late, if a job holds the ledger."""
    if any(job.kind in ("import", "build", "retrain") for job in running):
        with st.spinner(
            "A job is writing to the ledger. This page opens when it lets go; Jobs shows its progress."
        ):
            status_counts(session.workspace())


@st.fragment(run_every=2)
def _job_progress(*kinds: str) -> None:
    for job in list_jobs(session.workspace()):
        if job.state == "running" and job.kind in kinds:
            progress_of(job)


def job_progress(*kinds: str) -> None:
    """A progress bar in the page for each running job of these kinds."""
    if any(job.state == "running" and job.kind in kinds for job in list_jobs(session.workspace())):
        _job_progress(*kinds)


def latest_job(*kinds: str) -> Job | None:
    return next((job for job in list_jobs(session.workspace()) if job.kind in kinds), None)


def follow(job: Job) -> None:
    """Tell the user how a job ends, even if that is before the page is drawn again."""
    st.session_state.setdefault("_watched", set()).add(job.id)


def job_report(job: Job, where: str = "") -> None:
    """A finished job's outcome, the way to its log, and a retry if it did not succeed."""
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(
            ":orange[:material/warning:] " * (job.state == "failed") + plain(outcome(job)), width="stretch"
        )
        session.link("jobs", "Log", job=job.id)
        retry_button(job, where)
        if job.state == "failed" and not job.dismissed:
            dismiss = session.action(partial(_dismiss, job.id))
            st.button("Dismiss", key=f"dismiss-{where}-{job.id}", type="tertiary", on_click=dismiss)


def retry_button(job: Job, where: str) -> None:
    if job.state in ("failed", "cancelled"):
        again = session.action(partial(_retry, job.id, where))
        st.button("Retry", key=f"retry-{where}-{job.id}", on_click=again)


def progress_of(job: Job) -> None:
    left = f", {duration(job.seconds_left)} left" if job.seconds_left is not None else "…"
    st.progress(min(1.0, job.done / job.total) if job.total else 0.0, plain(job.stage + left))


def badge(job: Job) -> str:
    colour = {"running": "blue", "failed": "orange"}.get(job.state, "gray")
    return f":{colour}-badge[{job.state}]"


def outcome(job: Job) -> str:
    name = f"Job {job.id} ({job.kind.replace('_', ' ')})"
    if job.state == "done":
        return " ".join([job.result.get("summary") or f"{name} is done.", *job.result.get("notes", ())])
    return f"{name} failed: {job.error}" if job.state == "failed" else f"{name} is {job.state}."


def _retry(id: str, where: str) -> None:
    follow(again := retry_job(session.workspace(), id))
    if where == "jobs":
        session.set_view(job=again.id, page=None)


def _dismiss(id: str) -> None:
    dismiss_job(session.workspace(), id)
