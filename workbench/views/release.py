"""The gates and the release log."""

import streamlit as st

from ledger.checkpoints import Checkpoint, released_checkpoint
from pipelines.gating.releasing import list_releases, roll_back
from workbench.parts import session
from workbench.parts.gates import gates_panel
from workbench.parts.loop_bar import loop_bar
from workbench.parts.pickers import pick_checkpoint


def page() -> None:
    loop_bar("Release")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if (checkpoint := pick_checkpoint()) is None:
            return
        view = session.choose(st.segmented_control, "View", "view", ["Gates", "Log"])
        released = released_checkpoint(session.workspace())
        st.caption(f"Released: {released.id if released else 'none yet'}", text_alignment="right")
    if view == "Gates":
        gates_panel(checkpoint)
        session.link("training", "Compare two checkpoints, row by row", view="Compare")
        session.link("settings", "Change the gates' limits", view="Gates")
    else:
        _log(released)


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
