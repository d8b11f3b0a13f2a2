"""Scoring a shard of rows with the checkpoint in a folder. It needs no ledger."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ledger.checkpoints import read_record
from pipelines.remote.shards import LARGEST, ROW_COLUMNS, read_shard, write_logits

if TYPE_CHECKING:
    from pipelines.model.loading import Classifier


@dataclass(frozen=True)
class Scorer:
    """It loads the model at its first shard, so it can be sent to a worker by a process without torch."""

    checkpoint: Path

    @cached_property
    def _classifier(self) -> "Classifier":
        from pipelines.model.loading import read_classifier

        return read_classifier(self.checkpoint)

    def __call__(self, shard: Path, out: Path) -> None:
        from pipelines.model.modeling import row_scores

        rows, classifier = read_shard(shard, ROW_COLUMNS)[0], self._classifier
        parts = [
            row_scores(classifier.model, classifier.tokenizer, rows.slice(start, LARGEST).to_pylist())
            for start in range(0, len(rows), LARGEST)
        ]
        logits = np.concatenate([part for part, _ in parts]) if parts else np.zeros((0, 0))
        path = "+".join(sorted({path for _, path in parts}))
        write_logits(out, read_record(self.checkpoint).id, rows["id"].to_pylist(), logits, path)
