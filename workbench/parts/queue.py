"""A review queue: mined rows with suggested labels, saved together as one tranche."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from ledger.curation import list_rows
from pipelines.mining.suggesting import accept_rows, choices
from workbench.parts import session
from workbench.parts.row_card import row_texts
from workbench.parts.text import chips, counted, escaped

_ACCEPT, _SKIP, _REMOVE = "Accept", "Skip", "Remove"


def review_queue(
    queue: pd.DataFrame,
    key: str,
    *,
    anchor: bool,
    reason: str,
    more_like: Callable[[str], None] | None = None,
) -> bool:
    """Cards for the queue's undecided rows, and whether there are any. Whole anchors start accepted."""
    rows = list_rows(session.workspace(), ids=list(queue["id"]), status="candidate")
    if rows.empty:
        return False
    found: list[Any] = rows.merge(queue[["id", "why", "suggested", "model"]], on="id").to_dict("records")
    save = session.action(partial(_save, found, key, anchor, reason))
    label = "Promote the accepted as anchors" if anchor else "Save decisions"
    with st.form(f"queue-{key}", border=False, enter_to_submit=False):
        for row in found:
            _card(row, _key(key, row), _ACCEPT if anchor and not row["flags"] else _SKIP, more_like)
        with st.container(horizontal=True, vertical_alignment="center", key="queue-bar"):
            st.form_submit_button(label, type="primary", on_click=save, shortcut="Mod+Enter")
            st.caption(f"{counted(len(found), 'row')}. They are saved as one tranche, which Undo takes back.")
    st.html(
        """<style>div:has(> .st-key-queue-bar) { position: sticky; bottom: 0; padding: 0.6rem 0; z-index: 9;
        backdrop-filter: blur(200px); border-top: 1px solid #8884; }</style>"""
    )
    return True


def _key(queue: str, row: dict[str, Any]) -> str:
    """A widget keeps its value while it keeps its key, so a new suggestion needs a new one."""
    return f"{queue}-{row['id'][:12]}-{zlib.crc32(repr(row['suggested']).encode())}"


def _card(row: dict[str, Any], key: str, usual: str, more_like: Callable[[str], None] | None) -> None:
    schema = session.workspace().schema
    with st.container(border=True, key=f"queued-{key}"):
        texts, editor = st.columns([3, 2], gap="medium")
        said = [label for labels in (row["model"] or {}).values() for label in labels]
        note = f"<small>{escaped(row['why'])}</small> " + f"<small>· model says</small> {chips(said)}" * bool(
            said
        )
        facts = chips([row["id"][:12], *row["pools"], *row["flags"]], wrong=row["flags"])
        texts.html(f"{row_texts(row)}<div>{note}</div><div>{facts}</div>")
        with editor:
            for head, labels in row["suggested"].items():
                options = choices(schema, head)
                if schema.head(head).kind == "single":
                    st.segmented_control(head, options, default=next(iter(labels), None), key=f"{head}-{key}")
                else:
                    st.multiselect(head, options, labels, key=f"{head}-{key}", placeholder="Left unknown")
            with st.container(horizontal=True, vertical_alignment="center"):
                st.radio(
                    "Decision",
                    options := [_ACCEPT, _SKIP, _REMOVE],
                    options.index(usual),
                    key=f"decision-{key}",
                    horizontal=True,
                    label_visibility="collapsed",
                )
                if more_like:
                    st.form_submit_button(
                        "More like this",
                        key=f"like-{key}",
                        type="tertiary",
                        on_click=more_like,
                        args=[row["id"]],
                    )


def _save(rows: list[dict[str, Any]], key: str, anchor: bool, reason: str) -> str:
    def entered(name: str, row: dict[str, Any]) -> list[str]:
        value = st.session_state[f"{name}-{_key(key, row)}"]
        return value if isinstance(value, list) else [value] * (value is not None)

    accepted = {
        row["id"]: {head: entered(head, row) for head in row["suggested"]}
        for row in rows
        if entered("decision", row) == [_ACCEPT]
    }
    removed = [row["id"] for row in rows if entered("decision", row) == [_REMOVE]]
    if not (accepted or removed):
        return "Every row is set to Skip, so nothing was saved."
    seen = {row["id"]: row["version"] for row in rows}
    made = accept_rows(session.workspace(), accepted, remove=removed, anchor=anchor, reason=reason, seen=seen)
    promoted = counted(len(accepted), "anchor" if anchor else "row")
    return f"Tranche {made.tranche}: {promoted} promoted, {len(removed):,} removed."
