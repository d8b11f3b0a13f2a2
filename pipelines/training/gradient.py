"""The gradient of one batch. How its rows are spread over processes and passes does not change it.

Rows meet only in the heads, which centre each part of a batch on its mean. So the encoder runs on any
share of the rows, every process runs the heads on all the pooled vectors, and the vectors' gradient goes
back through the encoder where they came from.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from pipelines.model.modeling import SeamClassifier
from pipelines.training.examples import Examples
from pipelines.training.frozen import FrozenLayers
from pipelines.training.loss import weighted_loss
from pipelines.training.team import Team

Pooled = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Gradient:
    model: SeamClassifier
    frozen: FrozenLayers
    examples: Examples
    classify: Callable[[Pooled], torch.Tensor]
    team: Team

    def accumulate(self, batch: Sequence[int], at_once: int, seed: int) -> float:
        """Add the gradient of the batch's mean loss to the weights', and return that loss.

        The encoder takes at most `at_once` rows in a pass.
        """
        # Parts bound the memory of a step, whatever the batch size and the length of its rows.
        depth = len(self.model.encoder.layers) - self.frozen.depth
        parts = self.examples.parts(batch, 16_384 if self.model.device.type == "cuda" or depth < 5 else 2048)
        torch.manual_seed(seed + self.team.rank * 2**53)
        total = sum(
            self._round(parts[start : start + self.team.size], len(batch), at_once)
            for start in range(0, len(parts), self.team.size)
        )
        if self.team.size > 1:
            if not self.team.leads:  # Each process has the heads' whole gradient already.
                self.model.heads.zero_grad(set_to_none=False)
            tuned = [weight for weight in self.model.parameters() if weight.requires_grad]
            with self.team.memory_shared(self.model.device):
                for weight in tuned:
                    weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
            self.team.add_up(weight.grad for weight in tuned if weight.grad is not None)
        return total

    def _round(self, parts: list[list[int]], batch_size: int, at_once: int) -> float:
        """As many parts as there are processes, so that each holds about one part's worth."""
        device, rows = self.model.device, [row for part in parts for row in part]
        own = self.team.share(range(len(rows)))
        passes = [list(own[start : start + at_once]) for start in range(0, len(own), at_once)]

        def encode(places: list[int]) -> Pooled:
            return self.examples.pooled(self.model, self.frozen, [rows[at] for at in places])

        with self.team.memory_shared(device):
            width = self.model.encoder.config.hidden_size
            vectors = {name: torch.zeros(len(rows), width, device=device) for name in self.examples.streams}
            # Of several passes none keeps its graph. They run again below, and draw the same dropout.
            again = len(passes) > 1
            seed = int(torch.randint(2**62, ())) if again else 0
            if again:
                torch.manual_seed(seed)
            with torch.set_grad_enabled(not again):
                first = [encode(places) for places in passes]
            for places, pooled in zip(passes, first, strict=True):
                for name, each in pooled.items():
                    vectors[name][places] = each.detach()
        self.team.add_up(vectors.values())

        with self.team.memory_shared(device):
            total = self._through_heads(parts, vectors, batch_size)
            if again:
                torch.manual_seed(seed)
            for places, pooled in zip(passes, map(encode, passes) if again else first, strict=True):
                back = [each.grad[places] for each in vectors.values() if each.grad is not None]
                torch.autograd.backward(list(pooled.values()), back)
        return total

    def _through_heads(self, parts: list[list[int]], vectors: Pooled, batch_size: int) -> float:
        total, start = 0.0, 0
        for each in vectors.values():
            each.requires_grad_()
        for part in parts:
            logits = self.classify({name: each[start : start + len(part)] for name, each in vectors.items()})
            targets = torch.from_numpy(self.examples.targets[part]).to(logits.device)
            loss = weighted_loss(self.model.layout, logits, targets).sum() / batch_size
            loss.backward()
            total, start = total + loss.item(), start + len(part)
        return total
