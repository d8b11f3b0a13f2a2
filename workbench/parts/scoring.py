"""Offering the rows that lack a score to a job, so that a page need not wait for the model."""

from typing import Any

import streamlit as st

from pipelines.jobs.control import start_job
from workbench.parts import jobs, session
from workbench.parts.text import counted


def all_scored(missing: int, kind: str, **arguments: Any) -> bool:
    """Whether no score is missing. Otherwise it offers the job that computes them, or its progress."""
    if not missing:
        return True
    job = jobs.latest_job(kind)
    if job and job.state == "running":
        jobs.job_progress(kind)
        return False
    if job and job.state == "failed" and not job.dismissed:
        jobs.job_report(job, "scores")
    st.info(f"The model has not read all of these rows: {counted(missing, 'score')} must be computed first.")
    start = session.action(lambda: jobs.follow(start_job(session.workspace(), kind, **arguments)))
    st.button("Score the rows", type="primary", on_click=start)
    return False
