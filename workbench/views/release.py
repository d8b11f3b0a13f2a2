"""The gates, the comparison of two checkpoints, and the release log."""

import streamlit as st

from ledger.checkpoints import Checkpoint, released_checkpoint
from ledger.files import validated
from pipelines.gating.comparing import SEAM, compare_checkpoints
from pipelines.gating.releasing import list_releases, roll_back
from pipelines.gating.settings import GateSettings, gate_settings
from workbench.parts import session
from workbench.parts.gates import gates_panel
from workbench.parts.loop_bar import loop_bar
from workbench.parts.pickers import pick_checkpoint
from workbench.parts.row_card import row_cards
from workbench.parts.text import chips, counted, plain

_LIMITS = {
    "extra_errors": ("More raw errors allowed, in each direction", 0, None),
    "broken_probes": ("Broken probes allowed, in each suite", 0, None),
    "closed_share": ("Share of a case's misses that closes it", 0.01, 1.0),
    "noise": ("A seam is worse below this p", 0.001, 0.999),
    "min_rows": ("Fewest rows that count as evidence", 1, None),
}


def page() -> None:
    now = loop_bar("Release")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if (checkpoint := pick_checkpoint()) is None:
            return
        view = session.choose(st.segmented_control, "View", "view", ["Gates", "Compare", "Log", "Limits"])
        released = released_checkpoint(session.workspace())
        st.caption(f"Released: {released.id if released else 'none yet'}", text_alignment="right")
    if view == "Gates":
        gates_panel(checkpoint)
    elif view == "Compare":
        others = [each.id for each in reversed(now.checkpoints) if each.id != checkpoint.id]
        _compare(checkpoint, sorted(others, key=lambda id: not released or id != released.id))
    elif view == "Log":
        _log(released)
    else:
        _limits()


def _compare(checkpoint: Checkpoint, others: list[str]) -> None:
    if not others:
        st.info("There is no other checkpoint to compare it with.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        before = session.choose(st.selectbox, "Before", "before", others, width=190)
        labels = session.choose(st.segmented_control, "Labels", "labels", ["decoded", "raw"])
    with session.progress_bar() as progress:
        done = compare_checkpoints(
            session.workspace(), before, checkpoint.id, decoded=labels == "decoded", progress=progress
        )
    heads = [f"{each.head}: {each.fixed} fixed, {each.broken} broken" for each in done.heads.itertuples()]
    st.caption(plain(" · ".join([f"{counted(done.rows, 'val row')}, {done.left_out:,} left out", *heads])))
    seams = done.seams[done.seams["fixed"] + done.seams["broken"] > 0]
    if seams.empty:
        st.success("No row changed seams.")
        return
    noise = st.column_config.NumberColumn(format="%.3f", help="The chance of growing so much by luck.")
    picked = st.dataframe(
        seams,
        key=f"versus-{before}-{checkpoint.id}-{labels}",
        hide_index=True,
        on_select="rerun",
        selection_mode="single-cell",
        column_config={"p": noise},
        row_height=28,
        height=min(260, 38 + 28 * len(seams)),
    )
    line = min(next((line for line, _ in picked.selection.cells), 0), len(seams) - 1)
    rows = done.changes.merge(seams[SEAM].iloc[[line]]).sort_values("change")
    st.subheader(plain(f"{rows['source'].iloc[0]} → {rows['target'].iloc[0]}"), anchor=False)
    notes = {each.id: chips([each.change], wrong=["broken"]) for each in rows.itertuples()}
    row_cards(list(rows["id"]), f"versus-{line}", notes=notes)


def _log(released: Checkpoint | None) -> None:
    if (log := list_releases(session.workspace())).empty:
        st.info("Nothing was released yet, so the newest checkpoint is the one in use.")
        return
    st.dataframe(log, hide_index=True, placeholder="")
    if released:
        with st.form("rollback", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input("Reason", key="rollback-reason")
            back = session.action(
                lambda: roll_back(session.workspace(), reason=st.session_state["rollback-reason"]).summary
            )
            st.form_submit_button(f"Roll {released.id} back", on_click=back)


def _limits() -> None:
    def save() -> str:
        entered = {name: st.session_state[f"limit-{name}"] for name in _LIMITS}
        session.workspace().save_settings("gates", validated(GateSettings, entered, "The limits"))
        return "The limits are saved."

    now = gate_settings(session.workspace())
    with st.form("limits", border=False, width=420):
        for name, (label, least, most) in _LIMITS.items():
            st.number_input(label, least, most, getattr(now, name), key=f"limit-{name}")
        st.form_submit_button("Save", on_click=session.action(save))
