"""A linear stand-in for the model, on the tokens that the model reads. A row costs a hundredth as much."""

from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from pipelines.model.streams import MARKERS, encode_stream

if TYPE_CHECKING:
    from pipelines.model.loading import Classifier

_TOKENS = 128
_OPENING = 12  # Tokens. How an answer begins says much of its kind.
_HASHED = 2**18
# What each bag counts for: the tokens of the prompt, the body and its opening, then pairs of the last two.
_BAGS = (0.3, 1.0, 0.5, 1.0, 0.5)
_EMBEDDED = (0.3, 1.5, 0.5)  # The first three again, by mean embedding, which carries over to unseen tokens.
_RIDGE = 0.3


class Student:
    def __init__(self, classifier: "Classifier", stream: str) -> None:
        self.tokenizer, self.stream = classifier.tokenizer, stream
        self.limit = min(_TOKENS, classifier.model.config.token_limit)
        table = classifier.model.encoder.embeddings.tok_embeddings.weight.detach().cpu().numpy()
        self.table = table - table.mean(1, keepdims=True)
        self.table /= np.sqrt(np.einsum("ij,ij->i", self.table, self.table)).clip(1e-9)[:, None]

    def features(self, rows: pd.DataFrame) -> sparse.csr_array:
        """The bags side by side, each of unit length."""
        records: list[Any] = rows[["prompt", "response", "thought"]].to_dict("records")
        parts = [self._features(records[at : at + 1000]) for at in range(0, len(records), 1000)]
        return sparse.vstack(parts, format="csr")

    def fit(
        self, features: sparse.csr_array, margins: np.ndarray
    ) -> tuple[Callable[[sparse.csr_array], np.ndarray], np.ndarray]:
        """Ridge regression. Gives its guess for any features, and its error on each row if left out."""
        size = len(self.table)
        weights = np.repeat(np.array(_BAGS, np.float32), [size] * 3 + [_HASHED] * 2)
        weighted = features @ sparse.diags_array(weights)
        kernel, embedded = (weighted @ features.T).toarray() + sum(_BAGS), []
        for at, weight in enumerate(_EMBEDDED):
            vectors = features[:, at * size : (at + 1) * size].power(2) @ self.table
            vectors -= (centre := vectors.mean(0))
            scale = weight / max(float(np.square(vectors).sum(1).mean()), 1e-9)
            kernel += scale * (vectors @ vectors.T)
            embedded.append((scale * vectors, centre))
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        inverse, mean = np.linalg.inv(kernel), margins.mean(0)
        duals = inverse @ (margins - mean).astype(np.float32)

        # The embeddings fold into a weight for each token, so a guess needs only sparse products.
        direct, offset = weighted.T @ duals, mean + sum(_BAGS) * duals.sum(0)
        by_token = np.zeros_like(direct)
        for at, (vectors, centre) in enumerate(embedded):
            by_token[at * size : (at + 1) * size] = self.table @ (direction := vectors.T @ duals)
            offset = offset - centre @ direction

        def guess(unread: sparse.csr_array) -> np.ndarray:
            return unread @ direct + unread.power(2) @ by_token + offset

        return guess, duals / inverse.diagonal()[:, None]

    def _features(self, rows: list[Any]) -> sparse.csr_array:
        encoded = encode_stream(self.tokenizer, rows, self.stream, self.limit)
        tokens = np.fromiter(chain.from_iterable(encoded), np.int64)
        row = np.repeat(np.arange(len(rows), dtype=np.int32), list(map(len, encoded)))
        places, marked = np.arange(len(tokens)), np.zeros(len(rows), np.int64)
        is_marker = np.isin(tokens, self.tokenizer.convert_tokens_to_ids(list(MARKERS[:3])))
        np.maximum.at(marked, row[is_marker], places[is_marker])
        depth = places - marked[row]  # From the marker that opens the body.
        body, opening = depth > 0, (depth > 0) & (depth <= _OPENING)
        pairs, size = (np.roll(tokens, 1) * 50_021 + tokens) % _HASHED, len(self.table)
        bags = []
        for chosen, columns, width in (
            (depth < 0, tokens, size),
            (body, tokens, size),
            (opening, tokens, size),
            (body, pairs, _HASHED),
            (opening, pairs, _HASHED),
        ):
            entries = np.ones(chosen.sum(), np.float32), (row[chosen], columns[chosen].astype(np.int32))
            bag = sparse.csr_array(entries, shape=(len(rows), width))
            counts = np.diff(bag.indptr)
            bag.data[:] = np.repeat(counts.clip(1) ** -0.5, counts)
            bags.append(bag)
        return sparse.hstack(bags, format="csr")
