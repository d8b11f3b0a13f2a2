"""Where things stand, and the next step."""

import streamlit as st

from ledger.starter import fits_starter
from pipelines.agenda import Agenda, agenda
from pipelines.jobs.control import start_job
from pipelines.jobs.kinds import TRAINING_JOBS
from workbench.parts import jobs, session
from workbench.parts.loop_bar import loop_bar, rebuild, retrain
from workbench.parts.text import counted, plain

_STANDINGS = {
    "not gated": "is not gated",
    "passed": "passed the gates",
    "failed": "failed a gate",
    "released": "is released",
}
_SHOWN_CASES = 6


def page() -> None:
    now = loop_bar("Seam Workbench")
    today = agenda(session.workspace(), now)
    if not now.checkpoints and any(job.kind in TRAINING_JOBS for job in today.running):
        st.session_state["_awaiting_matrix"] = True
        st.subheader("Your first seam matrix is on its way", anchor=False)
        st.write("The encoder is downloaded once, then reads every row. The matrix opens when it is ready.")
        jobs.job_progress(*TRAINING_JOBS)
        if now.rows:
            session.link("review", "Review the rows meanwhile")
    elif st.session_state.pop("_awaiting_matrix", False) and now.checkpoints:
        session.go_to("seams")
    else:
        for job in today.failed:
            if job.kind not in (*TRAINING_JOBS, "build"):  # The bar has shown those.
                jobs.job_report(job, "home")
        if now.rows or today.running:
            _next_step(today)
            _standing(today)
            _open_work(today)
        else:
            _welcome()
    st.caption(plain(f"Workspace: {session.workspace().root}"))


def _welcome() -> None:
    st.write(
        "This workspace is empty. Find the confusion that costs a classifier the most, and fix the data."
    )
    starter, own = st.columns(2, border=True)
    with starter:
        st.subheader("Try it on the starter corpus", anchor=False)
        st.write("Model-written, model-labelled rows with every label. One click imports, builds and trains.")
        begin = session.action(lambda: jobs.follow(start_job(session.workspace(), "first_run")))
        fits = fits_starter(session.workspace())
        st.button("Start with the starter corpus", type="primary", on_click=begin, disabled=not fits)
        if not fits:
            st.caption("It needs the labels of the default schema.")
    with own:
        st.subheader("Bring your own rows", anchor=False)
        st.write("Tables, chat logs, batch results and eval logs, with or without labels.")
        session.link("importing", "Import a file")


def _next_step(today: Agenda) -> None:
    step, now = today.step, today.status
    calls = {
        "build": ("Build now", rebuild),
        "train": ("Retrain now" if now.checkpoints else "Train now", retrain),
    }
    pages = {
        "import": ("Import a file", "importing"),
        "wait": ("Watch the job", "jobs"),
        "review": ("Review the rows", "review"),
        "audit": ("Open the costliest seam", "seams"),
        "case": ("Go on with the case", "case"),
        "gate": ("Run the gates", "release"),
        "release": ("Go to the release", "release"),
    }
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"**Next step.** {plain(step.why)}", width="stretch")
        if step.action in calls:
            label, call = calls[step.action]
            st.button(label, type="primary", on_click=session.action(call))
        elif st.button(pages[step.action][0], type="primary"):
            view = {"case": str(today.cases[0].id)} if step.action == "case" else {}
            session.go_to(pages[step.action][1], **view)


def _standing(today: Agenda) -> None:
    now = today.status
    rows, build, model, gates = st.columns(4, border=True)
    with rows:
        st.metric("Promoted rows", f"{now.promoted:,}")
        _line(
            f"{counted(now.unbuilt, 'edit')} to build" if now.unbuilt else "",
            f"of {now.rows:,} in the ledger",
        )
        if now.candidates:
            session.link("review", counted(now.candidates, "candidate"), status="candidate")
        else:
            session.link("history", "History")
    with build:
        st.metric("Training rows", f"{now.build.train:,}" if now.build else "none")
        if now.build:
            sizes = f"{now.build.val:,} val, {now.build.test:,} test, {now.build.edge:,} edge"
            _line("out of date" * now.needs_build, sizes)
            session.link(
                "builds", counted(len(now.build.warnings), "warning") if now.build.warnings else "Builds"
            )
    with model:
        st.metric("Newest checkpoint", now.checkpoints[-1].id if now.checkpoints else "none")
        if now.checkpoints:
            about = f"{now.checkpoints[-1].kind}, {len(now.checkpoints):,} in all"
            _line("behind the build" * now.needs_retrain, about)
            session.link("training", "Training")
    with gates:
        st.metric("Released", today.released or "none")
        if today.gate:
            _line("", "in use" if today.released else "the newest is in use")
            session.link("release", f"c{now.checkpoints[-1].number} {_STANDINGS[today.gate]}")


def _line(pending: str, otherwise: str) -> None:
    if pending:
        st.markdown(f":orange-badge[{pending}]")
    else:
        st.caption(otherwise)


def _open_work(today: Agenda) -> None:
    cases, running = st.columns(2, border=True)
    with cases:
        st.subheader("Open cases", anchor=False)
        for case in today.cases[:_SHOWN_CASES]:
            session.link("case", plain(case.title), case=str(case.id))
        if more := today.cases[_SHOWN_CASES:]:
            session.link("case", f"{len(more):,} more")
        if not today.cases:
            st.caption("None. A case starts from a cell of the seam matrix.")
            session.link("seams", "Seams")
    with running:
        st.subheader("Jobs", anchor=False)
        jobs.job_progress(*{job.kind for job in today.running})
        if not today.running:
            st.caption("None is running.")
        session.link("jobs", "All jobs and their logs")
