"""Start a rollout, and watch its answers arrive."""

from pathlib import PurePath
from typing import Any

import streamlit as st

from ledger.curation import list_rows
from ledger.errors import SeamsError
from ledger.timeline import pool_size
from pipelines.jobs.control import list_jobs, retry_job, start_job
from pipelines.jobs.record import Job
from pipelines.rollouts.rollout import pool_name
from workbench.parts import jobs, session
from workbench.parts.model_form import checked, pick_corpus, pick_model, pick_settings
from workbench.parts.row_card import row_texts
from workbench.parts.text import chips, counted, plain

_NEWEST_ROWS, _EARLIER_JOBS = 4, 8


def page() -> None:
    st.title("Rollouts", anchor=False)
    form, watch = st.columns([2, 3], gap="large")
    with form:
        corpus, model, settings = pick_corpus("rollout"), pick_model("rollout"), pick_settings("rollout")
        usual = pool_name(
            model["adapter"], model.get("model_id", "model"), PurePath(corpus or "prompts").stem
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            pool = st.text_input("Pool", placeholder=usual, key="rollout-pool").strip() or usual
            if st.button("Roll out", type="primary"):
                session.action(lambda: _start(corpus, model, settings | {"pool": pool}))()
                st.rerun()
    with watch:
        runs = [job for job in list_jobs(session.workspace()) if job.kind == "rollout"]
        if not runs:
            st.info(
                "A rollout has a model answer prompts, and puts the answers in a pool to review and mine. "
                "It goes on if you close this tab, and a stopped one pays for no finished request again."
            )
            return
        _newest(runs[0])
        if runs[1:]:
            st.subheader("Earlier rollouts", anchor=False)
        for job in runs[1 : 1 + _EARLIER_JOBS]:
            jobs.job_report(job, "rollouts")


def _start(corpus: str | None, model: dict[str, Any], settings: dict[str, Any]) -> None:
    if corpus is None:
        raise SeamsError("Give the prompts first.")
    jobs.follow(start_job(session.workspace(), "rollout", prompts=corpus, **checked(model), **settings))


def _newest(job: Job) -> None:
    pool = job.result.get("pool") or job.arguments.get("pool")
    st.subheader(plain(pool or f"Rollout {job.id}"), anchor=False)
    if job.state == "running":
        jobs.job_progress("rollout")
        st.fragment(_answers, run_every=3)(pool)
        return
    if job.state == "done":
        left = job.result["remaining"] + job.result["failed"]
        (st.warning if left else st.success)(plain(job.result["summary"]))
        for note in job.result["notes"]:
            st.caption(plain(note))
        if left:
            again = session.action(lambda: jobs.follow(retry_job(session.workspace(), job.id)))
            st.button("Run it again", on_click=again)
    else:
        jobs.job_report(job, "rollouts")
    _answers(pool)


def _answers(pool: str | None) -> None:
    if not (pool and (count := pool_size(session.workspace(), pool))):
        return
    session.link("review", f"Review the pool's {counted(count, 'row')}", pool=str(pool))
    newest = list_rows(
        session.workspace(), pool=pool, offset=max(0, count - _NEWEST_ROWS), limit=_NEWEST_ROWS
    )
    for row in reversed(newest.to_dict("records")):
        st.container(border=True).html(row_texts(row) + chips(row["flags"], wrong=row["flags"]))
