"""The probes, run on a checkpoint."""

from functools import partial

import streamlit as st

from ledger.probes import list_probes, remove_probes
from ledger.schema import split_key
from pipelines.audit.probing import run_probes
from pipelines.audit.unscored import count_unscored
from workbench.parts import session
from workbench.parts.pickers import pick_checkpoint
from workbench.parts.row_card import pager, row_texts
from workbench.parts.scoring import all_scored
from workbench.parts.text import chips, counted, plain


def page() -> None:
    st.title("Probes", anchor=False)
    st.caption("Fixed examples that are never trained on. The Probe button on any row adds one.")
    workspace = session.workspace()
    if (checkpoint := pick_checkpoint(with_weights=True)) is None:
        return
    if (probes := list_probes(workspace)).empty:
        st.info("There is no probe yet. Press Probe on a row that the classifier must always get right.")
        session.link("review", "Review")
        return
    if not all_scored(count_unscored(workspace, [checkpoint], probes), "probes", checkpoint=checkpoint.id):
        return
    run = run_probes(workspace, checkpoint=checkpoint.id)
    with st.container(horizontal=True):
        for suite in run.suites.itertuples():
            st.metric(plain(suite.suite), f"{suite.passed}/{suite.total}", border=True, width=160)
    if run.left_out:
        st.info(f"{counted(run.left_out, 'probe')} left out: this checkpoint trained on that prompt.")
    probes = probes.merge(run.probes[["id", "suite", "passed", "missed", "intruding"]], "left")
    probes = probes.sort_values("passed", kind="stable")
    for probe in probes[pager(len(probes), "probes")].to_dict("records"):
        with st.container(border=True):
            texts, verdict = st.columns([3, 2])
            texts.html(row_texts(probe))
            verdict.markdown(
                {True: ":blue-badge[passed]", False: ":orange-badge[failed]"}.get(probe["passed"], "left out")
            )
            for title, name in (
                ("Expects", "labels_yes"),
                ("Missed", "missed"),
                ("Fired wrongly", "intruding"),
            ):
                if isinstance(probe[name], list) and (labels := [split_key(key)[1] for key in probe[name]]):
                    verdict.html(
                        f"<small>{title}</small> {chips(labels, () if name == 'labels_yes' else labels)}"
                    )
            if not probe["shipped"]:
                retire = session.action(partial(_retire, probe["id"], probe["suite"]))
                verdict.button(
                    "Remove the probe", key=f"retire-{probe['suite']}-{probe['id']}", on_click=retire
                )


def _retire(id: str, suite: str) -> str:
    remove_probes(session.workspace(), [id], suite=suite)
    return "It is an ordinary row again."
