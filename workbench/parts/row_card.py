"""A row with its texts, its labels, and the means to edit it."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from ledger.curation import Decision, decide, list_rows, supersede
from ledger.curation.edits import Action
from ledger.probes import add_probes
from ledger.schema import Schema
from pipelines.mining.suggesting import choices, given_labels
from workbench.parts import session
from workbench.parts.pickers import pick_page
from workbench.parts.text import chips, plain, row_part

Row = Mapping[str, Any]
_PAGE_SIZE = 8
_TEXTS = ("prompt", "thought", "response")
_DONE = {None: "Relabelled", "promote": "Promoted", "remove": "Removed", "edge": "Sent to edge"}


def row_cards(
    ids: Sequence[str],
    key: str,
    *,
    notes: Mapping[str, str] | Callable[[list[str]], Mapping[str, str]] | None = None,
    reason: str = "",
    narrow: bool = False,
) -> None:
    """Cards for these rows, a page at a time. `reason` goes with each edit.

    `notes` is HTML by row id, or gives that for the ids on show.
    """
    cards = st.container()
    shown = list(ids[pager(len(ids), key)])
    said = notes(shown) if callable(notes) else notes or {}
    for row in list_rows(session.workspace(), ids=shown).to_dict("records") if shown else ():
        with cards:
            row_card(row, key, note=said.get(row["id"], ""), reason=reason, narrow=narrow)


def pager(count: int, key: str) -> slice:
    """The part of `count` items that is on show."""
    start = pick_page(f"page-{key}", count, _PAGE_SIZE)
    return slice(start, start + _PAGE_SIZE)


def row_card(row: Row, key: str, *, note: str = "", reason: str = "", narrow: bool = False) -> None:
    """One line of `list_rows`. An edit is refused if the row has changed since it was drawn."""
    with st.container(border=True, key=f"row-{key}-{row['id'][:12]}"):
        facts = chips([row["id"][:12], row["status"], *row_facts(row)], wrong=row["flags"])
        editor: Any
        if narrow:
            given = chips(
                each for labels in given_labels(session.workspace().schema, row).values() for each in labels
            )
            labelled = f"<div><small>labelled</small> {given or 'nothing'}</div>"
            st.html(f'<div class="narrow">{row_texts(row)}</div>{labelled}{note}')
            foot = st.container(horizontal=True, vertical_alignment="center")
            foot.html(facts, width="stretch")
            editor = foot.popover("Edit", key=f"edit-{key}-{row['id']}-{row['version']}", on_change="rerun")
            shown = editor.open
        else:
            texts, editor = st.columns([3, 2], gap="medium")
            texts.html(row_texts(row) + note)
            texts.html(facts)
            shown = True
        if shown and row["status"] != "superseded":
            with editor:
                _editor(row, f"{key}-{row['id']}-{row['version']}", reason)


def row_facts(row: Row) -> list[str]:
    """A row's split, pools and flags, and whether it is an anchor or has a thought that is not shown."""
    marks = ["anchor" * row["anchor"], "thought hidden" * (row["thought_state"] == "hidden")]
    return list(filter(None, [row["split"], *row["pools"], *row["flags"], *marks]))


def row_parts(row: Row) -> dict[str, str]:
    """Those of a row's context, prompt, thought and response that it has."""
    turns = json.loads(row.get("context") or "[]")
    context = "\n\n".join(f"{turn['role']}: {turn['content']}" for turn in turns) or None
    parts = {"context": context, **{name: row.get(name) for name in _TEXTS}}
    return {name: text for name, text in parts.items() if isinstance(text, str)}


def row_texts(row: Row) -> str:
    """A row's texts as HTML."""
    return "".join(row_part(name, text) for name, text in row_parts(row).items())


def _editor(row: Row, key: str, reason: str) -> None:
    schema = session.workspace().schema
    given = given_labels(schema, row)
    with st.form(f"form-{key}", border=False, enter_to_submit=False):
        for name, labels in given.items():
            _label_input(schema, name, labels, f"{name}-{key}")

        def save(action: Action | None) -> Callable[[], None]:
            return session.action(partial(_save, schema, row, key, action, reason))

        with st.container(horizontal=True, gap="small"):
            if row["status"] == "promoted":
                st.form_submit_button("Save", type="primary", on_click=save(None))
            else:
                st.form_submit_button("Promote", type="primary", on_click=save("promote"))
            st.form_submit_button("Remove", on_click=save("remove"), disabled=row["status"] == "removed")
            st.form_submit_button(
                "Edge",
                on_click=save("edge"),
                disabled=row["status"] == "edge",
                help="Too unclear to train on.",
            )
            probe = session.action(partial(_make_probe, row))
            st.form_submit_button("Probe", on_click=probe, help="Keep it as a test, with its saved labels.")
            correcting = st.form_submit_button("Correct", help="Correct the row's text.")
    if correcting:
        _correct(row, reason)


@st.dialog("Correct the text", width="large")
@session.plain_errors()
def _correct(row: Row, reason: str) -> None:
    # A browser's text area knows only one kind of line end.
    shown = {name: re.sub("\r\n?", "\n", row[name]) for name in _TEXTS if isinstance(row[name], str)}
    with st.form("correct", border=False):
        typed = {
            name: st.text_area(name.capitalize(), text, height=240 if name == "response" else 110)
            for name, text in shown.items()
        }
        st.caption("The corrected row takes this one's place, labels and split. Undo takes that back.")
        if not st.form_submit_button("Save the correction", type="primary"):
            return
    changed: Any = {name: text for name, text in typed.items() if text != shown[name]}
    seen = {row["id"]: row["version"]}
    made = supersede(session.workspace(), row["id"], **changed, reason=reason, seen=seen)
    session.tell(f"Row {made.id[:12]} takes the place of {row['id'][:12]}, in tranche {made.tranche}.")
    if row["id"].startswith(st.query_params.get("id") or "-"):
        session.set_view(id=made.id[:12])
    st.rerun()


def _label_input(schema: Schema, name: str, current: list[str], key: str) -> None:
    head, options = schema.head(name), choices(schema, name)
    guide = "\n\n".join(f"`{label}`: {plain(head.labels[label].definition)}" for label in options)
    if head.kind == "single":
        st.segmented_control(name, options, default=next(iter(current), None), key=key, help=guide)
    else:
        st.multiselect(name, options, current, key=key, help=guide, placeholder="None given")


def _save(schema: Schema, row: Row, key: str, action: Action | None, reason: str) -> str:
    """A head that was changed, or that a promotion accepts, is closed: its other labels become no."""
    add, drop = [], []
    for name, current in given_labels(schema, row).items():
        head, value = schema.head(name), st.session_state[f"{name}-{key}"]
        chosen = value if isinstance(value, list) else [value] * (value is not None)
        if set(chosen) != set(current) or (action == "promote" and chosen):
            add += [f"{name}/{label}" for label in chosen]
            drop += [
                f"{name}/{label}"
                for label in choices(schema, name)
                if label not in chosen and (chosen or head.kind == "multi")
            ]
    if not (add or drop or action):
        return "Nothing was changed."
    decision = Decision(row["id"], action, add=add, drop=drop)
    made = decide(session.workspace(), [decision], reason=reason, seen={row["id"]: row["version"]})
    return f"{_DONE[action]} {row['id'][:12]} in tranche {made.tranche}."


def _make_probe(row: Row) -> str:
    add_probes(session.workspace(), [row["id"]], suite="own")
    return f"{row['id'][:12]} is a probe in the suite 'own', and leaves its split at the next build."
