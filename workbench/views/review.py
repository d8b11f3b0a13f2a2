"""A queue of rows, reviewed by keyboard or shown as a table. The URL holds queue, filter and position."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st

from ledger.building.folder import SPLITS
from ledger.curation import newest_tranche, pool_names
from ledger.curation.filters import conditions, forget_filter, save_filter, saved_filters
from ledger.curation.listing import RowFilter
from ledger.curation.state import STATUSES
from ledger.errors import SeamsError
from pipelines.audit.seams import Seam
from pipelines.jobs.control import start_job
from pipelines.review.queues import QUEUES, Queue, open_queue
from pipelines.review.ranking import Need, stored_seams
from pipelines.status import Status
from workbench.parts import jobs, session
from workbench.parts.loop_bar import loop_bar
from workbench.parts.reviewer import is_on_screen, reviewer
from workbench.parts.row_table import row_table
from workbench.parts.text import plain

_OPEN = "_review-queue"
_VIEWS = {"keys": "Keyboard", "table": "Table"}
_BY_MODEL = ("seam", "suspects")
_OF_QUEUE = ("head", "source", "target", "checkpoint", "filter")
_OF_FILTER = ("pool", "status", "split", "label", "tranche", "regex", "id", "text")
_EMPTY = {
    "pool": "This pool has no candidate left. Choose another, or import more rows.",
    "seam": "No val row is on this seam. Choose another.",
    "suspects": "No label on this head is in doubt. Try another head.",
    "conflicts": "No row's labels contradict each other or a source. Choose another queue.",
    "edge": "The edge bucket is empty. Press E on a row that is too unclear to train on.",
}


def page() -> None:
    now = loop_bar("Review")
    if not now.rows:
        st.info("There are no rows to review yet.")
        session.link("importing", "Import a file")
        return
    pools = pool_names(session.workspace())
    with st.container(horizontal=True, vertical_alignment="center"):
        kind = _select("Queue", "queue", list(QUEUES), QUEUES.get, also=_OF_QUEUE + _OF_FILTER, width=200)
        chosen = _choose_within(kind, now, pools)
        session.typed(
            "Search",
            "text",
            resets=("row", "page"),
            placeholder="Search the texts",
            label_visibility="collapsed",
        )
        _filters(kind, pools)
        view = session.choose(
            st.segmented_control,
            "View",
            "view",
            list(_VIEWS),
            format_func=_VIEWS.get,
            label_visibility="collapsed",
        )
    if isinstance(chosen, str):
        st.info(chosen)
        return
    where = _where()
    name = json.dumps([kind, chosen, where])
    queue = _opened(name, view, now, kind, chosen | where)
    for need in queue.needs:
        _offer(need)
    if not len(queue):
        if not queue.needs:
            narrowed = where.keys() - {"pool"} if kind == "pool" else where
            st.info(_EMPTY[kind] if kind in _EMPTY and not narrowed else "No row matches. Loosen a filter.")
    elif view == "table":
        row_table(queue)
    else:
        build = now.build.id if now.build else None
        reviewer(queue, name, start=_start(queue), checkpoint=st.query_params.get("checkpoint"), build=build)


def _choose_within(kind: str, now: Status, pools: list[str]) -> dict[str, Any] | str:
    """The choice that a kind of queue needs, as options of `open_queue`, or else what to do first."""
    workspace, checkpoint = session.workspace(), st.query_params.get("checkpoint")
    if kind in _BY_MODEL and not (now.checkpoints and now.build):
        return "This queue needs a checkpoint. Press **Train** first."
    if kind == "pool":
        if not st.query_params.get("pool"):
            session.set_view(pool=pools[-1])
        _select("Pool", "pool", pools[::-1], keep=True, width=220)
    elif kind == "suspects":
        return {
            "head": _select("Head", "head", list(workspace.schema.heads), width=170),
            "checkpoint": checkpoint,
        }
    elif kind == "seam":
        return _choose_seam(now, checkpoint)
    elif kind == "saved":
        if not (names := list(saved_filters(workspace))):
            return (
                "No filter is saved yet. Choose **All rows**, set **Filters**, and save them there by name."
            )
        return {"filter": _select("Filter", "filter", names, keep=True, width=220)}
    return {}


def _choose_seam(now: Status, checkpoint: str | None) -> dict[str, Any] | str:
    about = (checkpoint, now.checkpoints[-1].id, now.build and now.build.id, _jobs_done())
    seams, needs = _while(about, "_review-seams", lambda: stored_seams(session.workspace(), checkpoint))
    asked = Seam(*(st.query_params.get(name, "") for name in Seam._fields))
    if not (asked.source and asked.target):
        if not seams:
            for need in needs:
                _offer(need)
            return "No seam is known yet. The Seams page shows val rows with a thin margin."
        asked = seams[0]
        session.set_view(**asked._asdict())
    options = list(dict.fromkeys([*seams, asked]))
    st.session_state["review-seam"] = asked
    st.selectbox(
        "Seam",
        options,
        key="review-seam",
        on_change=lambda: _narrow(**st.session_state["review-seam"]._asdict()),
        label_visibility="collapsed",
        width=330,
    )
    return asked._asdict() | {"head": asked.head or None, "checkpoint": checkpoint}


def _filters(kind: str, pools: list[str]) -> None:
    hidden = [name for name in _OF_FILTER if name != "text" and (name, kind) != ("pool", "pool")]
    said = ", ".join(f"{name} {value}" for name in hidden if (value := st.query_params.get(name)))
    label = plain(said if len(said) <= 28 else said[:27] + "…") or "Filters"
    with st.popover(
        label, icon=":material/filter_list:", type="primary" if said else "secondary", key="filters"
    ):
        options = {"status": STATUSES, "split": SPLITS, "label": session.workspace().schema.label_keys()}
        with st.container(horizontal=True, width=460):
            for name, values in (({} if kind == "pool" else {"pool": pools}) | options).items():
                _condition(name.capitalize(), name, values)
            _condition("Tranche", "tranche", placeholder="Its number")
            _condition("Row id", "id", placeholder="Its first characters")
            _condition("Regular expression", "regex", placeholder="RE2 syntax")
        st.button("Clear the filters", on_click=lambda: _narrow(**dict.fromkeys([*hidden, "text"])))
        if kind not in _BY_MODEL:
            with (
                st.form("save-filter", border=False),
                st.container(horizontal=True, vertical_alignment="bottom"),
            ):
                st.text_input("Save as a queue", key="filter-name", placeholder="A name")
                st.form_submit_button("Save the filter", on_click=session.action(_save_filter))
        if kind == "saved" and (saved := st.session_state.get("url-filter")):
            st.button("Delete this saved filter", on_click=session.action(partial(_forget_filter, saved)))


def _save_filter() -> str:
    name = st.session_state["filter-name"].strip()
    _, queue = st.session_state.get(_OPEN, (None, None))
    save_filter(session.workspace(), name, **(queue.where if queue is not None else {}) | _where())
    _narrow(**dict.fromkeys(_OF_FILTER), queue="saved", filter=name)
    return f"Saved the filter {name}."


def _forget_filter(name: str) -> str:
    forget_filter(session.workspace(), name)
    _narrow(filter=None)
    return f"Deleted the filter {name}. No row has changed."


def _where() -> RowFilter:
    given: Any = {name: st.query_params.get(name) for name in _OF_FILTER}
    given["ids"] = (given.pop("id") or "").replace(",", " ").split()
    if tranche := given["tranche"]:
        if not tranche.strip().isdecimal():
            raise SeamsError(f"A tranche is a number, which '{tranche}' is not. Change it under Filters.")
        given["tranche"] = int(tranche)
    return conditions(given)


def _opened(name: str, view: str, now: Status, kind: str, options: Any) -> Queue:
    """A table follows each edit. Under the reviewer the queue stays as it was opened, so no row shifts."""
    workspace = session.workspace()
    about: tuple[Any, ...] = (name, view)
    if kind in _BY_MODEL:
        about += (now.checkpoints[-1].id, _jobs_done())
    if view == "table":
        about += (newest_tranche(workspace), now.build and now.build.id)
    elif not is_on_screen():
        st.session_state.pop(_OPEN, None)
    return _while(about, _OPEN, lambda: open_queue(workspace, kind, **options))


def _while(about: object, key: str, make: Callable[[], Any]) -> Any:
    """What `make` gives, kept for this tab alone while `about` stays the same."""
    if st.session_state.get(key, (None,))[0] != about:
        st.session_state[key] = (about, make())
    return st.session_state[key][1]


def _jobs_done() -> tuple[str, str] | None:
    job = jobs.latest_job("audit", "evidence")
    return (job.id, job.state) if job and job.state != "running" else None


def _start(queue: Queue) -> int:
    if not (row := st.query_params.get("row")):
        return 0
    try:
        return min(queue.position(session.workspace(), row), len(queue) - 1)
    except SeamsError as error:
        st.toast(plain(f"{error} The queue starts at its first row."))
        return 0


def _offer(need: Need) -> None:
    job = jobs.latest_job(need.kind)
    if job and job.state == "running":
        jobs.job_progress(need.kind)
        return
    start = partial(start_job, session.workspace(), need.kind, **need.arguments)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(need.cause, width="content")
        st.button(need.label, on_click=session.action(lambda: jobs.follow(start())))


def _narrow(**view: str | None) -> None:
    """Change the URL. Other rows are shown then, so the position goes."""
    session.set_view(**view, row=None, page=None)


def _select(
    label: str,
    name: str,
    options: Sequence[str],
    describe: Callable[[str], str | None] = str,
    *,
    also: Sequence[str] = (),
    keep: bool = False,
    width: int,
) -> str:
    """A choice in the URL, whose change clears the parameters `also`. An unknown one stays, to be refused."""
    key, value = f"url-{name}", st.query_params.get(name) or options[0]

    def remember() -> None:
        new = st.session_state[key]
        _narrow(**dict.fromkeys(also) | {name: new if keep or new != options[0] else None})

    st.session_state[key] = value
    st.selectbox(
        label,
        list(dict.fromkeys([*options, value])),
        format_func=lambda each: describe(each) or each,
        key=key,
        on_change=remember,
        label_visibility="collapsed",
        width=width,
    )
    return value


def _condition(label: str, name: str, options: Sequence[str] | None = None, placeholder: str = "any") -> None:
    """One field of the filters. A closed popover hears of no new value, so each value has its own key."""
    value = st.query_params.get(name) or None
    key = f"condition-{name}-{value}"

    def remember() -> None:
        _narrow(**{name: st.session_state[key] or None})

    look: Any = {"key": key, "on_change": remember, "placeholder": placeholder, "width": 220}
    if options is None:
        st.text_input(label, value or "", **look)
    else:
        offered = list(dict.fromkeys(["", *options, value or ""]))
        st.selectbox(label, offered, offered.index(value or ""), lambda each: each or placeholder, **look)
