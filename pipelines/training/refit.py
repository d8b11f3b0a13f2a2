"""A small fix that moves the heads alone, and only as far as the changed rows ask.

Steps through the tuned layers, from a fresh optimizer, break labels that the fix has nothing to do with.
Here the other rows are held to what the model already says of them, so with no change nothing moves.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from ledger.progress import Progress, silent
from pipelines.audit.metrics import epoch_metrics
from pipelines.model.modeling import SeamClassifier
from pipelines.training.examples import Examples
from pipelines.training.frozen import FrozenLayers
from pipelines.training.heads import move_heads
from pipelines.training.plan import FIX_REPEATS

_PENALTY = 60.0  # On the squared move of the standardised weights, against the summed loss of the rows.
_GAP_WEIGHT = 20.0  # Of a row that fills a label's gap. With less, the label ranks well but seldom fires.


@dataclass
class HeadRefit:
    """It reports as a `Trainer` does."""

    model: SeamClassifier
    frozen: FrozenLayers
    train: Examples
    val: Examples
    changed: int  # How many of the first training rows are new or relabelled.
    support: np.ndarray  # By label, how many rows of the whole training set have it.
    epochs: list[dict[str, Any]] = field(default_factory=list)
    val_logits: np.ndarray | None = None

    def run(self, progress: Progress = silent) -> None:
        layout = self.model.layout
        vectors = self.frozen.vectors(self.train.sequences + self.val.sequences, progress)
        parts = vectors.split([len(each) for each in (self.train, self.val) for _ in layout.streams])
        count = len(layout.streams)
        pooled, held_out = (dict(zip(layout.streams, parts[at:], strict=False)) for at in (0, count))
        progress("Fitting the heads", 0, 0)
        if self.changed:
            with torch.no_grad():
                before = self.model.classify(pooled)
            targets, weights = self._targets(before), torch.ones_like(before[:, 0])
            weights[: self.changed] = FIX_REPEATS
            emphasis = self._emphasis(before, targets)

            def loss(moves: torch.Tensor) -> torch.Tensor:
                return self._loss(before + moves, targets, emphasis) @ weights / len(weights)

            move_heads(self.model, pooled, loss, [_PENALTY / len(weights)] * len(layout.heads))
        with torch.no_grad():
            self.val_logits = self.model.classify(held_out).cpu().numpy()
        measured = epoch_metrics(layout, self.val_logits, self.val.targets)
        self.epochs = [{"epoch": 0, "step": 0, "train_loss": None, **measured, "kept": True}]

    def _targets(self, logits: torch.Tensor) -> torch.Tensor:
        """The model's own probabilities, but for the known labels of the changed rows."""
        gold = torch.from_numpy(self.train.targets).to(logits.device, copy=True)
        gold[self.changed :] = torch.nan
        parts = []
        for head in self.model.layout.heads.values():
            scores, known = logits[:, head.columns], gold[:, head.columns]
            if head.single:
                ruled_out = (known == 0) & (known != 0).any(1, keepdim=True)
                parts.append(scores.masked_fill(ruled_out, -torch.inf).softmax(1))
            else:
                parts.append(torch.where(known.isnan(), scores.sigmoid(), known))
        return torch.cat(parts, 1)

    def _emphasis(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Rows by labels. A label has a gap if most of its rows are changed ones that the model misses."""
        given = targets == 1
        given[self.changed :] = False
        gap = 2 * (given & (logits < 0)).sum(0) > torch.from_numpy(self.support).to(logits.device)
        return torch.where(given & gap, _GAP_WEIGHT, 1.0)

    def _loss(self, logits: torch.Tensor, targets: torch.Tensor, emphasis: torch.Tensor) -> torch.Tensor:
        total = logits.new_zeros(len(logits))
        for head in self.model.layout.heads.values():
            pair = logits[:, head.columns], targets[:, head.columns]
            if head.single:
                total = total + functional.cross_entropy(*pair, reduction="none")
            else:
                losses = functional.binary_cross_entropy_with_logits(*pair, reduction="none")
                total = total + (losses * emphasis[:, head.columns]).sum(1)
        return total
