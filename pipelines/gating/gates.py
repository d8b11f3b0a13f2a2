"""Running every gate on a checkpoint, and remembering how it went."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ledger.building import get_build, unbuilt_events
from ledger.cases import Case, get_case, list_cases
from ledger.checkpoints import Checkpoint, get_checkpoint, release_log, released_checkpoint
from ledger.curation.overview import newest_tranche
from ledger.errors import SeamsError
from ledger.files import write_atomically
from ledger.probes import list_probes
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.audit import audit_scored
from pipelines.audit.decoder import Decoder, load_decoder
from pipelines.audit.renaming import stored_decoder, val_rows
from pipelines.audit.scoring import score_exactly, unseen
from pipelines.cases.reaudit import reaudit
from pipelines.gating.checks import SEAMS_GATE, Gate, Outcome, direction_gates, probe_gates, seams_gate
from pipelines.gating.comparing import compare_audits, score_pair
from pipelines.gating.settings import gate_settings

_OF_VERDICT: dict[str, Outcome] = {
    "closed": "pass",
    "open": "fail",
    "too little evidence": "too little evidence",
}


@dataclass(frozen=True)
class GateRun:
    checkpoint: str
    against: str | None  # None before the first release, when only cases are gated.
    build: str
    passed: bool  # No gate failed and, if the run was strict, none had too little evidence.
    summary: str
    gates: list[Gate]
    left_out: int  # Val rows and probes that either lineage trained on, or that have no prediction.
    notes: list[str]


def run_gates(
    workspace: Workspace,
    *,
    checkpoint: str | None = None,
    against: str | None = None,
    cases: Sequence[int] | None = None,
    strict: bool = False,
    progress: Progress = silent,
) -> GateRun:
    """Gate a checkpoint, by default the newest, against the released one, and on every open case.

    The released checkpoint is read with the decoder that it was released with, so that a change of the
    decoder is gated too. `against` names another checkpoint, which is read with today's decoder.
    """
    model, settings = get_checkpoint(workspace, checkpoint), gate_settings(workspace)
    build, decoder, head = get_build(workspace).id, load_decoder(workspace), workspace.schema.main_head
    baseline, its_decoder = _baseline(workspace, against, decoder)
    chosen = (
        list_cases(workspace, status="open") if cases is None else [get_case(workspace, id) for id in cases]
    )
    basis = gate_basis(workspace)

    probes = list_probes(workspace)
    val = val_rows(workspace, build)
    judged = pd.concat([val, probes, *(val_rows(workspace, case.build) for case in chosen)])
    for each in filter(None, (baseline, model)):
        score_exactly(workspace, each, unseen(each, judged), progress)
    old, new = score_pair(workspace, baseline or model, model, val, progress)
    old_probes, new_probes = score_pair(workspace, baseline or model, model, probes, progress)
    gates = direction_gates(head, old if baseline else None, new, settings)
    before = (old_probes, its_decoder) if baseline else None
    gates += probe_gates(list(probes["suite"].unique()), before, (new_probes, decoder), settings)
    gates += [_case_gate(workspace, case, model, progress) for case in chosen]
    if baseline:
        comparison = compare_audits(audit_scored(old, its_decoder, build), audit_scored(new, decoder, build))
        gates.append(seams_gate(comparison, settings))
    else:
        gates.append(Gate(SEAMS_GATE, "skipped", len(new.rows), "Nothing to compare with."))

    counts = Counter(gate.outcome for gate in gates)
    passed = not counts["fail"] and not (strict and counts["too little evidence"])
    words = {"fail": "failed", "pass": "passed", "too little evidence": "with too little evidence"}
    tally = ", ".join(f"{count} {words.get(outcome, outcome)}" for outcome, count in counts.most_common())
    left_out = new.left_out + new_probes.left_out
    notes = ["Nothing is released yet, so the gates that compare are skipped."] if baseline is None else []
    if left_out:
        notes.append(f"{left_out:,} val rows and probes are left out: trained on, or not predicted.")
    if unbuilt := unbuilt_events(workspace):
        notes.append(f"Edits that the newest build lacks: {unbuilt:,}. Rebuild, so that they count.")
    if against is None and cases is None:
        standing = "failed" if counts["fail"] else "passed"
        write_atomically(_record(workspace, model.id), json.dumps({"basis": basis, "standing": standing}))
    summary = f"{model.id} {'passes' if passed else 'does not pass'} the gates: {tally}."
    return GateRun(
        model.id, baseline.id if baseline else None, build, passed, summary, gates, left_out, notes
    )


def gate_standing(workspace: Workspace, checkpoint: str | None = None) -> str:
    """`released`, `passed`, `failed`, or `not gated` if no run has seen the workspace as it is now."""
    model = get_checkpoint(workspace, checkpoint)
    if (log := release_log(workspace)) and log[-1]["checkpoint"] == model.id:
        return "released"
    try:
        last = json.loads(_record(workspace, model.id).read_bytes())
    except (OSError, ValueError):
        return "not gated"
    return last["standing"] if last["basis"] == gate_basis(workspace) else "not gated"


def _baseline(workspace: Workspace, against: str | None, today: Decoder) -> tuple[Checkpoint | None, Decoder]:
    if against is not None:
        return get_checkpoint(workspace, against), today
    released = released_checkpoint(workspace)
    stored = release_log(workspace)[-1].get("decoder") if released else None
    return released, stored_decoder(workspace, stored) if stored else today


def _case_gate(workspace: Workspace, case: Case, model: Checkpoint, progress: Progress) -> Gate:
    try:
        result = reaudit(workspace, case.id, checkpoint=model.id, progress=progress)
    except SeamsError as error:
        raise SeamsError(f"Case {case.id} cannot be re-audited; drop it to go on. {error}") from error
    unfixed = list(result.misses["id"][result.misses["state"].isin(["wrong", "removed"])])
    return Gate(case.title, _OF_VERDICT[result.verdict], result.frozen, result.summary, unfixed)


def gate_basis(workspace: Workspace) -> str:
    """A hash of all that the outcome depends on, beside the checkpoint."""
    parts = [
        get_build(workspace).id,
        unbuilt_events(workspace) and newest_tranche(workspace),
        len(release_log(workspace)),
        [case.id for case in list_cases(workspace, status="open")],
        list_probes(workspace)[["id", "suite", "labels_yes", "labels_no"]].to_numpy().tolist(),
        load_decoder(workspace).as_data(),
        gate_settings(workspace).model_dump(),
    ]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _record(workspace: Workspace, checkpoint: str) -> Path:
    return workspace.checkpoints / "gated" / f"{checkpoint}.json"
