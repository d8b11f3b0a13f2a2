"""A browser tab's state: its workspace, the view in its URL, and the messages waiting for it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import streamlit as st

from ledger.errors import SeamsError
from ledger.workspace import Workspace, init_workspace
from workbench.parts.text import plain

PAGES = "_pages"
_MESSAGES = "_messages"

T = TypeVar("T")


def workspace() -> Workspace:
    if "_workspace" not in st.session_state:
        st.session_state["_workspace"] = init_workspace()
    return st.session_state["_workspace"]


def go_to(page: str, **view: str) -> None:
    st.switch_page(st.session_state[PAGES][page], query_params=view)


def link(page: str, label: str, **view: str) -> None:
    st.page_link(
        st.session_state[PAGES][page], label=label, query_params=view, icon=":material/arrow_forward:"
    )


def choose(
    widget: Callable[..., Any],
    label: str,
    name: str,
    options: Sequence[T],
    *,
    keep: bool = False,
    **extra: Any,
) -> T:
    """A widget's choice, kept in the URL under `name`. The default, the first, is left out unless `keep`."""
    key = f"url-{name}"
    st.session_state[key] = next(
        (each for each in options if str(each) == st.query_params.get(name)), options[0]
    )

    def remember() -> None:
        value = st.session_state[key]
        set_view(**{name: None if value is None or (value == options[0] and not keep) else str(value)})

    widget(label, options, key=key, on_change=remember, **extra)
    return st.session_state[key]


def set_view(**view: str | None) -> None:
    """Change parameters of the URL. None takes one out."""
    for name, value in view.items():
        if value is None:
            st.query_params.pop(name, None)
        else:
            st.query_params[name] = value


def tell(message: str, *, failed: bool = False) -> None:
    """Show a message once the page has been drawn again."""
    st.session_state.setdefault(_MESSAGES, []).append((message, failed))


def show_messages() -> None:
    slot = st.container()  # Always there, so that a message does not shift the identity of what follows.
    for message, failed in st.session_state.pop(_MESSAGES, []):
        if failed:
            slot.error(plain(message))
        else:
            slot.toast(plain(message), duration="long")


def action(call: Callable[[], str | None]) -> Callable[[], None]:
    """A widget callback that tells the user what `call` returns, or why it was refused."""

    def callback() -> None:
        try:
            if message := call():
                tell(message)
        except SeamsError as error:
            tell(str(error), failed=True)

    return callback


@contextmanager
def plain_errors() -> Iterator[None]:
    """Show bad input as a message, and carry on below the block."""
    try:
        yield
    except SeamsError as error:
        st.error(plain(str(error)))


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float, float], None]]:
    """A `progress` for work that the page waits for. It shows only while something is reported."""
    slot = st.empty()

    def report(stage: str, done: float, total: float) -> None:
        slot.progress(min(1.0, done / total) if total else 0.0, plain(stage))

    try:
        yield report
    finally:
        slot.empty()
