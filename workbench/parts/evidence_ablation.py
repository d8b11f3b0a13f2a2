"""Ablation as colour on the text, the what-if box, and the results pooled over a seam."""

from itertools import pairwise
from typing import Any

import streamlit as st

from ledger.checkpoints import Checkpoint
from pipelines.audit.seams import NONE, Seam
from pipelines.forensics.ablation import Ablation, WhatIf, ablate, what_if
from pipelines.forensics.pooled_ablation import ablate_seam
from workbench.parts import session
from workbench.parts.evidence_common import asked, edit_reason, pick_miss, show_table
from workbench.parts.row_card import row_cards
from workbench.parts.text import chips, counted, escaped, plain

_PULLS, _HOLDS = "230,159,0", "86,180,233"
_FLIPS = "text-decoration:underline;text-decoration-thickness:2px;text-underline-offset:3px;"
_SMALLEST, _UNREAD = "font-weight:700;", "opacity:0.45;"
_FULL_COLOUR = 1.0  # Logits. A row whose changes are all smaller stays pale.
_CHANGE = st.column_config.NumberColumn(format="%+.1f", help="Of the source-minus-target margin.")
_COLUMNS = {
    "change": _CHANGE,
    "control": st.column_config.NumberColumn(format="%+.1f", help="For random spans of the same length."),
    "beyond_length": st.column_config.CheckboxColumn("beyond length", help="Stronger than every control."),
    "crosses": st.column_config.Column(help="The removal takes the row across the seam."),
    "text": st.column_config.TextColumn(width="large"),
}


@session.plain_errors()
def ablation_panel(seam: Seam, checkpoint: Checkpoint, miss_ids: list[str]) -> None:
    """What removing each part of a miss does, for one miss or pooled over all."""
    options = {"source": seam.source, "target": seam.target, "head": seam.head, "checkpoint": checkpoint.id}
    with st.container(horizontal=True, vertical_alignment="center"):
        scope = session.choose(
            st.segmented_control, "Scope", "scope", ["one miss", "all misses"], label_visibility="collapsed"
        )
        row = pick_miss(seam, miss_ids) if scope == "one miss" else None
    if scope == "all misses" and asked("Take the misses apart", f"pool-{checkpoint.id}-{'-'.join(seam)}"):
        _pooled(seam, miss_ids, options)
    elif row and asked("Take it apart", f"ablate-{checkpoint.id}"):
        with session.progress_bar() as progress:
            found = ablate(session.workspace(), row["id"], **options, progress=progress)
        st.info(plain(found.summary))
        text, box = st.columns([3, 2], gap="medium")
        text.html(_reading("As it is", found.whole) + coloured(found) + _legend(seam, checkpoint.id))
        with box:
            _what_if(found, options)
        columns = ["field", "kind", "change", "control", "beyond_length", "crosses", "bank", "text"]
        show_table(found.spans[columns], column_config=_COLUMNS)


def coloured(found: Ablation) -> str:
    """The row's texts as HTML, each clause coloured by the change that its removal makes."""
    leaves = found.spans[found.spans["leaf"]]
    scale, smallest = max(_FULL_COLOUR, leaves["change"].abs().max()), found.smallest_flip
    blocks = []
    for field, text in found.texts.items():
        marks = [(*found.unread[field], _UNREAD, "Not read: past the token limit.")]
        for each in leaves[leaves["field"] == field].itertuples():
            strength = 0.6 * abs(each.change) / scale
            style = f"background:rgba({_PULLS if each.change > 0 else _HOLDS},{strength:.2f});"
            style += _FLIPS * (each.flips or each.crosses)
            marks.append(
                (each.start, each.end, style, f"Without this: {each.change:+.2f}, bank {each.bank}.")
            )
        if smallest and smallest["field"] == field:
            marks.append((smallest["start"], smallest["end"], _SMALLEST, ""))
        pieces = []
        for start, end in pairwise(sorted({0, len(text), *(at for mark in marks for at in mark[:2])})):
            over = [mark for mark in marks if mark[0] <= start and end <= mark[1]]
            style, title = "".join(mark[2] for mark in over), " ".join(mark[3] for mark in over)
            pieces.append(f'<span style="{style}" title="{escaped(title)}">{escaped(text[start:end])}</span>')
        body = f'<div dir="auto">{"".join(pieces)}</div>'
        blocks.append(f'<div class="row-part row-{field}"><small>{field}</small>{body}</div>')
    return "".join(blocks)


def _legend(seam: Seam, checkpoint: str) -> str:
    pulls = f"speaks for {seam.target}" if seam.target != NONE else f"speaks against {seam.source}"
    holds = f"speaks for {seam.source}" if seam.source != NONE else f"speaks against {seam.target}"
    styles = {
        pulls: f"background:rgba({_PULLS},0.5);",
        holds: f"background:rgba({_HOLDS},0.5);",
        "removal flips it": _FLIPS,
        "smallest flip": _SMALLEST,
        "not read": _UNREAD,
    }
    keys = (f'<span style="{style}">{escaped(name)}</span>' for name, style in styles.items())
    margin = f"The margin is above 0 where {checkpoint} sides with the label. Hover for a clause's effect."
    return f"<small>{' · '.join(keys)}<br>{escaped(margin)}</small>"


def _reading(title: str, read: WhatIf) -> str:
    side = "on the source's side" if read.on_source_side else "not on the source's side"
    labels = chips(read.labels or [read.bank])
    return f"<p><small>{title}</small> {labels} <small>margin {read.margin:+.2f}, {side}</small></p>"


def _what_if(found: Ablation, options: dict[str, Any]) -> None:
    with st.form(f"what-if-{found.id}", border=False):
        edits = {
            field: st.text_area(f"What if the {field} were", text, height=68 if field == "prompt" else 150)
            for field, text in found.texts.items()
        }
        if st.form_submit_button("Rescore"):
            st.html(_reading("Edited", what_if(session.workspace(), found.id, **edits, **options)))


def _pooled(seam: Seam, miss_ids: list[str], options: dict[str, Any]) -> None:
    with session.progress_bar() as progress:
        pooled = ablate_seam(session.workspace(), **options, ids=miss_ids, progress=progress)
    st.caption(
        f"Over the costliest {counted(len(pooled.rows), 'row')}. Click a phrase for its training rows."
    )
    places, phrases = st.columns([2, 3])
    with places:
        show_table(pooled.places, most=7, column_config={"change": _CHANGE})
    with phrases:
        labels = [
            ", ".join(f"{label} {count}" for label, count in each.items())
            for each in pooled.phrases["labels"]
        ]
        shown = pooled.phrases[["phrase", "misses", "change", "train_rows"]].assign(labels=labels)
        columns = {"change": _CHANGE, "train_rows": "in train"}
        picked = show_table(
            shown, most=7, column_config=columns, on_select="rerun", selection_mode="single-cell"
        )
    for line, _ in picked.selection.cells:
        phrase = pooled.phrases.iloc[line]
        st.subheader(
            plain(f"“{phrase['phrase']}”: {counted(phrase['train_rows'], 'training row')}"), anchor=False
        )
        row_cards(phrase["train_ids"], f"phrase-{line}", reason=edit_reason(seam))
        return
    shown = pooled.rows.assign(id=pooled.rows["id"].str[:12])
    show_table(
        shown[["id", "kind", "change", "control", "beyond_length", "crosses", "text"]], column_config=_COLUMNS
    )
