"""Checkpoints, their curves, and the jobs."""

import pandas as pd
import streamlit as st

from pipelines.figures import loss_curves, metric_curves
from pipelines.jobs.control import list_jobs, start_job
from pipelines.training.config import PROFILES, default_profile
from pipelines.training.history import checkpoint_table, epoch_metrics
from workbench.parts import jobs, session
from workbench.parts.loop_bar import TRAINING_JOBS, loop_bar
from workbench.parts.pickers import pick_checkpoint
from workbench.parts.text import plain


def page() -> None:
    now = loop_bar("Training")
    workspace = session.workspace()
    jobs.job_progress(*TRAINING_JOBS)
    if now.build:
        _other_run([each.id for each in reversed(now.checkpoints) if each.kind != "predictions"])
    if checkpoint := pick_checkpoint(with_weights=True):
        for note in checkpoint.notes:
            st.caption(plain(note))
        if len(checkpoint.epochs) > 1:
            st.caption(f"It holds the weights of epoch {checkpoint.kept_epoch.get('epoch')}.")
        losses, heads = st.columns(2)
        losses.subheader("Loss", anchor=False)
        losses.plotly_chart(loss_curves(checkpoint), config={"displayModeBar": False})
        metrics = epoch_metrics(workspace, checkpoint=checkpoint.id)
        if names := [name for name in metrics["metric"].unique() if name != "rows"]:
            metric = session.choose(
                heads.selectbox, "On val, by head", "metric", names, width=220, label_visibility="collapsed"
            )
            heads.plotly_chart(metric_curves(metrics, metric), config={"displayModeBar": False})
        st.subheader("Checkpoints", anchor=False)
        st.dataframe(
            checkpoint_table(workspace)[::-1].replace({None: pd.NA}), hide_index=True, placeholder=""
        )
    if finished := [job for job in list_jobs(workspace) if job.state != "running"]:
        st.subheader("Jobs", anchor=False)
        for job in finished[:10]:
            jobs.job_report(job)


def _other_run(checkpoints: list[str]) -> None:
    starts = {"the usual checkpoint": {}, "the base model": {"fresh": True}} | {
        id: {"start_from": id} for id in checkpoints
    }
    with st.expander("Train with other settings"), st.form("other-run", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            profile = st.selectbox("Profile", PROFILES, PROFILES.index(default_profile()))
            start = st.selectbox("Start from", list(starts))
            config = st.text_input("Config file", placeholder="optional")
        if st.form_submit_button("Start"):
            options = {"profile": profile, "config": config or None, **starts[start]}
            jobs.follow(start_job(session.workspace(), "train", **options))
            st.rerun()
