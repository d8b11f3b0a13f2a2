"""One seam, from its misses to a release."""

from functools import partial

import streamlit as st

from ledger.cases import Case, get_case, list_cases
from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.curation import revert
from pipelines.cases.cases import FAILURE_TYPES, case_tranches, close_case, seam_of, update_case
from pipelines.cases.reaudit import Reaudit, reaudit
from pipelines.cases.report import case_report
from pipelines.jobs.control import start_job
from pipelines.status import Status
from workbench.parts import evidence, jobs, session
from workbench.parts.anchors import anchors_panel, rollout_panel
from workbench.parts.gates import gates_panel
from workbench.parts.loop_bar import TRAINING_JOBS, loop_bar
from workbench.parts.pickers import pick_checkpoint
from workbench.parts.row_card import row_cards
from workbench.parts.text import chips, counted, plain

_EVIDENCE = {
    "Attractors": evidence.attractors_panel,
    "Ablation": evidence.ablation_panel,
    "Lens": evidence.lens_panel,
    "Diagnosis": evidence.diagnosis_panel,
}
_STEPS = ["Misses", *_EVIDENCE, "Anchors", "Roll out", "Re-audit", "Gates", "Record"]


def page() -> None:
    now, workspace = loop_bar("Case"), session.workspace()
    cases = {each.id: each for each in reversed(list_cases(workspace))}
    if not cases:
        st.info("A case freezes a seam's audit, so that you can prove that a fix closed it.")
        session.link("seams", "Pick a seam, and open it as a case")
        return
    st.query_params.setdefault("case", str(get_case(workspace).id))
    with st.container(horizontal=True, vertical_alignment="center"):
        case = _pick(cases)
        diagnosis = f", {case.diagnosis}" if case.diagnosis else ""
        st.caption(
            f"{counted(len(case.misses), 'row')} frozen on {case.checkpoint}, loss {case.loss:.1f}{diagnosis}"
        )
    step = session.choose(st.segmented_control, "Step", "step", _STEPS, label_visibility="collapsed")
    newest = now.checkpoints[-1] if now.checkpoints else get_checkpoint(workspace)
    if step in _EVIDENCE:
        if step == "Diagnosis":
            _name_failure(case)
        _EVIDENCE[step](seam_of(case), get_checkpoint(workspace, case.checkpoint), case.misses)
    elif step == "Misses":
        _misses(case, newest)
    elif step == "Anchors":
        anchors_panel(case, newest)
    elif step == "Roll out":
        rollout_panel(case, newest)
    elif step == "Re-audit":
        _reaudit(case, now)
    elif step == "Gates":
        gates_panel(newest)
    else:
        _record(case, newest)


def _pick(cases: dict[int, Case]) -> Case:
    names = {id: each.title + f" ({each.status})" * (each.status != "open") for id, each in cases.items()}
    box = partial(st.selectbox, format_func=names.__getitem__, width=470, label_visibility="collapsed")
    return cases[session.choose(box, "Case", "case", list(cases), keep=True)]


def _rerun(case: Case, checkpoint: Checkpoint) -> Reaudit:
    with session.progress_bar() as progress:
        return reaudit(session.workspace(), case.id, checkpoint=checkpoint.id, progress=progress)


def _misses(case: Case, checkpoint: Checkpoint) -> None:
    result = _rerun(case, checkpoint)
    labels = session.workspace().schema.head(case.head).labels
    lines = [f"{name}: {labels[name].definition}" for name in (case.source, case.target) if name in labels]
    st.caption("  \n".join(map(plain, [*lines, f"On {result.checkpoint}: {result.summary}"])))
    notes = {}
    for miss in result.misses.itertuples():
        notes[miss.id] = chips([miss.state + (f": {miss.fixed}" if miss.fixed else "")], wrong=["wrong"])
        if miss.predicted is not None:
            notes[miss.id] += f" <small>model says</small> {chips(miss.predicted) or 'none'}"
    row_cards(case.misses, f"case-{case.id}", notes=notes, reason=case.title)


def _name_failure(case: Case) -> None:
    key = f"failure-{case.id}"

    def save() -> None:
        update_case(session.workspace(), case.id, diagnosis=st.session_state[key])

    st.segmented_control(
        "The failure type, as you name it",
        FAILURE_TYPES,
        default=case.diagnosis,
        required=True,
        key=key,
        on_change=session.action(save),
    )


def _reaudit(case: Case, now: Status) -> None:
    jobs.job_progress(*TRAINING_JOBS)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if (checkpoint := pick_checkpoint()) is None:
            return
        verdict = st.empty()
    result = _rerun(case, checkpoint)
    show = {"closed": verdict.success, "open": verdict.warning}.get(result.verdict, verdict.info)
    show(plain(f"{result.verdict.capitalize()}: {result.summary}"))
    if now.unbuilt or now.needs_retrain:
        st.caption("Edits of val rows count at once. For edits of training rows, press **Retrain**.")
    steps, grown = st.columns(2)
    steps.subheader("Where the change came from", anchor=False)
    columns = {
        "rows": st.column_config.NumberColumn(help="On the seam after this step."),
        "change": st.column_config.NumberColumn(format="%+d"),
        "loss": st.column_config.NumberColumn(format="%.1f"),
        "reverse": st.column_config.NumberColumn(help="Rows on the reverse seam."),
    }
    steps.dataframe(result.steps, hide_index=True, column_config=columns)
    grown.subheader("Other seams that grew", anchor=False)
    if len(result.grown):
        grown.dataframe(
            result.grown.drop(columns="head"), hide_index=True, height=min(250, 38 + 35 * len(result.grown))
        )
    else:
        grown.caption("None did.")


def _record(case: Case, checkpoint: Checkpoint) -> None:
    workspace = session.workspace()
    log, work = st.columns([3, 2], gap="large")
    with log:
        with st.form(f"note-{case.id}", border=False, clear_on_submit=True):
            st.text_area("Note", key="note", height=80)
            st.form_submit_button("Add the note", on_click=session.action(partial(_add_note, case)))
        for entry in reversed(case.entries):
            st.caption(plain(f"{entry.when} UTC, {entry.who}: {entry.data.get('name', entry.kind)}"))
            st.text(entry.text)
            if entry.data.get("table"):
                st.dataframe(entry.data["table"][:10], row_height=28)
    with work:
        gather = session.action(lambda: jobs.follow(start_job(workspace, "case_evidence", case=case.id)))
        st.button("Keep the evidence", on_click=gather, help="Store the diagnosis, attractors and ablation.")
        jobs.job_progress("case_evidence")
        with session.plain_errors(), st.container(horizontal=True):
            result = _rerun(case, checkpoint)
            for name, suffix in (("HTML", ".html"), ("Markdown", ".md")):
                report = partial(case_report, workspace, result, suffix)
                st.download_button(
                    f"{name} report", report, f"case-{case.id}{suffix}", icon=":material/download:"
                )
        _tranches(case)
        if case.status == "open":
            with st.form(f"close-{case.id}", border=False):
                st.text_input("Reason, if the seam is not closed", key="closing")
                st.form_submit_button("Close the case", on_click=session.action(partial(_close, case)))


def _tranches(case: Case) -> None:
    def take_back(tranche: int) -> str:
        revert(session.workspace(), tranche, reason=case.title)
        return f"Reverted tranche {tranche}."

    st.subheader("Tranches", anchor=False)
    tranches = case_tranches(session.workspace(), case.id)
    if tranches.empty:
        st.caption("Edits that you make from this case are listed here.")
    for each in tranches.itertuples():
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"{each.id}: {each.kind} of {counted(each.rows, 'row')}" + ", reverted" * each.reverted)
            if not each.reverted:
                st.button(
                    "Revert", key=f"revert-{each.id}", on_click=session.action(partial(take_back, each.id))
                )


def _add_note(case: Case) -> None:
    update_case(session.workspace(), case.id, note=st.session_state["note"])


def _close(case: Case) -> str:
    return close_case(session.workspace(), case.id, reason=st.session_state["closing"]).entries[-1].text
