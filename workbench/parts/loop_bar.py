"""The buttons that turn the loop: Undo, Rebuild and Retrain, beside what is out of date."""

import streamlit as st

from ledger.building import build
from ledger.curation import undo
from pipelines.jobs.control import start_job
from pipelines.status import Status, status
from workbench.parts import jobs, session
from workbench.parts.text import counted

TRAINING_JOBS = ("first_run", "train", "retrain")


def loop_bar(title: str) -> Status:
    """The page's title with the buttons beside it. Returns where the workspace stands."""
    now = status(session.workspace())
    job = jobs.latest_job(*TRAINING_JOBS)
    busy = job is not None and job.state == "running"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False, width="content")
        st.caption(_standing(now, busy), width="stretch", text_alignment="right")
        st.button(
            "Undo", icon=":material/undo:", on_click=session.action(_undo), help="Take back your last edit."
        )
        st.button(
            "Rebuild" if now.build else "Build",
            type="primary" if now.unbuilt else "secondary",
            disabled=not now.promoted,
            on_click=session.action(_rebuild),
        )
        st.button(
            "Retrain" if now.checkpoints else "Train",
            type="primary" if now.needs_retrain and not now.unbuilt else "secondary",
            disabled=busy or not now.promoted,
            on_click=session.action(_retrain),
        )
    if job and job.state == "failed":
        jobs.job_report(job, "bar")
    return now


def _standing(now: Status, busy: bool) -> str:
    if now.unbuilt:
        return f"{counted(now.unbuilt, 'edit')} not built yet"
    if now.build is None:
        return "No build yet"
    if busy:
        return "Training is under way"
    return "The build is not trained on yet" if now.needs_retrain else "Build and checkpoint are up to date"


def _undo() -> str:
    return f"Took back tranche {undo(session.workspace()).reverted}."


def _rebuild() -> str:
    made = build(session.workspace())
    ending = "The training set changed." if made.train_changed else "The training set is unchanged."
    return f"Built {made.train:,} train and {made.val:,} val rows. {ending}"


def _retrain() -> str | None:
    workspace = session.workspace()
    build(workspace)
    if not status(workspace).needs_retrain:
        return "The training set is unchanged, so no retrain is needed."
    jobs.follow(start_job(workspace, "retrain"))
    return None
