"""A case's anchors: mining the pools, and rolling out more rows to mine."""

from typing import Any

import streamlit as st

from ledger.cases import Case
from ledger.checkpoints import Checkpoint
from ledger.curation import list_pools
from pipelines.jobs.control import list_jobs, start_job
from pipelines.mining.anchors import mine_anchors, nearest_prompts
from workbench.parts import jobs, session
from workbench.parts.model_form import checked, pick_model, pick_settings
from workbench.parts.queue import review_queue
from workbench.parts.text import plain

_BRIEFLY = {"shortlist": 200, "reads": 150}


def anchors_panel(case: Case, checkpoint: Checkpoint) -> None:
    workspace = session.workspace()
    around = _around(case, checkpoint)
    pools = list_pools(workspace)
    waiting = dict(zip(pools["pool"], pools["candidates"], strict=True))
    if not any(waiting.values()):
        st.info("No pool has a candidate left. Roll out more answers, or import some.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.multiselect(
            "Pools",
            [pool for pool, count in waiting.items() if count],
            format_func=lambda pool: f"{pool} ({waiting[pool]:,})",
            placeholder="All pools",
        )
        count = st.number_input("Rows", 1, 200, 15, width=130)
        thorough = st.toggle("Thorough", help="The model reads thousands of rows, not a few hundred.")
        if st.button("Mine anchors", type="primary"):
            asked = {"pools": chosen, "count": count} | ({} if thorough else _BRIEFLY)
            jobs.follow(start_job(workspace, "mine_anchors", **around, **asked))
            st.rerun()
    runs = [job for job in list_jobs(workspace) if job.kind == "mine_anchors"]
    job = next((job for job in runs if around.items() <= job.arguments.items()), None)
    if job is None:
        st.caption(
            "For a support gap: a few varied rows near this seam, none of them from a held-out prompt."
        )
    elif job.state == "running":
        jobs.job_progress("mine_anchors")
    elif job.state != "done":
        jobs.job_report(job, "anchors")
    else:
        # The job left its vectors and scores in the workspace, so the same call is now quick.
        if (key := f"_anchors-{job.id}") not in st.session_state:
            with session.progress_bar() as progress:
                st.session_state[key] = mine_anchors(workspace, **job.arguments, progress=progress)
        mined = st.session_state[key]
        st.caption(plain(mined.summary))
        waits = review_queue(mined.queue, job.id, anchor=True, reason=f"{case.title}, anchors")
        if len(mined.queue) and not waits:
            st.success("Every row of this queue is decided. Press **Retrain**, then see the **Re-audit**.")


def rollout_panel(case: Case, checkpoint: Checkpoint) -> None:
    workspace, pool = session.workspace(), f"case-{case.id}"
    form, listed = st.columns([2, 3], gap="large")
    outcome = listed.container()
    with listed:
        count = st.number_input("Nearest training prompts", 1, 500, 16, width=220)
        if (key := f"_prompts-{case.id}-{checkpoint.id}-{count}") not in st.session_state:
            with session.progress_bar() as progress:
                around = _around(case, checkpoint)
                st.session_state[key] = nearest_prompts(workspace, **around, count=count, progress=progress)
        prompts = st.session_state[key]
        st.dataframe([{"prompt": each["prompt"]} for each in prompts], height=400, row_height=28)
    with form:
        model, settings = pick_model("case"), pick_settings("case")

        def start() -> None:
            jobs.follow(
                start_job(workspace, "rollout", prompts=prompts, pool=pool, **checked(model), **settings)
            )

        if st.button("Roll out more answers", type="primary"):
            session.action(start)()
            st.rerun()
        st.caption(f"They go to the pool {pool}. For new ones next time, raise the answers a prompt.")
    job = next((job for job in list_jobs(workspace) if job.arguments.get("pool") == pool), None)
    with outcome:
        if job and job.state == "running":
            jobs.job_progress(job.kind)
        elif job and job.state == "done":
            st.success(plain(job.result["summary"]))
            st.button("Go on to the anchors", on_click=lambda: session.set_view(step="Anchors"))
        elif job:
            jobs.job_report(job, "case")


def _around(case: Case, checkpoint: Checkpoint) -> dict[str, Any]:
    seam = {"source": case.source, "target": case.target, "head": case.head}
    return seam | {"checkpoint": checkpoint.id, "misses": case.misses}
