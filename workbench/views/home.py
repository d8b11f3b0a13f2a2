"""Where things stand, and the next step."""

import streamlit as st

from ledger.cases import list_cases
from ledger.starter import fits_starter
from pipelines.gating.gates import gate_standing
from pipelines.jobs.control import start_job
from pipelines.status import Status
from workbench.parts import jobs, session
from workbench.parts.loop_bar import TRAINING_JOBS, loop_bar
from workbench.parts.text import counted, plain

_STANDINGS = {"not gated": "is not gated", "passed": "passed the gates", "failed": "failed a gate"}


def page() -> None:
    now = loop_bar("Seam Workbench")
    job = jobs.latest_job(*TRAINING_JOBS)
    if job and job.state == "running" and not now.checkpoints:
        st.session_state["_awaiting_matrix"] = True
        st.subheader("Your first seam matrix is on its way", anchor=False)
        st.write("The encoder is downloaded once, then reads every row. The matrix opens when it is ready.")
        jobs.job_progress(*TRAINING_JOBS)
        if now.rows:
            session.link("review", "Review the rows meanwhile")
    elif st.session_state.pop("_awaiting_matrix", False) and now.checkpoints:
        session.go_to("seams")
    elif now.rows:
        _overview(now)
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


def _overview(now: Status) -> None:
    rows, build, model = st.columns(3, border=True)
    rows.metric("Promoted rows", f"{now.promoted:,}")
    rows.caption(f"of {counted(now.rows, 'row')} in the ledger")
    build.metric("Training rows", f"{now.build.train:,}" if now.build else "none")
    if now.build:
        build.caption(f"{now.build.val:,} val, {now.build.test:,} test, {now.build.edge:,} edge")
    model.metric("Newest checkpoint", now.checkpoints[-1].id if now.checkpoints else "none")
    if now.checkpoints:
        model.caption(f"{now.checkpoints[-1].kind}, {counted(len(now.checkpoints), 'checkpoint')} in all")

    st.subheader("Next step", anchor=False)
    if not now.promoted:
        session.link("review", "Review rows and promote them: only promoted rows are built")
    elif now.unbuilt or not now.build:
        st.write(f"Press **{'Rebuild' if now.build else 'Build'}**, so that your edits count.")
    elif not now.checkpoints:
        st.write("Press **Train** for a first checkpoint.")
    else:
        if now.needs_retrain:
            st.write("The newest checkpoint is out of date. Press **Retrain**, or carry on fixing first.")
        session.link("seams", "Open the costliest seam")
    for case in list_cases(session.workspace(), status="open"):
        session.link("case", plain(case.title), case=str(case.id))
    if now.build and now.checkpoints and (standing := gate_standing(session.workspace())) != "released":
        session.link("release", f"{now.checkpoints[-1].id} {_STANDINGS[standing]}")
    for warning in now.build.warnings if now.build else ():
        st.warning(plain(warning))
