"""A browser tab's state: its workspace, the view in its URL, and the messages waiting for it."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.errors import StreamlitAPIException

from ledger.errors import SeamsError
from ledger.workspace import Workspace, init_workspace
from workbench.parts.text import plain, shortened

PAGES = "_pages"
_MESSAGES, _ARRIVAL = "_messages", "_arrival"
_KEPT_RESULTS = 16

T = TypeVar("T")

_kept: dict[Hashable, Any] = {}  # The last used comes last.
_keeping = threading.Lock()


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
    asked = st.query_params.get(name)
    st.session_state[key] = next((each for each in options if str(each) == asked), options[0])
    if asked is not None and str(st.session_state[key]) != asked:
        stale_link(name)

    def remember() -> None:
        value = st.session_state[key]
        set_view(**{name: None if value is None or (value == options[0] and not keep) else str(value)})

    widget(label, options, key=key, on_change=remember, **extra)
    return st.session_state[key]


def choose_view(options: Sequence[str], name: str = "view") -> str:
    """One of a page's views, by a row of tabs. Only the chosen one is drawn."""
    return choose(st.segmented_control, "View", name, options, required=True, label_visibility="collapsed")


def typed(label: str, name: str, *, resets: Sequence[str] = (), **extra: Any) -> str:
    """A line of text, kept in the URL under `name`. A change takes the parameters in `resets` out."""
    key = f"url-{name}"
    st.session_state[key] = st.query_params.get(name, "")

    def remember() -> None:
        set_view(**{name: st.session_state[key] or None}, **dict.fromkeys(resets))

    return st.text_input(label, key=key, on_change=remember, **extra)


def number_in_url(name: str) -> int | None:
    """A whole number in the URL, or None."""
    asked = st.query_params.get(name)
    if asked is not None and not (asked.isdecimal() and len(asked) < 10):
        stale_link(name)
        return None
    return None if asked is None else int(asked)


def stale_link(name: str) -> None:
    """Say that the link by which this tab was opened asks for something that is not there."""
    if slot := st.session_state.get(_ARRIVAL):
        asked = shortened(st.query_params.get(name, ""), 60)
        slot.warning(plain(f"This link asks for {name} “{asked}”, which is not here. The default is shown."))


def set_view(**view: str | None) -> None:
    """Change parameters of the URL, as one step of the browser's history. None takes one out."""
    others = {name: st.query_params.get_all(name) for name in st.query_params if name not in view}
    given = {name: value for name, value in view.items() if value is not None}
    try:
        st.query_params.from_dict({**others, **given})
    except StreamlitAPIException:  # A widget is bound to one of the others.
        for name in view.keys() - given.keys():
            st.query_params.pop(name, None)
        st.query_params.update(given)


def kept(key: Hashable, compute: Callable[[], T], *, anew: bool = False) -> T:
    """What `compute` gives, shared by all tabs. `key` must name all that it depends on. None is not kept."""
    key = (workspace().root, key)
    with _keeping:
        if key in _kept and not anew:
            _kept[key] = _kept.pop(key)
            return _kept[key]
    if (result := compute()) is not None:
        with _keeping:
            _kept[key] = result
            if len(_kept) > _KEPT_RESULTS:
                del _kept[next(iter(_kept))]
    return result


def tell(message: str, *, failed: bool = False) -> None:
    """Show a message once the page has been drawn again."""
    st.session_state.setdefault(_MESSAGES, []).append((message, failed))


def show_messages() -> DeltaGenerator:
    # Always there, so that a message does not shift the identity of what follows.
    slot = st.container(key="messages")
    st.session_state[_ARRIVAL] = None if _ARRIVAL in st.session_state else slot
    for message, failed in st.session_state.pop(_MESSAGES, []):
        if failed:
            slot.error(plain(message))
        else:
            st.toast(plain(message), duration="long")
    return slot


def explained(error: Exception) -> str:
    """An error in words that say what to do. The traceback of an unforeseen one goes to the server's log."""
    if isinstance(error, SeamsError):
        return str(error)
    logging.getLogger(__name__).error("Unforeseen error", exc_info=error)
    cause = shortened(f"{type(error).__name__}: {error}", 300)
    return (
        f"That failed; your saved edits are safe. Reload the page, or run `seams check`. The cause: {cause}"
    )


def action(call: Callable[[], str | None]) -> Callable[[], None]:
    """A widget callback that tells the user what `call` returns, or why it was refused."""

    def callback() -> None:
        try:
            if message := call():
                tell(message)
        except Exception as error:
            tell(explained(error), failed=True)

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
