"""Rows as unit vectors, in which a dot product says how alike two rows are."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ledger.checkpoints import Checkpoint
from ledger.progress import Progress
from ledger.scores import read_scores, write_scores
from ledger.workspace import Workspace
from pipelines.forensics.vectors import row_vectors

_WORD_DIMENSIONS = 128


def texts_of(rows: pd.DataFrame, stream: str) -> list[str]:
    """What a head reads: the prompt, and its own stream."""
    fields = rows[list(dict.fromkeys(["prompt", stream]))].itertuples(index=False)
    return ["\n".join(text for text in row if isinstance(text, str)) for row in fields]


def placed(
    workspace: Workspace,
    checkpoint: Checkpoint | None,
    frames: Sequence[pd.DataFrame],
    stream: str,
    progress: Progress,
) -> list[np.ndarray]:
    """Each frame's rows in one space: the checkpoint's, or without a model that of their words."""
    rows = pd.concat([each[["id", "prompt", "response", "thought"]] for each in frames], ignore_index=True)
    if checkpoint is None or checkpoint.kind == "predictions":
        vectors = _word_vectors(texts_of(rows, stream))
    else:
        vectors = row_vectors(workspace, checkpoint, rows, stream, progress=progress)
    # An encoder's vectors share one large direction, which would make every pair look alike.
    vectors = vectors - vectors.mean(0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return np.split(vectors, np.cumsum([len(each) for each in frames])[:-1])


def shortlisted(rows: pd.DataFrame, examples: pd.DataFrame, stream: str, size: int) -> pd.DataFrame:
    """The `size` rows that share most wording with an example. It spares the model most of a large pool."""
    if len(rows) <= size:
        return rows
    words = _word_counts([*texts_of(examples, stream), *texts_of(rows, stream)])
    likeness = (words[len(examples) :] @ words[: len(examples)].T).toarray()
    order = np.argsort(-(likeness.max(1) + likeness.mean(1)), kind="stable")
    return rows.iloc[np.sort(order[:size])].reset_index(drop=True)


def score_from_vectors(
    workspace: Workspace, checkpoint: Checkpoint, rows: pd.DataFrame, progress: Progress
) -> None:
    """Store the missing scores of rows whose vectors are needed anyway, so that the encoder runs once."""
    missing = rows[~rows["id"].isin(read_scores(workspace, checkpoint.id, list(rows["id"])))]
    if missing.empty or checkpoint.kind == "predictions":
        return
    import torch

    from pipelines.model.loading import load_classifier

    model = load_classifier(checkpoint).model
    pooled = {
        stream: torch.from_numpy(row_vectors(workspace, checkpoint, missing, stream, progress=progress))
        for stream in model.layout.streams
    }
    with torch.no_grad():
        logits = model.classify({stream: each.to(model.device) for stream, each in pooled.items()})
    write_scores(workspace, checkpoint.id, list(missing["id"]), logits.cpu().numpy(), "pooled")


def _word_counts(texts: list[str]) -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    # A Chinese or Japanese character counts as a word, since those scripts have no spaces.
    words = HashingVectorizer(
        token_pattern=r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+",
        ngram_range=(1, 2),
        alternate_sign=False,
        norm=None,
    )
    return TfidfTransformer(sublinear_tf=True).fit_transform(words.transform(texts))


def _word_vectors(texts: list[str]) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd

    words = _word_counts(texts)
    used = np.unique(words.nonzero()[1])
    if not len(used):
        return np.zeros((len(texts), 1))
    left, sizes, _ = randomized_svd(words[:, used], _WORD_DIMENSIONS, n_iter=2, random_state=0)
    return left * sizes
