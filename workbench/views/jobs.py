"""Every job, with its progress, outcome and log."""

import json
import time

import streamlit as st

from pipelines.jobs.control import cancel_job, get_job, list_jobs
from pipelines.jobs.record import Job
from workbench.parts import jobs, session
from workbench.parts.pickers import pick_line, pick_page
from workbench.parts.text import duration, plain, visible

_PAGE_SIZE = 14


def page() -> None:
    st.title("Jobs", anchor=False)
    if not (every := {job.id: job for job in list_jobs(session.workspace())}):
        st.info(
            "No job has run yet. Training, rollouts and other long work run as jobs, "
            "which go on if you close the tab or stop the server."
        )
        session.link("home", "See the next step")
        return
    if (asked := st.query_params.get("job")) and asked not in every:
        session.stale_link("job")
    chosen = every.get(asked or "") or next(iter(every.values()))
    listing, detail = st.columns([2, 3], gap="medium")
    with listing:
        lines = st.container()
        shown = list(every.values())[pick_page("page", len(every), _PAGE_SIZE) :][:_PAGE_SIZE]
        with lines:
            pick_line("job", {job.id: _line(job) for job in shown}, chosen.id)
    with detail:
        _heading(chosen)
        st.fragment(_report, run_every=2 if chosen.state == "running" else None)(chosen.id)
        if chosen.arguments:
            with st.expander("Arguments"):
                arguments = json.dumps(chosen.arguments, indent=1, ensure_ascii=False)
                st.code(visible(arguments), language=None, wrap_lines=True)


def _line(job: Job) -> str:
    when = f"{duration(time.time() - job.started)} ago"
    return f"{jobs.badge(job)} **{job.id}** {plain(job.kind.replace('_', ' '))}, {when}"


def _heading(job: Job) -> None:
    def cancel() -> None:
        cancel_job(session.workspace(), job.id)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(plain(f"{job.id}: {job.kind.replace('_', ' ')}"), anchor=False, width="stretch")
        if job.state == "running":
            st.button("Cancel the job", key=f"stop-{job.id}", on_click=session.action(cancel))
        jobs.retry_button(job, "jobs")


def _report(id: str) -> None:
    job = get_job(session.workspace(), id)
    if job.state == "running":
        jobs.progress_of(job)
    else:
        {"done": st.success, "failed": st.error}.get(job.state, st.info)(plain(jobs.outcome(job)))
    st.caption(f"The end of its log, after {duration(job.seconds)}:")
    lines = job.log().splitlines()[-200:]
    st.code(visible("\n".join(lines)) or "The log is empty.", language=None, wrap_lines=True)
