"""The buttons that turn the loop: Undo, Rebuild and Retrain, beside what is out of date."""

import streamlit as st

from ledger.building import build
from ledger.curation import undo
from ledger.timeline import get_tranche
from pipelines.jobs.control import list_jobs, start_job, unresolved_failures
from pipelines.jobs.kinds import TRAINING_JOBS
from pipelines.status import Status, status
from workbench.parts import jobs, session
from workbench.parts.text import counted

# Beyond either, a build takes more than a few seconds, and runs as a job.
_QUICK_EDITS, _QUICK_ROWS = 10_000, 100_000


def loop_bar(title: str) -> Status:
    """The page's title with the buttons beside it. Returns where the workspace stands."""
    now = status(session.workspace())
    every = [job for job in list_jobs(session.workspace()) if job.kind in (*TRAINING_JOBS, "build")]
    running = {job.kind for job in every if job.state == "running"}
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False, width="content")
        st.caption(_standing(now, running), width="stretch", text_alignment="right")
        st.button(
            "Undo",
            icon=":material/undo:",
            disabled=not now.rows,
            on_click=session.action(_undo),
            help="Take back your last edit. That is an edit too, which History lists.",
        )
        st.button(
            "Rebuild" if now.build else "Build",
            type="primary" if now.needs_build else "secondary",
            disabled="build" in running or not now.promoted,
            on_click=session.action(rebuild),
        )
        st.button(
            "Retrain" if now.checkpoints else "Train",
            type="primary" if now.needs_retrain and not now.needs_build else "secondary",
            disabled=bool(running) or not now.promoted,
            on_click=session.action(retrain),
            help="Build, and train in the background if the training set has changed. After rows were "
            "taken out of it, that is a whole run.",
        )
    for job in unresolved_failures(every):
        jobs.job_report(job, "bar")
    return now


def rebuild() -> str | None:
    workspace = session.workspace()
    if _builds_quickly(status(workspace)):
        return build(workspace).summary
    jobs.follow(start_job(workspace, "build"))
    return None


def retrain() -> str | None:
    workspace = session.workspace()
    if _builds_quickly(status(workspace)):
        build(workspace)
        if not status(workspace).needs_retrain:
            return "The training set is unchanged, so no retrain is needed."
    jobs.follow(start_job(workspace, "retrain"))
    return None


def _builds_quickly(now: Status) -> bool:
    return now.unbuilt <= _QUICK_EDITS and now.promoted <= _QUICK_ROWS


def _standing(now: Status, running: set[str]) -> str:
    if "build" in running:
        return "A build is under way"
    if now.unbuilt:
        return f"{counted(now.unbuilt, 'edit')} not built yet"
    if now.settings_changed:
        return "The new settings are not built yet"
    if now.build is None:
        return "No build yet"
    if running:
        return "Training is under way"
    return "The build is not trained on yet" if now.needs_retrain else "Build and checkpoint are up to date"


def _undo() -> str:
    taken = get_tranche(session.workspace(), undo(session.workspace()).reverted)
    what = f"{taken.kind}, {counted(taken.events, 'event')}"
    return f"Took back tranche {taken.id}. History can bring it back ({what})."
