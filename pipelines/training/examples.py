"""Rows as the trainer sees them: token ids by stream, and targets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from ledger.progress import Progress, silent
from pipelines.model.loading import Classifier
from pipelines.model.modeling import SeamClassifier
from pipelines.model.packed import precision, token_batches
from pipelines.model.streams import encode_stream
from pipelines.training.frozen import FrozenLayers
from pipelines.training.team import ALONE, Team


@dataclass(frozen=True)
class Examples:
    streams: dict[str, list[tuple[int, ...]]]
    targets: np.ndarray

    @classmethod
    def of(cls, classifier: Classifier, rows: pd.DataFrame) -> "Examples":
        model, records = classifier.model, rows.to_dict("records")
        streams = {
            stream: list(
                map(tuple, encode_stream(classifier.tokenizer, records, stream, model.config.token_limit))
            )
            for stream in model.layout.streams
        }
        return cls(streams, model.layout.targets(rows["labels_yes"], rows["labels_no"]))

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def sequences(self) -> list[tuple[int, ...]]:
        return [ids for stream in self.streams.values() for ids in stream]

    def first(self, count: int) -> "Examples":
        return Examples({name: ids[:count] for name, ids in self.streams.items()}, self.targets[:count])

    def parts(self, indices: Sequence[int], max_tokens: int) -> list[list[int]]:
        """`indices` in groups small enough to run at once."""
        lengths = [sum(len(stream[index]) for stream in self.streams.values()) for index in indices]
        if sum(lengths) <= max_tokens:
            return [list(indices)]
        return [[indices[at] for at in batch] for batch in token_batches(lengths, max_tokens)]

    def pooled(
        self, model: SeamClassifier, frozen: FrozenLayers, indices: Sequence[int]
    ) -> dict[str, torch.Tensor]:
        """By stream, the pooled vectors of these rows, from one pass through the tuned layers."""
        slots: dict[tuple[int, ...], int] = {}
        order = {
            name: [slots.setdefault(stream[index], len(slots)) for index in indices]
            for name, stream in self.streams.items()
        }
        states, lengths = frozen.states(list(slots)), list(map(len, slots))
        with precision(model.device, frozen.bf16):
            vectors = model.pool(states, lengths, start=frozen.depth)
        return {name: vectors[positions] for name, positions in order.items()}

    @torch.no_grad()
    def all_pooled(
        self, model: SeamClassifier, frozen: FrozenLayers, progress: Progress = silent, team: Team = ALONE
    ) -> dict[str, torch.Tensor]:
        width = model.encoder.config.hidden_size
        result = {name: torch.zeros(len(self), width, device=model.device) for name in self.streams}
        parts = team.share(self.parts(range(len(self)), 2048) if len(self) else [])
        for done, part in enumerate(parts):
            progress("Fitting the heads", done, len(parts))
            for name, vectors in self.pooled(model, frozen, part).items():
                result[name][part] = vectors
        team.add_up(result.values())
        return result
