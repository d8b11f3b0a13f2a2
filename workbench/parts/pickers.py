"""Choosing what a page is about: a checkpoint, a line of a list, a page of many."""

from collections.abc import Mapping, Sequence
from functools import partial

import streamlit as st

from ledger.checkpoints import Checkpoint, list_checkpoints
from workbench.parts import session


def pick_checkpoint(*, with_weights: bool = False, default: str | None = None) -> Checkpoint | None:
    """The checkpoint in the URL, else `default`, else the newest. With none to pick, it says what to do."""
    every = [
        each
        for each in list_checkpoints(session.workspace())
        if not with_weights or each.kind != "predictions"
    ]
    if not every:
        st.info("There is no checkpoint yet. Training on a build makes one.")
        session.link("home", "See the next step")
        return None
    by_id = {each.id: each for each in sorted(every, key=lambda each: (each.id != default, -each.number))}

    def describe(id: str) -> str:
        each = by_id[id]
        return " ".join(filter(None, [id, each.name, each.kind != "trained" and f"({each.kind})"]))  # type: ignore[list-item]

    return by_id[
        session.choose(st.selectbox, "Checkpoint", "checkpoint", list(by_id), format_func=describe, width=190)
    ]


def pick_line(name: str, lines: Mapping[str, str], chosen: str, *, resets: Sequence[str] = ()) -> None:
    """A list in which a click puts a line's id in the URL under `name`. `lines` is Markdown by id."""
    with st.container(key=f"lines-{name}", gap=None):
        for id, label in lines.items():
            show = partial(session.set_view, **{name: id}, **dict.fromkeys(resets))
            key = f"{'chosen' if id == chosen else 'line'}-{name}-{id}"
            st.button(label, key=key, on_click=show, width="stretch")


def pick_page(name: str, count: int, size: int) -> int:
    """The offset of the page that the URL has under `name`, with the means to turn it."""
    pages = max(1, -(-count // size))
    page, key = min(max(1, session.number_in_url(name) or 1), pages), f"url-{name}"

    def remember() -> None:
        session.set_view(**{name: str(st.session_state[key]) if st.session_state[key] > 1 else None})

    if pages > 1:
        if st.session_state.get(key, 1) != page:
            st.session_state[key] = page
        st.pagination(pages, key=key, on_change=remember)
    return (page - 1) * size
