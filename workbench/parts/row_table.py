"""A queue as a table: a page of rows, the selected one's card, and edits of many with a preview."""

import zlib
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from ledger.curation import StaleView, bulk_edit
from ledger.curation.edits import Action
from pipelines.mining.suggesting import choices, given_labels
from pipelines.review.queues import Queue, queue_rows
from pipelines.review.saving import promotion_warnings
from workbench.parts import session
from workbench.parts.row_card import row_card
from workbench.parts.text import counted, escaped, plain, shortened, visible

_PAGE_SIZE = 50
_CELL = 300
_PREVIEW = "_bulk-preview"
_EDITS: dict[str, Action | None] = {"Promote": "promote", "Remove": "remove", "Edge": "edge", "Relabel": None}


def row_table(queue: Queue) -> None:
    bar = st.container(horizontal=True, vertical_alignment="center")
    with bar:
        start = (_page(-(-len(queue) // _PAGE_SIZE)) - 1) * _PAGE_SIZE
    numbers = queue.numbers[start : start + _PAGE_SIZE]
    rows = queue_rows(session.workspace(), queue, slice(start, start + _PAGE_SIZE))
    # A selection is a list of positions, so it must not outlive the rows that were in them.
    key = f"table-{zlib.crc32(numbers.tobytes())}"
    _, *heads = session.workspace().schema.heads
    widths = {"prompt": 250, "response": 250} | dict.fromkeys(heads, 240)
    shown = st.dataframe(
        _lines(rows),
        key=key,
        hide_index=True,
        on_select="rerun",
        selection_mode="multi-row",
        row_height=28,
        height=38 + 28 * min(len(rows), 11),
        placeholder="",
        column_config={name: st.column_config.TextColumn(width=width) for name, width in widths.items()},
    )
    selected = list(shown.selection.rows)
    with bar:
        st.caption(
            counted(len(queue), "row") + f", {len(selected)} selected" * bool(selected), width="stretch"
        )
        pressed = [name for name in _EDITS if st.button(f"{name}…", help="Shows its effect first.")]
    if pressed:
        st.session_state.pop(_PREVIEW, None)
        st.dialog(f"{pressed[0]} rows", width="medium")(_bulk)(pressed[0], queue, numbers[selected])
    if selected or len(rows) == 1:
        row = rows[selected[-1] if selected else 0]
        row_card(row, "table", note=f"<small>{escaped(row['why'])}</small>", reason=queue.title)
    else:
        st.caption("Tick a row to read and edit it here.")


def _page(pages: int) -> int:
    page = min(session.number_in_url("page") or 1, pages)
    if pages > 1:
        st.session_state["table-page"] = page
        st.number_input(
            "Page",
            1,
            pages,
            key="table-page",
            on_change=lambda: session.set_view(page=str(st.session_state["table-page"])),
            label_visibility="collapsed",
            width=140,
        )
        st.caption(f"of {counted(pages, 'page')}", width="content")
    return page


def _lines(rows: list[dict[str, Any]]) -> pd.DataFrame:
    def cell(text: str | None) -> str:
        return shortened(visible(text or ""), _CELL)

    schema = session.workspace().schema
    lines = [
        {"prompt": cell(row["prompt"]), "response": cell(row["response"])}
        | {head: ", ".join(labels) for head, labels in given_labels(schema, row).items()}
        | {"status": row["status"], "split": row["split"], "why": row["why"], "id": row["id"][:12]}
        for row in rows
    ]
    first, *others = schema.heads
    order = ["prompt", "response", first, *others[:1], "status", "split", "why", *others[1:], "id"]
    found = pd.DataFrame(lines, columns=order).fillna("")
    return found.loc[:, (found != "").any()]


@session.plain_errors()
def _bulk(name: str, queue: Queue, selected: np.ndarray) -> None:
    workspace, action = session.workspace(), _EDITS[name]
    scopes = {f"The {counted(len(selected), 'selected row')}": selected} if len(selected) else {}
    scopes[f"Everything that matches: {counted(len(queue), 'row')}"] = queue.numbers
    scope = st.radio("Rows", list(scopes), label_visibility="collapsed")
    labels = {} if action else _label_changes()
    if not (action or any(labels.values())):
        st.info("Choose a label to see the effect.")
        return
    if st.session_state.get(_PREVIEW, [None])[0] != (about := [scope, labels]):
        with st.spinner("Trying it out"):
            tried = bulk_edit(workspace, scopes[scope], action, **labels, dry_run=True)
            warnings = promotion_warnings(workspace, scopes[scope]) if action == "promote" else []
        st.session_state[_PREVIEW] = [about, tried, warnings]
    _, preview, warnings = st.session_state[_PREVIEW]
    st.info(plain(f"Preview: {preview.summary}"))
    for warning in warnings:
        st.warning(plain(warning))
    with st.form("bulk", border=False, enter_to_submit=False):
        reason = st.text_input("Reason", placeholder="Kept with the tranche")
        apply = st.form_submit_button("Apply as one tranche", type="primary", disabled=not preview.changed)
    if apply:
        del st.session_state[_PREVIEW]
        try:
            made = bulk_edit(
                workspace, scopes[scope], action, **labels, reason=reason or queue.title, as_of=preview.as_of
            )
            session.tell(
                f"Tranche {made.tranche} changed {counted(made.changed, 'row')}. Undo takes it back."
            )
        except StaleView as error:
            session.tell(str(error), failed=True)
        st.rerun()


def _label_changes() -> dict[str, Any]:
    schema = session.workspace().schema
    keys = [f"{head}/{label}" for head in schema.heads for label in choices(schema, head)]
    several = [key for key in keys if schema.head(key.partition("/")[0]).kind == "multi"]
    give, take = st.columns(2)
    return {
        "add": give.multiselect("Give", keys, placeholder="Labels that become yes"),
        "drop": take.multiselect("Take away", several, placeholder="Labels that become no"),
    }
