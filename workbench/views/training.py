"""Starting a run, and the checkpoints: their curves, their lineage, and how they compare."""

from pathlib import Path

import streamlit as st

from ledger.checkpoints import Checkpoint
from ledger.files import read_yaml
from pipelines.figures import lineage_graph, loss_curves, metric_curves
from pipelines.jobs.control import start_job
from pipelines.jobs.kinds import TRAINING_JOBS
from pipelines.status import Status
from pipelines.training.config import PROFILES
from pipelines.training.history import checkpoint_table, epoch_metrics
from workbench.parts import jobs, session
from workbench.parts.charts import chart, table
from workbench.parts.loop_bar import loop_bar
from workbench.parts.pickers import pick_checkpoint
from workbench.parts.text import duration, plain


def page() -> None:
    now = loop_bar("Training")
    jobs.job_progress(*TRAINING_JOBS)
    if now.build is None and not now.checkpoints:
        st.info("Training needs a build, and there is none yet.")
        session.link("home", "See the next step")
        return
    views = ["Curves", "Lineage", "Compare", "Seam loss"] if now.checkpoints else []
    view = session.choose_view([*views, "New run"])
    if view == "Curves":
        if checkpoint := pick_checkpoint(with_weights=True):
            _curves(checkpoint)
    elif view == "Lineage":
        _lineage()
    elif now.build is None:
        st.info("This needs a build, and there is none yet.")
        session.link("home", "See the next step")
    elif view == "New run":
        _new_run(now)
    elif len(now.checkpoints) < 2:
        st.info("This takes two checkpoints, and there is one. Fix a seam and press Retrain for a second.")
        session.link("seams", "Open the costliest seam")
    else:
        from workbench.parts import checkpoint_changes

        show = checkpoint_changes.comparison if view == "Compare" else checkpoint_changes.trend
        show([each.id for each in now.checkpoints], now.build.id)


def _curves(checkpoint: Checkpoint) -> None:
    if not (checkpoint.steps or checkpoint.epochs):
        st.info("This checkpoint was not trained here, so it has no curves. Pick another.")
        return
    about = [
        f"Trained with the profile {checkpoint.profile} from {checkpoint.parent or 'the base model'}, "
        f"on build {checkpoint.build}, in {duration(checkpoint.seconds)}.",
        *checkpoint.notes,
    ]
    if len(checkpoint.epochs) > 1:
        about.append(f"It holds the weights of epoch {checkpoint.kept_epoch.get('epoch')}.")
    st.caption(plain(" ".join(about)))
    losses, heads = st.columns(2, gap="medium")
    with losses:
        st.container(height=42, border=False).subheader("Loss", anchor=False)
        chart(loss_curves(checkpoint).update_layout(height=400))
    metrics = epoch_metrics(session.workspace(), checkpoint=checkpoint.id)
    if names := [name for name in metrics["metric"].unique() if name != "rows"]:
        with heads:
            with st.container(horizontal=True, height=42, border=False):
                st.subheader("Raw labels on val", anchor=False, width="stretch")
                metric = session.choose(
                    st.selectbox, "Metric", "metric", names, width=200, label_visibility="collapsed"
                )
            chart(metric_curves(metrics, metric).update_layout(height=400))


def _lineage() -> None:
    found = checkpoint_table(session.workspace())
    chart(lineage_graph(found))
    st.caption(
        "A line leads from a checkpoint to those started from it, and a star is the released one. "
        "Each val loss is on that run's own build."
    )
    table(
        found[::-1].assign(created=found["created"].str[:16].str.replace("T", " ")),
        created="created (UTC)",
        seconds=st.column_config.NumberColumn(format="%.0f"),
        val_loss=st.column_config.NumberColumn("val loss", format="%.3f"),
    )


def _new_run(now: Status) -> None:
    models = [each for each in reversed(now.checkpoints) if each.kind != "predictions"]
    starts: dict[str, dict[str, object]] = {"the usual checkpoint": {}, "the base model": {"fresh": True}}
    starts |= {each.id: {"start_from": each.id} for each in models}
    last = next((each.profile for each in models if each.profile in PROFILES), None)
    automatic = "full on a GPU, else quick"

    def start() -> None:
        form = st.session_state
        config = form["run-config"].strip() or None
        if limit := form["run-limit"]:
            config = (read_yaml(Path(config)) if config else {}) | {"model.max_length": limit}
        options = {
            "profile": None if form["run-profile"] == automatic else form["run-profile"],
            "config": config,
            "force": form["run-force"],
        }
        jobs.follow(start_job(session.workspace(), "train", **options, **starts[form["run-start"]]))

    if now.needs_build:
        st.warning("The newest build lacks your latest changes. Press Rebuild first, so that they count.")
    with st.form("run", border=False, width=560):
        profiles = [automatic, *PROFILES]
        st.selectbox("Profile", profiles, profiles.index(last or automatic), key="run-profile")
        st.caption(
            "`quick` tunes the top layers on a row's two ends. `full` tunes them all, and wants a GPU."
        )
        st.selectbox(
            "Start from",
            list(starts),
            key="run-start",
            help="Usually the released one, else the newest, unless it learnt from rows taken out since.",
        )
        st.number_input(
            "Token limit",
            min_value=16,
            max_value=8192,
            value=None,
            step=32,
            placeholder="the profile's",
            key="run-limit",
            help="`model.max_length`. A longer row loses its middle. A higher limit takes longer.",
        )
        st.text_input(
            "Config file", placeholder="optional: YAML that is laid over the profile", key="run-config"
        )
        st.checkbox("Train even if nothing has changed", key="run-force")
        job = jobs.latest_job(*TRAINING_JOBS)
        busy = job is not None and job.state == "running"
        st.form_submit_button("Start", type="primary", on_click=session.action(start), disabled=busy)
