"""The evidence on a seam, as panels. Each takes the seam, the checkpoint, and the ids of the misses."""

from functools import partial

import pandas as pd
import streamlit as st

from ledger.checkpoints import Checkpoint
from pipelines.audit.seams import Seam
from pipelines.forensics.attractors import METHODS, attractors
from pipelines.forensics.diagnosis import Diagnosis, diagnose
from pipelines.forensics.fixes import Fix, apply_fix
from pipelines.forensics.opinion import evidence_is_ready
from pipelines.forensics.vectors import require_model
from pipelines.jobs.control import start_job
from workbench.parts import jobs, session
from workbench.parts.evidence_ablation import ablation_panel
from workbench.parts.evidence_common import edit_reason, show_table
from workbench.parts.evidence_lens import lens_panel
from workbench.parts.results import until_changed
from workbench.parts.row_card import row_cards
from workbench.parts.text import chips, counted, escaped, plain

__all__ = ["ablation_panel", "attractors_panel", "diagnosis_panel", "lens_panel"]

_SHOWN = 48
_METHODS = {
    "held_out": "Close to the misses, with labels that the other training rows would not predict.",
    "neighbours": "Closest to the misses, among rows labelled for the target or against the source.",
    "gradient": "Largest influence on the head's weights.",
}


@session.plain_errors()
def attractors_panel(seam: Seam, checkpoint: Checkpoint, miss_ids: list[str]) -> None:
    """The training rows that pull the misses, rolled up by tranche, pool and phrase, and ready to edit."""
    if not _is_prepared(seam, checkpoint):
        return
    summary, details = st.empty(), st.expander("By tranche, pool and phrase")
    with details:
        method = session.choose(
            st.segmented_control, "Method", "method", METHODS, format_func=lambda name: name.replace("_", " ")
        )
        st.caption(_METHODS[method])
    asked = {**seam._asdict(), "checkpoint": checkpoint.id, "ids": miss_ids}
    found = until_changed(attractors, **asked, top=_SHOWN, method=method)
    summary.caption(plain(f"Training rows that pull the misses across. {found.summary}"))
    if found.rows.empty:
        return
    shares = {
        "pull": st.column_config.ProgressColumn(
            format="%.0f%%", min_value=0, max_value=100, width=110, help="Of the 50 strongest rows' pull."
        ),
        "rows": st.column_config.NumberColumn(help="In the training set."),
    }
    roll_ups: list[pd.DataFrame] = [found.tranches, found.pools, found.phrases]
    with details:
        for lines in (each for each in roll_ups if len(each)):
            shown = lines.assign(pull=100 * lines["pull"])[[lines.columns[0], "pull", "rows"]]
            show_table(shown, most=4, column_config=shares)
    notes = {
        each.id: f"<small>Pull {each.score:.2f}, learnt in tranche {each.tranche}</small>"
        for each in found.rows.itertuples()
    }
    row_cards(
        list(notes),
        f"attractors-{method}-{'-'.join(seam)}",
        notes=notes,
        reason=edit_reason(seam),
        narrow=True,
    )


@session.plain_errors()
def diagnosis_panel(seam: Seam, checkpoint: Checkpoint, miss_ids: list[str]) -> None:
    """The suggested failure type with its evidence, and a button that accepts the fix."""
    if not _is_prepared(seam, checkpoint):
        return
    found = until_changed(diagnose, **seam._asdict(), checkpoint=checkpoint.id, ids=miss_ids)
    with st.container(border=True):
        st.subheader(plain(f"Suggested: {found.verdict}"), anchor=False)
        st.markdown("\n".join(f"- {plain(line)}" for line in found.evidence))
        _offer(found.fix, seam, "Accept the fix", "seam", primary=True)
    views = {
        "misses": f"Each miss ({len(found.rows)})",
        "suspects": f"Suspect training rows ({len(found.suspects)})",
    }
    view = session.choose(
        st.segmented_control, "Show", "show", list(views), format_func=views.get, label_visibility="collapsed"
    )
    key = f"diagnosis-{view}-{'-'.join(seam)}"
    if view == "misses":
        notes = {
            row.id: f"{chips([row.verdict])} <small>{escaped(row.evidence)}</small>" for row in found.rows
        }
        _other_fixes(found)
    else:
        notes = {
            each.id: f"<small>Tranche {each.tranche}; leans {each.lean:.2f} to the source's side</small>"
            for each in found.suspects.itertuples()
        }
    row_cards(list(notes), key, notes=notes, reason=edit_reason(seam))


def _other_fixes(found: Diagnosis) -> None:
    """Fixes that only some rows call for."""
    by_fix: dict[str, tuple[Fix, list[str]]] = {}
    for row in found.rows:
        if row.fix.applies and row.verdict != found.verdict:
            name = row.id if row.where == "val" else row.fix.summary
            by_fix.setdefault(name, (row.fix, []))[1].append(row.id[:12])
    if by_fix:
        with st.expander(f"{counted(len(by_fix), 'other suggestion')}, for single rows"):
            for name, (fix, ids) in by_fix.items():
                _offer(fix, found.seam, "Accept", name, about=f"{', '.join(ids[:3])}: ")


def _offer(fix: Fix, seam: Seam, label: str, key: str, *, about: str = "", primary: bool = False) -> None:
    def accept(shown: Fix) -> str:
        applied = apply_fix(session.workspace(), shown, reason=edit_reason(seam))
        if primary and not applied.retrain:  # It counts at once, and may leave nothing to diagnose.
            session.set_view(step="Re-audit")
        return applied.summary

    with st.container(horizontal=True, vertical_alignment="center"):
        if fix.applies:
            kind = "primary" if primary else "secondary"
            st.button(label, key=f"fix-{key}", type=kind, on_click=session.action(partial(accept, fix)))  # type: ignore[arg-type]
        elif fix.kind == "anchors":
            st.button("Go to the anchors", type="primary", on_click=partial(session.set_view, step="Anchors"))
        elif primary:
            st.button("Go to the re-audit", on_click=partial(session.set_view, step="Re-audit"))
        st.markdown(plain(about + fix.summary))


def _is_prepared(seam: Seam, checkpoint: Checkpoint) -> bool:
    """Whether the training rows have been read. If not, it starts the job that reads them."""
    workspace = session.workspace()
    require_model(checkpoint)
    job = jobs.latest_job("evidence")
    if evidence_is_ready(workspace, checkpoint, seam.head):
        return True
    if job and job.state == "running":
        st.caption("The training rows are read once for each checkpoint. You can go on meanwhile.")
        jobs.job_progress("evidence")
        return False
    asked = {"head": seam.head, "checkpoint": checkpoint.id}
    if job and job.arguments == asked and job.state != "done":
        jobs.job_report(job, "evidence")
    elif st.session_state.get("_reading") != asked or st.button("Read the training rows again"):
        st.session_state["_reading"] = asked
        jobs.follow(start_job(workspace, "evidence", **asked))
        st.rerun()
    return False
