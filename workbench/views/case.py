"""One seam, from its misses to a release."""

from functools import partial

import streamlit as st

from ledger.cases import Case, get_case, list_cases
from ledger.checkpoints import Checkpoint, get_checkpoint
from pipelines.audit.seams import NONE
from pipelines.cases.cases import FAILURE_TYPES, seam_of, update_case
from pipelines.cases.reaudit import Reaudit, reaudit
from pipelines.jobs.control import start_job
from pipelines.jobs.kinds import TRAINING_JOBS
from pipelines.status import Status
from workbench.parts import evidence, jobs, session
from workbench.parts.anchors import anchors_panel, rollout_panel
from workbench.parts.case_record import record_panel
from workbench.parts.gates import gates_panel
from workbench.parts.loop_bar import loop_bar, retrain
from workbench.parts.results import until_changed
from workbench.parts.row_card import row_cards
from workbench.parts.seam_ends import define_ends
from workbench.parts.text import chips, plain

_EVIDENCE = {
    "Ablation": evidence.ablation_panel,
    "Lens": evidence.lens_panel,
    "Diagnosis": evidence.diagnosis_panel,
}
_STEPS = ["Both sides", *_EVIDENCE, "Anchors", "Roll out", "Re-audit", "Gates", "Record"]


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
        standing = st.empty()
    step = session.choose_view(_STEPS, "step")
    frozen, newest = get_checkpoint(workspace, case.checkpoint), get_checkpoint(workspace)
    result = until_changed(reaudit, case=case.id, checkpoint=newest.id)
    badge = "dropped" if case.status == "dropped" else result.verdict
    colour = {"closed": "blue", "open": "orange"}.get(badge, "gray")
    about = [f"{result.right} of {result.frozen} right on {newest.id}", case.diagnosis]
    standing.markdown(f":{colour}-badge[{badge}] {plain(', '.join(filter(None, about)))}")
    if step in _EVIDENCE:
        if step == "Diagnosis":
            _name_failure(case)
        _EVIDENCE[step](seam_of(case), frozen, case.misses)
    elif step == "Both sides":
        _both_sides(case, frozen, result)
    elif step == "Anchors":
        anchors_panel(case, newest)
    elif step == "Roll out":
        rollout_panel(case, newest)
    elif step == "Re-audit":
        _reaudit(result, newest, now)
    elif step == "Gates":
        gates_panel(newest)
    else:
        record_panel(case, result)


def _pick(cases: dict[int, Case]) -> Case:
    names = {id: each.title + f" ({each.status})" * (each.status != "open") for id, each in cases.items()}
    box = partial(st.selectbox, format_func=names.__getitem__, width=470, label_visibility="collapsed")
    return cases[session.choose(box, "Case", "case", list(cases), keep=True)]


def _both_sides(case: Case, frozen: Checkpoint, result: Reaudit) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        define_ends(seam_of(case))
        session.link("review", "Review by keyboard", queue="seam", **seam_of(case)._asdict())
    misses, pulling = st.columns(2, gap="medium")
    with misses:
        st.subheader(f"Misses ({len(case.misses):,})", anchor=False)
        st.caption(plain(f"Val rows, frozen on {case.checkpoint} with a loss of {case.loss:.1f}."))
        notes = partial(_miss_notes, case, result)
        row_cards(case.misses, f"case-{case.id}", notes=notes, reason=case.title, narrow=True)
    with pulling:
        st.subheader("Attractors", anchor=False)
        evidence.attractors_panel(seam_of(case), frozen, case.misses)


def _miss_notes(case: Case, result: Reaudit, ids: list[str]) -> dict[str, str]:
    notes = {}
    for miss in result.misses[result.misses["id"].isin(ids)].itertuples():
        state = f"now right, through the {miss.fixed}" if miss.fixed else miss.state
        notes[miss.id] = chips([state], wrong=["wrong"])
        if miss.predicted is not None:
            notes[miss.id] += f" <small>model says</small> {chips(miss.predicted, [case.target]) or 'none'}"
            if miss.state == "wrong" and case.source not in (NONE, *miss.predicted):
                notes[miss.id] += f" <small>and misses</small> {chips([case.source], [case.source])}"
    return notes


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


def _reaudit(result: Reaudit, newest: Checkpoint, now: Status) -> None:
    show = {"closed": st.success, "open": st.warning}.get(result.verdict, st.info)
    show(plain(f"{result.verdict.capitalize()}: {result.summary}"))
    job = jobs.latest_job(*TRAINING_JOBS)
    if job and job.state == "running":
        jobs.job_progress(*TRAINING_JOBS)
    else:
        _next_step(result, newest, now)
    steps, grown = st.columns(2)
    steps.subheader("Where the change came from", anchor=False)
    columns = {
        "rows": st.column_config.NumberColumn("misses left", help="On the seam after this step."),
        "change": st.column_config.NumberColumn(format="%+d"),
        "loss": st.column_config.NumberColumn(format="%.1f"),
        "reverse": st.column_config.NumberColumn("reverse seam", help="Rows that are wrong the other way."),
    }
    steps.dataframe(result.steps, hide_index=True, column_config=columns)
    grown.subheader("Other seams that grew", anchor=False)
    if len(result.grown):
        grown.dataframe(
            result.grown.drop(columns="head"), hide_index=True, height=min(250, 38 + 35 * len(result.grown))
        )
    else:
        grown.caption("None did.")


def _next_step(result: Reaudit, newest: Checkpoint, now: Status) -> None:
    def afresh() -> None:
        options = {"profile": newest.profile, "config": newest.overrides, "fresh": True}
        jobs.follow(start_job(session.workspace(), "train", **options))

    with st.container(horizontal=True, vertical_alignment="center"):
        if now.needs_build or now.needs_retrain:
            st.button("Rebuild and retrain", type="primary", on_click=session.action(retrain))
            st.caption("Edits of val rows count at once. It retrains only if the training set has changed.")
        elif result.verdict != "open":
            st.button("Go on to the gates", type="primary", on_click=partial(session.set_view, step="Gates"))
        else:
            st.button("Mine anchors", on_click=partial(session.set_view, step="Anchors"))
            if newest.parent:
                st.button(
                    "Train afresh", on_click=session.action(afresh), help="Tune the layers on every row."
                )
            st.button("Drop the case…", on_click=partial(session.set_view, step="Record"))
            st.caption("An open case stops every release, until it is closed or dropped with a reason.")
