"""A second opinion on labels, from a model that has not seen the label it judges.

A tuned model memorises its training labels, wrong ones too, so neither its loss nor its vectors can expose
them. This is ridge regression on the untuned encoder's vectors and on the words of the text. Leaving a
row or a whole tranche out of a ridge fit has a closed form, so nothing is trained twice.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.cache import Arrays, cache_path, cached
from pipelines.forensics.phrases import folded
from pipelines.forensics.sides import TrainingSet, scored_val, training_build, training_set
from pipelines.forensics.vectors import row_vectors, standardised

_PENALTY = 0.8
_WORD_COMPONENTS = 256
_LEAST_TRANCHE = 5
_LEAST_CONTRAST = 0.25  # Below this a label has not been learnt, and scaling up would only magnify noise.


@dataclass(frozen=True)
class Opinion:
    """How much each training row is like the rows of each label: 1 as a typical one, 0 as one without it."""

    likeness: np.ndarray  # Rows by labels, each judged without its own label.
    zero: np.ndarray  # By label, the raw scores that stand for 0 and for 1.
    one: np.ndarray

    def scaled(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self.zero) / (self.one - self.zero)


def prepare_evidence(
    workspace: Workspace, *, head: str, checkpoint: str | None = None, progress: Progress = silent
) -> None:
    """Do the slow first part of `attractors` and `diagnose` for one head: read the training rows."""
    model = get_checkpoint(workspace, checkpoint)
    train = training_set(workspace, model, head)
    val = scored_val(workspace, model, progress=progress).rows
    row_vectors(workspace, model, pd.concat([train.rows, val]), train.stream, progress=progress)
    training_opinion(workspace, train, progress)


def evidence_is_ready(workspace: Workspace, checkpoint: Checkpoint, head: str) -> bool:
    """Whether `prepare_evidence` has run, and its results are still in the cache."""
    key = _key(workspace, training_build(workspace, checkpoint).id, head)
    return cache_path(workspace, checkpoint, key).exists()


def training_opinion(workspace: Workspace, train: TrainingSet, progress: Progress = silent) -> Opinion:
    def compute() -> Arrays:
        # With val beside them, the features are cached as `diagnose` will ask for them.
        val = scored_val(workspace, train.checkpoint, progress=progress).rows
        inputs, _ = features(workspace, train, val, progress)
        progress("Judging the training labels", 0, 0)
        scores = held_out_scores(inputs, train.gold, train.rows["tranche"].to_numpy())
        zero, one = ((scores * has).sum(0) / has.sum(0).clip(1) for has in (train.gold == 0, train.gold == 1))
        one = np.maximum(one, zero + _LEAST_CONTRAST)
        return {"likeness": (scores - zero) / (one - zero), "zero": zero, "one": one}

    return Opinion(
        **cached(workspace, train.checkpoint, _key(workspace, train.build.id, train.head), compute)
    )


def features(
    workspace: Workspace, train: TrainingSet, others: pd.DataFrame, progress: Progress = silent
) -> tuple[np.ndarray, np.ndarray]:
    """Rows by features, of the training rows and of others. No label goes into them."""
    count, stream = len(train.rows), train.stream

    def words() -> Arrays:
        progress("Counting words", 0, 0)
        return {"words": _word_features(folded(train.rows[stream]), folded(others[stream]))}

    rows = pd.concat([train.rows, others])
    vectors = row_vectors(workspace, train.checkpoint, rows, stream, tuned=False, progress=progress)
    key = ["words", train.build.id, stream, list(others["id"])]
    parts = [
        np.concatenate(standardised(vectors[:count], vectors[count:])),
        cached(workspace, train.checkpoint, key, words)["words"],
        np.ones((len(rows), 1), dtype=np.float32),
    ]
    joined = np.concatenate(parts, 1)
    return joined[:count], joined[count:]


def held_out_scores(inputs: np.ndarray, gold: np.ndarray, tranches: np.ndarray) -> np.ndarray:
    """Rows by labels: what a fit without the row says of it.

    The rows of one bad import vouch for each other, so a row's whole tranche is left out, wherever that
    leaves a third of a label's rows, with and without it, to learn from.
    """
    scores = np.zeros(gold.shape, dtype=np.float32)
    for known, columns in _by_known_rows(gold):
        whitened = inputs @ _whitener(inputs[known])
        basis, truth = whitened[known], gold[np.ix_(known, columns)]
        scores[:, columns] = whitened @ (basis.T @ truth)
        errors = truth - scores[np.ix_(known, columns)]
        held_out = errors / (1 - np.square(basis).sum(1, keepdims=True))
        for members in pd.Series(known).groupby(tranches[known]).indices.values():
            minor = np.all([3 * has[members].sum(0) <= 2 * has.sum(0) for has in (truth == 0, truth == 1)], 0)
            if len(members) >= _LEAST_TRANCHE and minor.any():
                held_out[np.ix_(members, minor)] = _without(basis[members], errors[np.ix_(members, minor)])
        scores[np.ix_(known, columns)] = truth - held_out
    return scores


def fitted_scores(inputs: np.ndarray, golds: list[np.ndarray], unseen: np.ndarray) -> list[np.ndarray]:
    """For each version of the training labels, what a fit on all training rows says of other rows."""
    gold = np.concatenate(golds, 1)
    scores = np.zeros((len(unseen), gold.shape[1]), dtype=np.float32)
    for known, columns in _by_known_rows(gold):
        whitener = _whitener(inputs[known])
        scores[:, columns] = (
            unseen @ whitener @ (whitener.T @ (inputs[known].T @ gold[np.ix_(known, columns)]))
        )
    return np.split(scores, len(golds), 1)


def _key(workspace: Workspace, build: str, head: str) -> list[Any]:
    return ["opinion", build, workspace.schema.label_keys(head), workspace.schema.head(head).stream]


def _by_known_rows(gold: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Labels that are known on the same rows, which share one fit."""
    groups: dict[bytes, list[int]] = {}
    for column, known in enumerate(~np.isnan(gold.T)):
        groups.setdefault(known.tobytes(), []).append(column)
    found = [(np.frombuffer(known, dtype=bool).nonzero()[0], columns) for known, columns in groups.items()]
    return [(known, np.array(columns)) for known, columns in found if len(known)]


def _whitener(inputs: np.ndarray) -> np.ndarray:
    """W such that W Wᵀ is the inverse of the penalised Gram matrix."""
    from scipy.linalg import cholesky, solve_triangular

    identity = np.eye(inputs.shape[1], dtype=np.float32)
    return solve_triangular(cholesky(inputs.T @ inputs + _PENALTY * identity), identity)


def _without(basis: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The errors on a block of rows once the fit has forgotten them, by the smaller of two equal systems."""
    rows, width = basis.shape
    if rows <= width:
        return np.linalg.solve(np.eye(rows) - basis @ basis.T, errors)
    return errors + basis @ np.linalg.solve(np.eye(width) - basis.T @ basis, basis.T @ errors)


def _word_features(train: list[str], others: list[str]) -> np.ndarray:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.utils.extmath import randomized_svd

    counter = TfidfVectorizer(
        ngram_range=(1, 2), sublinear_tf=True, min_df=2, max_features=50_000, dtype=np.float32
    )
    try:
        counts = counter.fit_transform(train)
    except ValueError:  # No word occurs twice.
        return np.zeros((len(train) + len(others), 0), dtype=np.float32)
    axes = randomized_svd(counts, min(_WORD_COMPONENTS, *counts.shape), n_iter=2, random_state=0)[2].T
    return np.concatenate([counts @ axes, *([counter.transform(others) @ axes] if others else [])])
