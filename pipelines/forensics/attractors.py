"""Both sides of a seam: its misses, and the training rows that pull them to the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.curation import list_tranches
from ledger.errors import SeamsError, unknown
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.scoring import Scored, current_classifier
from pipelines.audit.seams import Seam, find_seam
from pipelines.forensics.opinion import training_opinion
from pipelines.forensics.phrases import containing, distinct, folded, shared_phrases
from pipelines.forensics.sides import TrainingSet, scored_val, seam_misses, training_set
from pipelines.forensics.subject import margins, seam_columns
from pipelines.forensics.vectors import row_vectors, standardised
from pipelines.model.decoding import head_probabilities

Method = Literal["held_out", "neighbours", "gradient"]
METHODS = get_args(Method)

_MOST_MISSES = 200  # More would hardly move their mean, and a large val can have thousands.
_NEAR_ROWS = 5  # Stand in for the misses of a seam that has none.
_ROLLED_UP = 50  # The strongest rows. Beyond them, thousands of faint pulls would only count rows.
_PHRASE_CANDIDATES, _PHRASES = 300, 8
_DAMPING = 0.06


@dataclass(frozen=True)
class Attractors:
    """The roll-ups give the `pull` that each holds of the 50 strongest rows', beside its `share` of all
    training rows. They are ordered by how far the first exceeds the second."""

    checkpoint: str
    seam: Seam
    method: Method
    misses: pd.DataFrame  # id, loss, margin. The loss is NaN for a row that is only near the seam.
    # Strongest first: id, score, tranche, pools, the head's `labels`, prompt and response.
    rows: pd.DataFrame
    tranches: pd.DataFrame  # tranche, rows, pull, share, kind, reason.
    pools: pd.DataFrame  # pool, rows, pull, share.
    phrases: pd.DataFrame  # phrase, rows, pull, share, and how many `misses` have it too.

    @property
    def summary(self) -> str:
        if self.rows.empty:
            return "No training row pulls these rows toward the target."
        first = self.tranches.iloc[0]
        if first["pull"] < max(0.3, 2 * first["share"]):
            return "No tranche holds much more of this pull than its size explains."
        name = ": ".join(filter(None, (first["kind"], first["reason"])))
        return (
            f"{'Most' if first['pull'] > 0.5 else 'Much'} of this pull ({first['pull']:.0%}) came in with "
            f"tranche {first['tranche']} ({name}), which holds {first['share']:.0%} of the training rows."
        )


def attractors(
    workspace: Workspace,
    source: str,
    target: str,
    *,
    head: str | None = None,
    checkpoint: str | None = None,
    ids: Sequence[str] | None = None,
    top: int = 20,
    method: Method = "held_out",
    progress: Progress = silent,
) -> Attractors:
    """The training rows that pull a seam's 200 costliest misses, or the first 200 `ids`, toward its target.

    `held_out` weighs a row's closeness to the misses by how far its labels lean to the target beyond what
    the other training rows would predict. `neighbours` takes closeness alone, among rows labelled for the
    target or against the source. `gradient` is the influence function of the head's weights.
    """
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    model, seam = (
        get_checkpoint(workspace, checkpoint),
        find_seam(workspace.schema, source, target, head=head),
    )
    train = training_set(workspace, model, seam.head)
    val = scored_val(workspace, model, None if ids is None else ids[:_MOST_MISSES], progress)
    misses = _misses(workspace, val, seam, given=ids is not None)[:_MOST_MISSES]
    pulled = val.rows.iloc[misses.index]
    ends = seam_columns(val.layout.heads[seam.head], seam)
    scores = np.nan_to_num(_scores(workspace, train, pulled, ends, method, progress))

    order = _strongest(scores)
    rows = train.rows.iloc[order[:top]].assign(
        score=scores[order[:top]].astype(float),
        labels=[[train.labels[at] for at in (gold == 1).nonzero()[0]] for gold in train.gold[order[:top]]],
    )
    pull, strongest = np.zeros(len(scores)), order[:_ROLLED_UP]
    pull[strongest] = scores[strongest] / scores[strongest].sum()
    about = list_tranches(workspace)[["id", "kind", "reason"]].rename(columns={"id": "tranche"})
    return Attractors(
        checkpoint=model.id,
        seam=seam,
        method=method,
        misses=misses.reset_index(drop=True),
        rows=rows[["id", "score", "tranche", "pools", "labels", "prompt", "response"]].reset_index(drop=True),
        tranches=_rolled_up(train.rows["tranche"], pull).merge(about, "left", "tranche"),
        pools=_rolled_up(train.rows["pools"].explode().rename("pool"), pull),
        phrases=_phrases(folded(train.rows[train.stream]), folded(pulled[train.stream]), pull),
    )


def pulling_rows(
    workspace: Workspace, checkpoint: Checkpoint, seam: Seam, ids: Sequence[str]
) -> pd.DataFrame:
    """The id, score and tranche of the default method's `rows`, without the cost of the roll-ups."""
    train = training_set(workspace, checkpoint, seam.head)
    val = scored_val(workspace, checkpoint, ids[:_MOST_MISSES])
    ends = seam_columns(val.layout.heads[seam.head], seam)
    scores = np.nan_to_num(_scores(workspace, train, val.rows, ends, "held_out", silent))
    return train.rows[["id", "tranche"]].assign(score=scores).iloc[_strongest(scores)]


def _strongest(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[: int((scores > 0).sum())]


def _misses(workspace: Workspace, val: Scored, seam: Seam, given: bool) -> pd.DataFrame:
    """Indexed by position in `val`."""
    head, losses = val.layout.heads[seam.head], seam_misses(workspace, val, seam)
    lines = val.rows[["id"]].assign(loss=losses, margin=margins(val.read(None)[seam.head], seam))
    if not given and len(losses):
        lines = lines.loc[losses.index]
    elif not given:
        gold = val.targets[:, head.columns]
        belongs = np.all([gold[:, at] == (sign > 0) for at, sign in seam_columns(head, seam).items()], 0)
        lines = lines[belongs].nsmallest(_NEAR_ROWS, "margin")
    if lines.empty:
        raise SeamsError(f"No val row is on {seam} or near it, so there is nothing to attract.")
    return lines.sort_values("loss", ascending=False, kind="stable")


def _scores(
    workspace: Workspace,
    train: TrainingSet,
    misses: pd.DataFrame,
    ends: dict[int, int],
    method: Method,
    progress: Progress,
) -> np.ndarray:
    columns, signs, count = list(ends), np.array(list(ends.values())), len(train.rows)
    rows = pd.concat([each[["id", "prompt", "response", "thought"]] for each in (train.rows, misses)])

    def vectors(tuned: bool) -> np.ndarray:
        return row_vectors(workspace, train.checkpoint, rows, train.stream, tuned=tuned, progress=progress)

    def closeness(tuned: bool) -> np.ndarray:
        own, pulled = standardised(*np.split(vectors(tuned), [count]))
        return own @ pulled.mean(0)

    gold = train.gold[:, columns]
    if method == "gradient":
        learnt, pulled = np.split(vectors(True), [count])
        return _influence(workspace, train, learnt, pulled, ends)
    if method == "neighbours":
        return closeness(True) * (np.nansum((0.5 - gold) * signs, 1) > 0)
    # Tuning moves a wrongly labelled row toward its label, and away from the rows that it is really like.
    near = (closeness(True) + closeness(False)) / 2
    expected = training_opinion(workspace, train, progress).likeness[:, columns].clip(0.02, 0.98)
    return near.clip(0) * np.nansum((expected - gold) * signs, 1)


def _influence(
    workspace: Workspace, train: TrainingSet, vectors: np.ndarray, misses: np.ndarray, ends: dict[int, int]
) -> np.ndarray:
    """How far the misses' mean margin would rise without each row, to first order, label by label."""
    model: Any = current_classifier(workspace, train.checkpoint).model
    linear = model.heads[list(model.layout.heads).index(train.head)]
    weight, bias = (each.detach().cpu().numpy() for each in (linear.weight, linear.bias))
    chances = head_probabilities(model.layout.heads[train.head], vectors @ weight.T + bias)
    centre, spread = vectors.mean(0), vectors.std(0).clip(0.02)
    inputs, asked = (vectors - centre) / spread, (misses.mean(0) - centre) / spread
    scores = np.zeros(len(inputs))
    for at, sign in ends.items():
        known = ~np.isnan(train.gold[:, at])
        curvature = (chances[:, at] * (1 - chances[:, at]) * known).astype(np.float32)
        hessian = (inputs.T * curvature) @ inputs + _DAMPING * len(inputs) * np.eye(len(centre))
        errors = np.where(known, chances[:, at] - train.gold[:, at], 0)
        scores += sign * errors * (inputs @ np.linalg.solve(hessian, asked))
    return scores


def _rolled_up(keys: pd.Series, pull: np.ndarray) -> pd.DataFrame:
    """`keys` is indexed by training row. A row in two pools counts for both."""
    lines = keys.to_frame().assign(pull=pull[keys.index])
    totals = lines.groupby(keys.name, as_index=False).agg(rows=("pull", "size"), pull=("pull", "sum"))
    return _by_excess(totals[totals["pull"] > 0], len(pull))


def _by_excess(totals: pd.DataFrame, count: int) -> pd.DataFrame:
    totals = totals.assign(share=totals["rows"] / count)
    order = np.argsort((totals["share"] - totals["pull"]).to_numpy(float), kind="stable")
    return totals.iloc[order].reset_index(drop=True)


def _phrases(texts: list[str], misses: list[str], pull: np.ndarray) -> pd.DataFrame:
    strongest = pull.nonzero()[0]
    shared = shared_phrases([texts[at] for at in strongest], pull[strongest], least=3)
    # Counting a phrase in every training row is the slow part, so a sample weeds out the common ones.
    sample = texts[:: max(1, len(texts) // 200)]
    excess = {
        phrase: weight - sum(phrase in text for text in sample) / len(sample) + 0.03 * len(phrase.split())
        for phrase, weight in list(shared.items())[:_PHRASE_CANDIDATES]
    }
    lines = []
    for phrase in distinct(sorted(excess, key=excess.__getitem__, reverse=True), _PHRASES):
        has = containing(texts, phrase)
        lines.append((phrase, int(has.sum()), pull[has].sum(), int(containing(misses, phrase).sum())))
    found = _by_excess(pd.DataFrame(lines, columns=["phrase", "rows", "pull", "misses"]), len(texts))
    return found[found["pull"] > 3 * found["share"]].reset_index(drop=True)
