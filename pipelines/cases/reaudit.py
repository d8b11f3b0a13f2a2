"""Running a case's audit again, one change at a time, so that each gets its own credit."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ledger.building import get_build
from ledger.building.drift import changed_since
from ledger.cases import Case, get_case
from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.curation import list_rows
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.audit import audit_scored, audit_val
from pipelines.audit.decoder import Decoder, load_decoder
from pipelines.audit.metrics import judged
from pipelines.audit.renaming import stored_decoder, val_rows
from pipelines.audit.result import Audit, on_seam
from pipelines.audit.scoring import Scored, score_rows, unseen
from pipelines.audit.seams import NONE, SEAM
from pipelines.gating.comparing import paired
from pipelines.gating.settings import gate_settings

Verdict = Literal["closed", "open", "too little evidence"]

_UNFAIR = "left out"


@dataclass(frozen=True)
class Reaudit:
    """A case's frozen val rows under today's labels and decoder, and a checkpoint."""

    case: int
    checkpoint: str
    verdict: Verdict
    summary: str
    frozen: int  # The frozen misses, less those left out.
    right: int
    removed: int  # Frozen misses that left the dataset or lost the seam's labels. They are not right.
    left_out: int  # Frozen misses that the checkpoint trained on, or has no prediction for.
    steps: pd.DataFrame  # step, and after it the seam's rows, change and loss, and the `reverse` seam's rows.
    # id, `state` (right, wrong, removed or left out), the step that `fixed` it, and what is `predicted` now.
    misses: pd.DataFrame
    grown: pd.DataFrame  # Other seams with more rows than when frozen: head, source, target, before, after.


def reaudit(
    workspace: Workspace,
    case: int | None = None,
    *,
    checkpoint: str | None = None,
    progress: Progress = silent,
) -> Reaudit:
    """Rerun a case's audit on exactly its frozen val rows, by default with the newest checkpoint.

    Labels come from the ledger, so it needs no rebuild, and after a relabel it runs no model.
    """
    found, model = get_case(workspace, case), get_checkpoint(workspace, checkpoint)
    steps = _steps(workspace, found, model, progress)
    audits: dict[str, Audit] = {}
    right: dict[str, pd.Series] = {}
    for at, (name, step) in enumerate(steps.items()):
        last = list(steps)[at - 1]
        if at and step.scored is steps[last].scored and step.decoder == steps[last].decoder:
            audits[name], right[name] = audits[last], right[last]
        else:
            audits[name] = audit_scored(step.scored, step.decoder, found.build)
            frozen_misses = step.scored.narrowed(pd.Series(found.misses))
            right[name] = _right(found, frozen_misses, step.decoder, audits[name])
    wrong = {name: pd.concat([step.others, audits[name].misses]) for name, step in steps.items()}
    fair, right_by_id = set(audits["model"].ids), {name: each.to_dict() for name, each in right.items()}

    def line(id: str) -> tuple[str, str, str | None]:
        if id not in right_by_id["relabelled rows"]:
            return id, "removed", None
        if id not in fair:
            return id, _UNFAIR, None
        if not right_by_id["model"].get(id, False):
            return id, "wrong", None
        names = list(right)
        wrong_at = [at for at, name in enumerate(names) if not right_by_id[name].get(id, False)]
        # Never wrong: its frozen score was a lossy one, which the gates have replaced.
        return id, "right", names[wrong_at[-1] + 1] if wrong_at else "exact score"

    misses = pd.DataFrame(map(line, found.misses), columns=["id", "state", "fixed"], dtype=object)
    outcomes = audits["model"].outcomes
    said = outcomes[outcomes["head"] == found.head].set_index("id")["predicted"].to_dict()
    misses["predicted"] = pd.Series([said.get(id) for id in found.misses], dtype=object)
    count = {state: int((misses["state"] == state).sum()) for state in ("right", "removed", _UNFAIR)}
    frozen = len(misses) - count[_UNFAIR]
    settings = gate_settings(workspace)
    verdict: Verdict = "closed" if count["right"] >= settings.closed_share * frozen - 1e-9 else "open"
    if frozen < settings.min_rows:
        verdict = "too little evidence"
    summary = (
        f"{count['right']} of {frozen} frozen misses are right; {settings.closed_share:.0%} closes the seam."
    )
    if count["removed"]:
        summary += f" {count['removed']} left val or lost their labels, which fixes nothing."
    if count[_UNFAIR]:
        summary += f" {count[_UNFAIR]} more are left out: trained on, or not predicted."

    seams, _ = paired(wrong["frozen"], wrong["model"], SEAM)
    own = (
        (seams["head"] == found.head) & (seams["source"] == found.source) & (seams["target"] == found.target)
    )
    grown = seams[(seams["after"] > seams["before"]) & ~own][[*SEAM, "before", "after"]]
    return Reaudit(
        case=found.id,
        checkpoint=model.id,
        verdict=verdict,
        summary=summary,
        frozen=frozen,
        right=count["right"],
        removed=count["removed"],
        left_out=count[_UNFAIR],
        steps=_step_table(found, wrong),
        misses=misses,
        grown=grown.reset_index(drop=True),
    )


class _Step(NamedTuple):
    scored: Scored  # The case's misses, and the rows that have changed since its build.
    decoder: Decoder | None
    others: pd.DataFrame  # The `misses` among the rest, from a cached audit of the whole build.


def _steps(workspace: Workspace, case: Case, new: Checkpoint, progress: Progress) -> dict[str, _Step]:
    """The frozen audit, then one more of today's circumstances at each step."""
    old, build = get_checkpoint(workspace, case.checkpoint), get_build(workspace, case.build)
    then = None if case.decoder is None else stored_decoder(workspace, case.decoder)
    now = None if case.decoder is None else load_decoder(workspace)
    whole = partial(audit_val, workspace, build=build, progress=progress)
    first = whole(old, decoder=then)
    second = first if now == then else whole(old, decoder=now)
    last = second if new.id == old.id else whole(new, decoder=now)

    changed = changed_since(workspace, build, "val")
    rows = unseen(old, val_rows(workspace, case.build, [*case.misses, *changed]))
    frozen = kept = edited = score_rows(workspace, old, rows, progress=progress)
    if changed:
        today = list_rows(workspace, ids=list(frozen.rows["id"]), status="promoted")
        kept = frozen.narrowed(today["id"])
        labels = {name: today[name].to_numpy() for name in ("labels_yes", "labels_no")}
        edited = replace(kept, rows=kept.rows.assign(**labels))
    latest = edited
    if new.id != old.id:
        latest = score_rows(workspace, new, unseen(new, edited.rows), progress=progress)
    rest = set(first.ids).difference(frozen.rows["id"])
    fair = rest.intersection(last.ids)

    def among(audit: Audit, ids: set[str]) -> pd.DataFrame:
        return audit.misses[np.array([id in ids for id in audit.misses["id"].tolist()], bool)]

    before = among(first, rest)
    steps = {
        "frozen": _Step(frozen, then, before),
        "removed rows": _Step(kept, then, before),
        "relabelled rows": _Step(edited, then, before),
        "decoder": _Step(edited, now, among(second, rest)),
    }
    if len(latest.rows) < len(edited.rows) or len(fair) < len(rest):
        steps[_UNFAIR] = _Step(edited.narrowed(latest.rows["id"]), now, among(second, fair))
    return steps | {"model": _Step(latest, now, among(last, fair))}


def _right(case: Case, scored: Scored, decoder: Decoder | None, audit: Audit) -> pd.Series:
    """By id, for the rows labelled on both ends: both ends are right, and nothing else pulls the source."""
    reading = scored.read(decoder)[case.head]
    head = reading.head
    ends = [head.labels.index(end) for end in (case.source, case.target) if end != NONE]
    gold = judged(head, scored.targets[:, head.columns])[:, ends]
    pulled = audit.misses[(audit.misses["head"] == case.head) & (audit.misses["source"] == case.source)]
    right = (reading.fired[:, ends] == (gold == 1)).all(1)
    if case.source != NONE:
        right &= ~scored.rows["id"].isin(pulled["id"]).to_numpy()
    known = ~np.isnan(gold).any(1)
    return pd.Series(right[known], index=scored.rows["id"][known])


def _step_table(case: Case, wrong: dict[str, pd.DataFrame]) -> pd.DataFrame:
    lines: list[tuple[str, int, int, float, int]] = []
    for name, each in wrong.items():
        rows = on_seam(each, case.head, case.source, case.target)
        reverse = on_seam(each, case.head, case.target, case.source)
        change = len(rows) - lines[-1][1] if lines else 0
        lines.append((name, len(rows), change, float(rows["loss"].sum()), len(reverse)))
    return pd.DataFrame(lines, columns=["step", "rows", "change", "loss", "reverse"])
