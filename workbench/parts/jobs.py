"""Showing jobs: live progress, and what became of them."""

import streamlit as st

from ledger.checkpoints import list_checkpoints
from pipelines.jobs.control import cancel_job, list_jobs, retry_job
from pipelines.jobs.record import Job
from workbench.parts import session
from workbench.parts.text import duration, plain


def running_jobs() -> None:
    """Progress of whatever runs. The page is drawn again when a stage ends or a checkpoint appears."""
    jobs = list_jobs(session.workspace())
    watched = st.session_state.get("_watched", set())
    for job in jobs:
        if job.id in watched and job.state != "running":
            session.tell(_outcome(job), failed=job.state == "failed")
    running = {job.id: job.stage for job in jobs if job.state == "running"}
    st.session_state["_watched"] = set(running)
    if running:
        _watch(running, len(list_checkpoints(session.workspace())))


@st.fragment(run_every=2)
def _watch(running: dict[str, str], checkpoints: int) -> None:
    workspace = session.workspace()
    jobs = [job for job in list_jobs(workspace) if job.state == "running"]
    if {job.id: job.stage for job in jobs} != running or len(list_checkpoints(workspace)) != checkpoints:
        st.rerun()
    for job in jobs:
        _bar(job)
        if st.button("Cancel", key=f"cancel-{job.id}", type="tertiary", icon=":material/stop_circle:"):
            cancel_job(workspace, job.id)
            st.rerun()


@st.fragment(run_every=2)
def job_progress(*kinds: str) -> None:
    """A progress bar in the page for each running job of these kinds."""
    for job in list_jobs(session.workspace()):
        if job.state == "running" and job.kind in kinds:
            _bar(job)


def latest_job(*kinds: str) -> Job | None:
    return next((job for job in list_jobs(session.workspace()) if job.kind in kinds), None)


def follow(job: Job) -> None:
    """Tell the user how a job ends, even if that is before the page is drawn again."""
    st.session_state.setdefault("_watched", set()).add(job.id)


def job_report(job: Job, where: str = "") -> None:
    """A finished job's outcome and log, and a retry if it did not succeed."""
    with st.expander(
        plain(f"{job.id}, {job.kind.replace('_', ' ')}: {job.state} after {duration(job.seconds)}"),
        job.state == "failed",
    ):
        st.text(_outcome(job))
        st.code(job.log() or "The log is empty.", language=None, height=160, wrap_lines=True)
        if job.state in ("failed", "cancelled"):
            again = session.action(lambda: follow(retry_job(session.workspace(), job.id)))
            st.button("Retry", key=f"retry-{where}-{job.id}", on_click=again)


def _bar(job: Job) -> None:
    left = f", {duration(job.seconds_left)} left" if job.seconds_left is not None else "…"
    st.progress(min(1.0, job.done / job.total) if job.total else 0.0, plain(job.stage + left))


def _outcome(job: Job) -> str:
    name = f"Job {job.id} ({job.kind.replace('_', ' ')})"
    if job.state == "done":
        return " ".join([job.result.get("summary") or f"{name} is done.", *job.result.get("notes", ())])
    return f"{name} failed: {job.error}" if job.state == "failed" else f"{name} is {job.state}."
