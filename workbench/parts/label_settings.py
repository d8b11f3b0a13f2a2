"""Changing the labels: definitions, concept tokens, names, and new ones."""

from functools import partial

import streamlit as st

from ledger.errors import SeamsError
from ledger.maintenance.vocabulary import add_label, define_label, list_labels, merge_labels, rename_label
from ledger.schema import Head, Label
from workbench.parts import session
from workbench.parts.charts import table
from workbench.parts.text import plain

_NEW = "a new label…"
_CONCEPTS = "Concept tokens: the words that the lens looks for, with commas between"


def label_settings() -> None:
    workspace = session.workspace()
    heads = workspace.schema.heads
    name = session.choose_view(sorted(heads, key=lambda name: -len(heads[name].labels)), "head")
    listing, editor = st.columns(2, gap="medium")
    with listing:
        found = list_labels(workspace)
        shown = found[found["head"] == name][
            ["label", *["side"] * bool(heads[name].parent), "yes", "no", "unknown"]
        ]
        table(shown, rows=20)
        st.caption("Counted on promoted rows.")
    with editor:
        label = session.choose(st.selectbox, "Label", "label", [*heads[name].assignable, _NEW])
        if label == _NEW:
            _new(name, heads[name])
        else:
            _wording(f"{name}/{label}", heads[name].labels[label])
            _name(name, heads[name], label)


def _wording(key: str, seen: Label) -> None:
    form = f"{key}-{hash(seen)}"  # New values make a new form.

    def save() -> str:
        definition, concepts = (st.session_state[f"{part}-{form}"] for part in ("definition", "concepts"))
        define_label(session.workspace(), key, definition=definition, concepts=concepts.split(","), seen=seen)
        return f"Saved {key}."

    with st.form(form, border=False):
        st.text_area("Definition", seen.definition, key=f"definition-{form}")
        st.text_input(_CONCEPTS, ", ".join(seen.concepts), key=f"concepts-{form}")
        st.form_submit_button("Save", type="primary", on_click=session.action(save))


def _name(name: str, head: Head, label: str) -> None:
    key = f"{name}/{label}"
    with st.form(f"rename-{key}"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input("New name", key=f"name-{key}")
            st.form_submit_button("Rename", on_click=session.action(partial(_rename, key)))
        st.caption("Rows, settings and rules follow. Old builds and checkpoints keep working.")
    side = head.labels[label].side
    if others := [each for each in head.assignable if each != label and head.labels[each].side == side]:
        with st.expander("Merge it into another label"), st.form(f"merge-{key}", border=False):
            st.selectbox("Into", others, None, key=f"into-{key}")
            st.checkbox("I know that a merge cannot be reverted", key=f"sure-{key}")
            st.form_submit_button("Merge", on_click=session.action(partial(_merge, key)))


def _rename(key: str) -> str:
    if not (name := st.session_state[f"name-{key}"].strip()):
        raise SeamsError("Type the new name first.")
    rename_label(session.workspace(), key, name)
    session.set_view(label=name)
    return f"Renamed {key} to {name}."


def _merge(key: str) -> str:
    if not ((into := st.session_state[f"into-{key}"]) and st.session_state[f"sure-{key}"]):
        raise SeamsError(
            "Choose the label to merge into, and tick the box. `seams backup` makes a copy first."
        )
    merge_labels(session.workspace(), key, into)
    session.set_view(label=into)
    return f"Merged {key} into {into}."


def _new(name: str, head: Head) -> None:
    def add() -> str:
        form = st.session_state
        if not (label := form["new-name"].strip()):
            raise SeamsError("Type the label's name first.")
        add_label(
            session.workspace(),
            name,
            label,
            definition=form["new-definition"].strip(),
            side=form["new-side"] if head.parent else None,
            concepts=[word.strip() for word in form["new-concepts"].split(",") if word.strip()],
        )
        session.set_view(label=label)
        return f"Added {name}/{label}. Give it to some rows, then rebuild and retrain."

    with st.form(f"new-{name}", border=False):
        st.text_input("Name", key="new-name", placeholder="letters, digits and _")
        if head.parent:
            sides = session.workspace().schema.head(head.parent).assignable
            st.segmented_control(plain(f"Its {head.parent}"), sides, key="new-side", format_func=plain)
        st.text_area("Definition", key="new-definition")
        st.text_input(_CONCEPTS, key="new-concepts")
        st.form_submit_button("Add the label", type="primary", on_click=session.action(add))
