"""A row with its texts, its labels, the model's opinion, and the means to edit it."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import streamlit as st

from ledger.curation import Decision, decide, list_rows
from ledger.curation.edits import Action
from ledger.probes import add_probes
from ledger.schema import Head, Schema
from workbench.parts import session
from workbench.parts.text import chips, counted, row_part

Row = Mapping[str, Any]
_PAGE_SIZE = 8
_DONE = {None: "Relabelled", "promote": "Promoted", "remove": "Removed", "edge": "Sent to edge"}


def row_cards(
    ids: Sequence[str], key: str, *, notes: Mapping[str, str] | None = None, reason: str = ""
) -> None:
    """Cards for these rows, a page at a time. `notes` is HTML by row id; `reason` goes with each edit."""
    shown = list(ids[pager(len(ids), key)])
    for row in list_rows(session.workspace(), ids=shown).to_dict("records") if shown else ():
        row_card(row, key, note=(notes or {}).get(row["id"], ""), reason=reason)


def pager(count: int, key: str) -> slice:
    """The part of `count` items that is on show."""
    pages = -(-count // _PAGE_SIZE)
    page = 1
    if pages > 1:
        with st.container(horizontal=True, vertical_alignment="center"):
            page = st.number_input(
                "Page", 1, pages, key=f"page-{key}", width=130, label_visibility="collapsed"
            )
            st.caption(f"of {counted(pages, 'page')}, {counted(count, 'row')}")
    return slice((page - 1) * _PAGE_SIZE, page * _PAGE_SIZE)


def row_card(row: Row, key: str, *, note: str = "", reason: str = "") -> None:
    """One line of `list_rows`. An edit is refused if the row has changed since it was drawn."""
    with st.container(border=True, key=f"row-{key}-{row['id'][:12]}"):
        texts, editor = st.columns([3, 2], gap="medium")
        texts.html(row_texts(row) + note)
        facts = [
            row["id"][:12],
            row["status"],
            row["split"],
            *row["pools"],
            *row["flags"],
            "anchor" * row["anchor"],
        ]
        texts.html(chips(filter(None, facts), wrong=row["flags"]))
        with editor:
            if row["status"] != "superseded":
                _editor(row, f"{key}-{row['id']}-{row['version']}", reason)


def row_texts(row: Row) -> str:
    """A row's context, prompt, thought and response as HTML."""
    turns = json.loads(row.get("context") or "[]")
    context = "\n\n".join(f"{turn['role']}: {turn['content']}" for turn in turns) or None
    parts = {"context": context, **{name: row.get(name) for name in ("prompt", "thought", "response")}}
    return "".join(row_part(name, text) for name, text in parts.items() if isinstance(text, str))


def _editor(row: Row, key: str, reason: str) -> None:
    schema = session.workspace().schema
    editable = {name: head for name, head in schema.heads.items() if _is_judged(head, row)}
    with st.form(f"form-{key}", border=False, enter_to_submit=False):
        for name, head in editable.items():
            _label_input(name, head, _current(row, name, head), f"{name}-{key}")

        def save(action: Action | None) -> Callable[[], None]:
            return session.action(partial(_save, schema, row, list(editable), key, action, reason))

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


def _is_judged(head: Head, row: Row) -> bool:
    """Whether a person has anything to decide on this head for this row."""
    return bool(_choices(head)) and (head.stream != "thought" or bool(row["thought"]))


def _choices(head: Head) -> list[str]:
    return [label for label in head.assignable if head.labels[label].rule is None]


def _current(row: Row, name: str, head: Head) -> list[str]:
    return [label for label in _choices(head) if f"{name}/{label}" in row["labels_yes"]]


def _label_input(name: str, head: Head, current: list[str], key: str) -> None:
    guide = "\n\n".join(f"`{label}`: {head.labels[label].definition}" for label in _choices(head))
    if head.kind == "single":
        st.segmented_control(name, _choices(head), default=next(iter(current), None), key=key, help=guide)
    else:
        st.multiselect(name, _choices(head), current, key=key, help=guide, placeholder="None given")


def _save(schema: Schema, row: Row, heads: list[str], key: str, action: Action | None, reason: str) -> str:
    """A head that was changed, or that a promotion accepts, is closed: its other labels become no."""
    add, drop = [], []
    for name in heads:
        head, value = schema.head(name), st.session_state[f"{name}-{key}"]
        chosen = value if isinstance(value, list) else [value] * (value is not None)
        if set(chosen) != set(_current(row, name, head)) or (action == "promote" and chosen):
            add += [f"{name}/{label}" for label in chosen]
            drop += [
                f"{name}/{label}"
                for label in _choices(head)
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
