"""A checkpoint's gates, and the button that releases it."""

from functools import partial

import streamlit as st

from ledger.checkpoints import Checkpoint
from ledger.probes import list_probes
from pipelines.gating.gates import GateRun, gate_standing, run_gates
from pipelines.gating.releasing import release
from workbench.parts import session
from workbench.parts.results import until_changed
from workbench.parts.row_card import row_cards, row_texts
from workbench.parts.text import chips, escaped, plain

_COLOURS = {"pass": "#009e7355", "fail": "#d55e0066", "too little evidence": "#e69f0044", "skipped": "#8882"}


def gates_panel(checkpoint: Checkpoint) -> None:
    workspace = session.workspace()
    # A run also records the standing, so a standing that is out of date needs a new one.
    fresh = gate_standing(workspace, checkpoint.id) == "not gated"
    run = until_changed(run_gates, anew=fresh, checkpoint=checkpoint.id)
    against = f" It is compared with the released {run.against}." if run.against else ""
    if run.against == checkpoint.id:
        against = " It is the released one, so only a change of the decoder or an open case can fail."
    (st.success if run.passed else st.error)(plain(run.summary + against))
    lines = [
        f'<tr><td style="white-space: nowrap">'
        f'<span class="chip" style="background: {_COLOURS[gate.outcome]}">'
        f'{gate.outcome}</span></td><td style="padding: 0.2rem 1rem"><b>{escaped(gate.name)}</b></td>'
        f"<td>{escaped(gate.detail)}</td></tr>"
        for gate in run.gates
    ]
    st.html(f"<table>{''.join(lines)}</table>")
    if run.notes:
        st.caption(plain(" ".join(run.notes)))
    if checkpoint.kind != "predictions":
        _release(run, gate_standing(workspace, checkpoint.id) == "released")
    _culprits(run)


def _release(run: GateRun, released: bool) -> None:
    def go(overriding: bool) -> str:
        reason = st.session_state["override"] if overriding else None
        return release(session.workspace(), checkpoint=run.checkpoint, override=reason).summary

    if run.passed:
        label = f"Release {run.checkpoint}" + " with today's decoder" * released
        st.button(
            label, type="secondary" if released else "primary", on_click=session.action(partial(go, False))
        )
        return
    with st.form("release", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(
            "Reason to release it all the same", key="override", placeholder="Kept in the release log"
        )
        st.form_submit_button("Override and release", on_click=session.action(partial(go, True)))


def _culprits(run: GateRun) -> None:
    failed = {gate.name: gate.ids for gate in run.gates if gate.outcome == "fail" and gate.ids}
    name = st.pills("Rows behind a fail", list(failed), format_func=plain) if failed else None
    if name is None:
        return
    probes = list_probes(session.workspace()).drop_duplicates("id")
    probes = probes[probes["id"].isin(failed[name])]
    for probe in probes.to_dict("records"):
        expected = [*probe["labels_yes"], *(f"not {key}" for key in probe["labels_no"][:4])]
        st.container(border=True).html(f"{row_texts(probe)}<small>Expects</small> {chips(expected)}")
    row_cards([id for id in failed[name] if id not in set(probes["id"])], f"gate-{list(failed).index(name)}")
