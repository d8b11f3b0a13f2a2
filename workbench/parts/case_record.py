"""A case's record: notes, kept evidence, tranches, the report, and closing it."""

from functools import partial

import streamlit as st

from ledger.cases import Case
from ledger.curation import revert
from pipelines.cases.cases import case_tranches, close_case, update_case
from pipelines.cases.reaudit import Reaudit
from pipelines.cases.report import case_report
from pipelines.jobs.control import start_job
from workbench.parts import jobs, session
from workbench.parts.text import counted, plain


def record_panel(case: Case, result: Reaudit) -> None:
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
            for name, suffix in (("HTML", ".html"), ("Markdown", ".md")):
                report = partial(case_report, workspace, result, suffix)
                st.download_button(
                    f"{name} report", report, f"case-{case.id}{suffix}", icon=":material/download:"
                )
        _tranches(case)
        if case.status == "open":
            with st.form(f"close-{case.id}", border=False):
                closed = result.verdict == "closed"
                st.text_input("A last note" if closed else "Reason to drop it", key="closing")
                label = "Close the case" if closed else "Drop the case"
                st.form_submit_button(label, on_click=session.action(partial(_close, case)))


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
