"""Checkpoints side by side on the same val rows: two in detail, or the seam loss of several."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import streamlit as st

from ledger.progress import Progress
from ledger.scores import count_exact
from pipelines.audit.decoder import load_decoder
from pipelines.audit.trend import RECENT, missing_scores, seam_trend
from pipelines.figures import seam_changes, seam_curves
from pipelines.gating.comparing import Comparison, compare_checkpoints
from workbench.parts import session
from workbench.parts.charts import chart, table
from workbench.parts.row_card import row_cards
from workbench.parts.scoring import all_scored
from workbench.parts.text import chips, counted

T = TypeVar("T")
_NO_FAIR_ROW = (
    "No val row is new to all of these checkpoints. Choose others, or promote more rows and rebuild."
)


def comparison(checkpoints: Sequence[str], build: str) -> None:
    """`checkpoints` are the ids, oldest first."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first = st.container(width=170)
        after = session.choose(st.selectbox, "After", "after", checkpoints[::-1], width=170)
        place = checkpoints.index(after)
        others = [*checkpoints[:place][::-1], *checkpoints[place + 1 :]]
        before = session.choose(first.selectbox, "Before", "before", others)
        remark = st.container()
    workspace = session.workspace()
    found = _once_scored(
        ("comparison", before, after, build),
        [before, after],
        lambda progress: compare_checkpoints(workspace, before, after, progress=progress),
    )
    if found is None:
        return
    if not found.rows:
        st.info(_NO_FAIR_ROW)
        return
    remark.caption(_basis(found.rows, found.left_out))
    heads, seams = st.columns([2, 3], gap="medium")
    with heads:
        st.subheader("Wrong rows", anchor=False)
        table(found.heads, p=st.column_config.NumberColumn(format="%.2f"))
        st.caption("p is the chance of so many more broken rows than fixed ones by luck.")
    with seams:
        st.subheader("Seams that changed most", anchor=False)
        if found.changes.empty:
            st.info("The two are wrong on the same rows, in the same way.")
            return
        chart(seam_changes(found.seams, top=10))
    _changed_rows(found)


def trend(checkpoints: Sequence[str], build: str) -> None:
    """`checkpoints` are the ids, oldest first."""
    workspace = session.workspace()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        usual = checkpoints[-RECENT:][0]
        starts = [usual, *(id for id in reversed(checkpoints[:-1]) if id != usual)]
        chosen = checkpoints[
            checkpoints.index(session.choose(st.selectbox, "Since", "since", starts, width=170)) :
        ]
        head = session.choose(st.selectbox, "Head", "head", ["all heads", *workspace.schema.heads], width=190)
        remark = st.container()
    found = _once_scored(
        ("trend", *chosen, build), chosen, lambda progress: seam_trend(workspace, chosen, progress=progress)
    )
    if found is None:
        return
    remark.caption(_basis(found.rows, found.left_out))
    seams, losses = (
        lines if head == "all heads" else lines[lines["head"] == head]
        for lines in (found.seams, found.losses())
    )
    if seams.empty:
        st.info("None of them has a seam here. Choose another head." if found.rows else _NO_FAIR_ROW)
        return
    chart(seam_curves(seams))
    table(losses, rows=8, **dict.fromkeys(found.checkpoints, st.column_config.NumberColumn(format="%.2f")))


def _once_scored(
    key: tuple[str, ...], checkpoints: Sequence[str], compute: Callable[[Progress], T]
) -> T | None:
    """What `compute` gives, if that needs no model. Otherwise the offer of a job that runs the models."""
    workspace = session.workspace()

    def if_scored() -> T | None:
        if not all_scored(missing_scores(workspace, checkpoints), "seam_trend", checkpoints=checkpoints):
            return None
        with session.progress_bar() as progress:
            progress("Auditing the checkpoints", 0, 0)
            return compute(progress)

    labels = (load_decoder(workspace).model_dump_json(), workspace.schema.fingerprint())
    return session.kept((*key, *labels, count_exact(workspace)), if_scored)


def _basis(rows: int, left_out: int) -> str:
    left = f" {left_out:,} are left out: trained on, or not predicted." if left_out else ""
    return f"On the same {counted(rows, 'val row')} of the newest build, with today's decoder.{left}"


def _changed_rows(found: Comparison) -> None:
    changes = found.changes.assign(seam=found.changes["source"] + " → " + found.changes["target"])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Rows", anchor=False, width="content")
        change = session.choose_view(sorted(set(changes["change"])), "change")
        changes = changes[changes["change"] == change]
        names = ["every seam", *changes["seam"].value_counts().index]
        seam = session.choose(st.selectbox, "Seam", "seam", names, width=420, label_visibility="collapsed")
    shown = changes if seam == "every seam" else changes[changes["seam"] == seam]
    notes = {id: f"<small>{change} on</small> {chips(lines['seam'])}" for id, lines in shown.groupby("id")}
    reason = f"Comparison of {found.before} and {found.after}"
    row_cards(list(notes), f"{found.before}-{found.after}-{change}-{seam}", notes=notes, reason=reason)
