"""Naming the failure type of a seam and of each of its rows, with the evidence and the smallest fix."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.curation import Decision, list_rows
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.decoder import load_decoder
from pipelines.audit.scoring import Scored
from pipelines.audit.seams import NONE, Seam, find_seam
from pipelines.forensics.decoder_faults import decoder_faults, fact_fault
from pipelines.forensics.fixes import Fix, edit_fix
from pipelines.forensics.fixes import apply_fix as apply_fix
from pipelines.forensics.opinion import features, fitted_scores, training_opinion
from pipelines.forensics.sides import TrainingSet, scored_val, seam_misses, training_set
from pipelines.forensics.subject import seam_columns
from pipelines.forensics.suspects import Suspects, find_suspects, go_together, training_fix, val_fix
from pipelines.forensics.tokens import count_cut

Failure = Literal["label bug", "mixed row", "support gap", "decoder or evaluation bug"]
Place = Literal["train", "val", "decoder"]

_FEW_ROWS, _FEW_OF_MEDIAN = 12, 0.2  # A label with fewer training rows than either lacks support.
# A row's lean runs from 0, typical of the target's side, to 1, typical of the source's.
_MENDED_GAIN, _MENDED_LEAN = 0.15, 0.45
_WRONG_LEAN = 0.2
# The checkpoint's probability for the val label, below which it disagrees outright. A seam with `(none)`
# lacks the evidence of a rival label, and needs more of this.
_SURE, _SURE_ONE_END = 0.15, 0.01
_BOTH = 0.6
_EXPLAINS = 0.3  # A definite cause names the seam from this share of its rows; a gap is what remains.
_MINE = "mine a few anchors for this seam, review them, and retrain."
_ANCHORS = Fix("anchors", _MINE.capitalize(), retrain=True)


@dataclass(frozen=True)
class RowDiagnosis:
    id: str
    loss: float
    failure: Failure
    where: Place  # Where the fault lies.
    evidence: str
    fix: Fix

    @property
    def verdict(self) -> str:
        return _verdict(self.failure, self.where)


@dataclass(frozen=True)
class Diagnosis:
    """A suggestion. Nothing changes until a `fix` is given to `apply_fix`."""

    checkpoint: str
    seam: Seam
    failure: Failure
    where: Place
    evidence: tuple[str, ...]
    fix: Fix
    rows: tuple[RowDiagnosis, ...]  # By falling loss.
    # The training rows whose labels are doubted: id, tranche, and how far each `lean`s against its label.
    suspects: pd.DataFrame

    @property
    def verdict(self) -> str:
        return _verdict(self.failure, self.where)

    @property
    def summary(self) -> str:
        return f"{self.seam}: {self.verdict}. {self.fix.summary}"


def diagnose(
    workspace: Workspace,
    source: str,
    target: str,
    *,
    head: str | None = None,
    checkpoint: str | None = None,
    ids: Sequence[str] | None = None,
    progress: Progress = silent,
) -> Diagnosis:
    """Suggest why a seam exists, row by row and as a whole. `ids` narrows it to some of the misses."""
    model, seam = (
        get_checkpoint(workspace, checkpoint),
        find_seam(workspace.schema, source, target, head=head),
    )
    train, val = training_set(workspace, model, seam.head), scored_val(workspace, model, progress=progress)
    suspects = pd.DataFrame(columns=["id", "tranche", "lean"])
    if seam.source != NONE and not val.layout.heads[seam.head].supported[train.labels.index(seam.source)]:
        evidence = (f"The checkpoint saw no training row of {seam.source}.",)
        return Diagnosis(model.id, seam, "support gap", "train", evidence, _ANCHORS, (), suspects)
    losses = seam_misses(workspace, val, seam)
    if ids is not None:
        losses = losses[val.rows["id"][losses.index].isin(list_rows(workspace, ids=ids)["id"])]
    if losses.empty:
        raise SeamsError(f"No val row is on {seam}, so there is nothing to diagnose.")

    examiner = _Examiner(workspace, seam, train, val, list(losses.index), progress)
    rows = tuple(examiner.row(at, loss) for at, loss in losses.items())
    causes = Counter((row.failure, row.where) for row in rows)
    failure, where = _seam_cause(causes, examiner)
    own = [row for row in rows if (row.failure, row.where) == (failure, where)]
    commonest = Counter(row.fix.summary for row in own).most_common(1)[0][0]
    chosen = next(row for row in own if row.fix.summary == commonest)
    decisions = [each for row in own for each in row.fix.decisions]
    fix = val_fix(workspace, seam.head, decisions) if where == "val" else chosen.fix
    others = [
        f"{count} to a {_verdict(*cause)}"
        for cause, count in causes.most_common()
        if cause != (failure, where)
    ]
    gap = failure == "support gap" and not examiner.scarce
    cut = _cut_off(model, val, own, train.stream) if gap else []
    if cut:
        fix = replace(fix, summary=f"If ablation shows the evidence in the part that is read: {_MINE}")
    lines = [
        f"{len(own)} of the {len(rows)} misses point to this"
        + (f"; {', '.join(others)}." if others else "."),
        *examiner.about(failure, where),
        *cut,
        f"For one, row {chosen.id[:12]}: {chosen.evidence}",
    ]
    return Diagnosis(model.id, seam, failure, where, tuple(lines), fix, rows, examiner.suspect_rows)


def _seam_cause(causes: Counter[tuple[Failure, Place]], examiner: "_Examiner") -> tuple[Failure, Place]:
    """A definite cause that explains enough of the misses, else the commonest."""
    for (failure, where), count in [] if examiner.scarce else causes.most_common():
        # A bad tranche is worth mending even where most misses are the model's ordinary ones.
        share = 0 if where == "train" and examiner.suspects.tranche else _EXPLAINS
        if where == "val" and len(examiner.ends) == 1:
            continue  # With no rival label for evidence, it has to be the commonest.
        if failure != "support gap" and count >= max(2, share * causes.total()):
            return failure, where
    return causes.most_common(1)[0][0]


def _cut_off(model: Checkpoint, val: Scored, own: list[RowDiagnosis], stream: str) -> list[str]:
    """No anchor teaches a model what it does not read."""
    cut, limit = count_cut(model, val.rows[val.rows["id"].isin([row.id for row in own])], stream)
    if 2 * cut < len(own):
        return []
    return [
        f"{cut} of these misses are longer than the {limit} tokens that {model.id} reads. If the evidence is "
        "in their unread middle, no anchor helps: raise model.max_length and train afresh."
    ]


def _verdict(failure: Failure, where: Place) -> str:
    return failure if where == "decoder" or failure == "support gap" else f"{failure} in {where}"


class _Examiner:
    """Holds what is known of a seam, and asks of each miss the cheapest explanation first."""

    def __init__(
        self,
        workspace: Workspace,
        seam: Seam,
        train: TrainingSet,
        val: Scored,
        misses: list[int],
        progress: Progress,
    ) -> None:
        self.workspace, self.seam, self.train, self.val = workspace, seam, train, val
        self.head = val.layout.heads[seam.head]
        self.ends = seam_columns(self.head, seam)
        self.columns, self.signs = list(self.ends), np.array(list(self.ends.values()))
        self.chances = val.read(None)[seam.head].probabilities
        self.gold = val.targets[:, self.head.columns]
        self.decoder = decoder_faults(val, load_decoder(workspace), seam, misses)
        self.flags = list_rows(workspace, ids=list(val.rows["id"][misses])).set_index("id")["flags"]

        labels = workspace.schema.head(seam.head).labels
        if any(labels[name].rule for name in seam[1:] if name != NONE):
            fault = fact_fault(val, load_decoder(workspace), seam.head)
            self.decoder = dict.fromkeys(misses, fault) | self.decoder
        self.support = (train.gold == 1).sum(0)
        self.median = np.median(self.support[self.support > 0])
        few = max(_FEW_ROWS, _FEW_OF_MEDIAN * self.median)
        self.scarce = self.signs[0] > 0 and self.support[self.columns[0]] < few

        opinion = training_opinion(workspace, train, progress)
        self.suspects: Suspects = find_suspects(train, opinion, self.ends, self.head.single)
        self.suspect_rows = train.rows.loc[self.suspects.at, ["id", "tranche"]].assign(
            lean=self._lean(opinion.likeness[self.suspects.at]).astype(float)
        )
        self.suspect_rows = self.suspect_rows.sort_values("lean", ascending=False, ignore_index=True)
        inputs, unseen = features(workspace, train, val.rows, progress)
        self.before, self.after = map(
            opinion.scaled, fitted_scores(inputs, [train.gold, self.suspects.gold], unseen)
        )
        self.training_fix = training_fix(workspace, train, self.suspects)

    def row(self, at: int, loss: float) -> RowDiagnosis:
        return RowDiagnosis(self.val.rows["id"][at], float(loss), *self._judge(at))

    def about(self, failure: Failure, where: Place) -> list[str]:
        """What bears on the seam as a whole."""
        counts = " and ".join(f"{self.support[at]:,} of {self.head.labels[at]}" for at in self.columns)
        if failure == "support gap":
            return [f"The training rows number {counts}; the median label has {self.median:,.0f}."]
        if where != "train":
            return []
        label, count = self.head.labels[self.columns[0]], len(self.suspects.at)
        claim = f"read as {label} and lack it" if self.signs[0] > 0 else f"have {label} and do not read as it"
        lines = [f"{count:,} training rows {claim}, to a second model that never saw their labels."]
        if self.suspects.mixed:
            lines.append("Their other labels hold up, so they need both.")
        if self.suspects.tranche:
            lines.append(f"All of them got their labels in tranche {self.suspects.tranche}.")
        return lines

    def _lean(self, likeness: np.ndarray) -> np.ndarray:
        return (0.5 + self.signs * (likeness[..., self.columns].clip(0, 1) - 0.5)).mean(-1)

    def _judge(self, at: int) -> tuple[Failure, Place, str, Fix]:
        id, names = self.val.rows["id"][at], self.head.labels
        if flags := self.flags[id]:
            evidence = f"Its answer is flagged as {', '.join(flags)}, so it is no fair test."
            return (
                "decoder or evaluation bug",
                "val",
                evidence,
                edit_fix(self.workspace, [Decision(id, "remove")], "val"),
            )
        if fault := self.decoder.get(at):
            return "decoder or evaluation bug", "decoder", fault.evidence, fault.fix

        before, after = self._lean(self.before[at]), self._lean(self.after[at])
        rates = ", ".join(f"{names[each]} {self.after[at, each].clip(0, 1):.2f}" for each in self.columns)
        if after - before >= _MENDED_GAIN and after >= _MENDED_LEAN:
            evidence = (
                f"With the {len(self.suspects.at):,} suspect training labels corrected, the second opinion "
                f"moves from {before:.2f} to {after:.2f} (0 sides with the checkpoint, 1 with the label)."
            )
            return "mixed row" if self.suspects.mixed else "label bug", "train", evidence, self.training_fix
        if self.scarce:
            few = f"Only {self.support[self.columns[0]]} training rows have {self.seam.source}."
            return "support gap", "train", few, _ANCHORS

        source, target = ([f"{self.seam.head}/{name}"] * (name != NONE) for name in self.seam[1:])
        if target and not self.head.single and self._is_both(at):
            evidence = f"The second opinion reads {self.seam.target} here beside its own labels ({rates})."
            return "mixed row", "val", evidence, edit_fix(self.workspace, [Decision(id, add=target)], "val")
        chance = self.chances[at, self.columns[0]]
        belief, one_end = chance if source else 1 - chance, len(self.ends) == 1
        if after <= _WRONG_LEAN * (not one_end) and belief < (_SURE_ONE_END if one_end else _SURE):
            evidence = (
                f"Two models that never saw its label disagree with it: the checkpoint gives "
                f"{names[self.columns[0]]} {chance:.2f}, and the second opinion reads {rates}."
            )
            decision = Decision(id, add=target, drop=[] if self.head.single else source)
            return "label bug", "val", evidence, edit_fix(self.workspace, [decision], "val")
        evidence = (
            f"No label fault explains it (the second opinion reads {rates}): training lacks rows like it."
        )
        return "support gap", "train", evidence, _ANCHORS

    def _is_both(self, at: int) -> bool:
        """Whether the row reads as the target and as each of its own labels, which training pairs with it."""
        target, own = self.columns[-1], (self.gold[at] == 1).nonzero()[0]
        paired = any(go_together(self.train, target, label) for label in own)
        return paired and self.after[at, [target, *own]].min() >= _BOTH
