"""Choosing the checkpoint that a page is about."""

import streamlit as st

from ledger.checkpoints import Checkpoint, list_checkpoints
from workbench.parts import session


def pick_checkpoint(*, with_weights: bool = False) -> Checkpoint | None:
    """The checkpoint in the URL, by default the newest. With none to pick, it says what to do."""
    every = [
        each
        for each in list_checkpoints(session.workspace())
        if not with_weights or each.kind != "predictions"
    ]
    if not every:
        st.info("There is no checkpoint yet. Home shows the next step.")
        session.link("home", "Home")
        return None
    by_id = {each.id: each for each in reversed(every)}

    def describe(id: str) -> str:
        each = by_id[id]
        return " ".join(filter(None, [id, each.name, each.kind != "trained" and f"({each.kind})"]))  # type: ignore[list-item]

    return by_id[
        session.choose(st.selectbox, "Checkpoint", "checkpoint", list(by_id), format_func=describe, width=190)
    ]
