"""The queues that a model chooses, from what is stored: scores, and the evidence of `prepare_evidence`."""

from dataclasses import dataclass, field

import numpy as np

from ledger.building import get_build
from ledger.building.drift import changed_since
from ledger.building.folder import read_split
from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.curation import list_rows
from ledger.workspace import Workspace
from pipelines.audit.audit import audit_scored, audit_val
from pipelines.audit.decoder import load_decoder
from pipelines.audit.renaming import val_rows
from pipelines.audit.result import Audit
from pipelines.audit.scoring import already_scored, score_rows, unseen
from pipelines.audit.seams import SEAM, Seam, find_seam
from pipelines.audit.unscored import count_unscored
from pipelines.forensics.attractors import pulling_rows
from pipelines.forensics.opinion import evidence_is_ready, training_opinion
from pipelines.forensics.sides import training_set

_ATTRACTORS = 48
_SURE = 2.0  # Logits against a val row's label, about 88%.
_DOUBTED = 0.75  # A training row's lean against its label. At 1 it reads like any row of the other side.
_SUSPECTS = 1000


@dataclass(frozen=True)
class Need:
    """A job that has to run before a queue is whole."""

    cause: str
    label: str
    kind: str
    arguments: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Ranked:
    why: dict[str, str]  # By row id, in order.
    needs: tuple[Need, ...]
    title: str = ""


def stored_seams(workspace: Workspace, checkpoint: str | None) -> tuple[list[Seam], tuple[Need, ...]]:
    """The seams of the val rows that have a score, costliest first, and the job that scores the rest."""
    result, needs = _stored_audit(workspace, get_checkpoint(workspace, checkpoint))
    return [Seam(*line) for line in result.seams[SEAM].itertuples(index=False)], needs


def seam_rows(
    workspace: Workspace, source: str, target: str, head: str | None, checkpoint: str | None
) -> Ranked:
    """A seam's misses, costliest first, and then its attractors, strongest first."""
    model = get_checkpoint(workspace, checkpoint)
    seam = find_seam(workspace.schema, source, target, head=head)
    result, needs = _stored_audit(workspace, model)
    misses = result.seam_rows(*seam)
    why = {row.id: f"Miss on {seam}, loss {row.loss:.2f}." for row in misses.itertuples()}
    if why and not needs and model.kind != "predictions":
        if evidence_is_ready(workspace, model, seam.head):
            for row in pulling_rows(workspace, model, seam, list(why))[:_ATTRACTORS].itertuples():
                why.setdefault(row.id, f"Attractor, pull {row.score:.2f}, from tranche {row.tranche}.")
        else:
            needs = (_evidence(model, seam.head, "The attractors follow once the training rows are read."),)
    return Ranked(why, needs, f"Seam {seam}")


def suspect_rows(workspace: Workspace, head: str | None, checkpoint: str | None) -> Ranked:
    """Rows whose label on a head is doubted by a model that has not learnt it, the plainest first.

    For val that is the checkpoint. It has memorised its training labels, so those get the second opinion.
    """
    model, head = get_checkpoint(workspace, checkpoint), head or workspace.schema.main_head
    workspace.schema.head(head)
    result, needs = _stored_audit(workspace, model)
    lines = result.outcomes
    wrong = lines[(lines["head"] == head) & ~lines["right"] & (lines["margin"] < -_SURE)]
    wrong = wrong[~wrong["id"].isin(changed_since(workspace, get_build(workspace), "val"))]
    doubts = [
        (1 / (1 + np.exp(row.margin)), row.id, f"The model is sure of {', '.join(row.predicted) or 'none'}.")
        for row in wrong.itertuples()
    ]
    if model.kind != "predictions":
        if evidence_is_ready(workspace, model, head):
            doubts += _doubted_in_training(workspace, model, head)
        else:
            needs += (_evidence(model, head, "Only val is checked until the training rows are read."),)
    doubts.sort(key=lambda doubt: -doubt[0])
    return Ranked({id: why for _, id, why in doubts[:_SUSPECTS]}, needs)


def _doubted_in_training(workspace: Workspace, model: Checkpoint, head: str) -> list[tuple[float, str, str]]:
    train = training_set(workspace, model, head)
    likeness = training_opinion(workspace, train).likeness
    lean = np.nan_to_num(np.where(train.gold == 1, 1 - likeness, likeness - train.gold))
    lean[:, ~(train.gold == 1).any(0)] = 0  # Nothing is known of a label that no row has.
    doubts = {}
    for at in np.argsort(-lean.max(1), kind="stable")[:_SUSPECTS]:
        label = int(lean[at].argmax())
        if lean[at, label] >= _DOUBTED:
            reads = "does not read" if train.gold[at, label] else "reads"
            why = f"By the other training rows, it {reads} as {train.labels[label]}."
            doubts[train.rows["id"][at]] = (float(lean[at, label]), why, train.gold[at])
    # The opinion is on the labels that the checkpoint learnt, which may have been corrected since.
    found = []
    for row in list_rows(workspace, ids=list(doubts)).itertuples():
        strength, why, gold = doubts[row.id]
        if [f"{head}/{label}" in row.labels_yes for label in train.labels] == list(gold == 1):
            found.append((strength, row.id, why))
    return found


def _stored_audit(workspace: Workspace, model: Checkpoint) -> tuple[Audit, tuple[Need, ...]]:
    """The audit of the val rows that have a score."""
    build, decoder = get_build(workspace), load_decoder(workspace)
    if not count_unscored(workspace, [model], read_split(build.folder, "val", columns=["id", "group_id"])):
        return audit_val(workspace, model, build, decoder), ()
    rows = unseen(model, val_rows(workspace, build.id))
    scored = already_scored(workspace, model, rows)
    result = audit_scored(score_rows(workspace, model, scored), decoder)
    cause = f"{len(rows) - len(scored):,} of {len(rows):,} val rows have no score yet."
    return result, (Need(cause, "Score val", "audit", {"checkpoint": model.id}),)


def _evidence(model: Checkpoint, head: str, cause: str) -> Need:
    return Need(cause, "Read the training rows", "evidence", {"head": head, "checkpoint": model.id})
