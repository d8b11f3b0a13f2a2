"""The classifier as plain transformers would run it: the baseline of the speed benchmarks."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from pipelines.model.modeling import SeamClassifier
from pipelines.model.packed import token_batches
from pipelines.training.loss import weighted_loss


def padded(sequences: Sequence[Sequence[int]]) -> tuple[torch.Tensor, torch.Tensor]:
    """Token ids and their attention mask."""
    ids = [torch.tensor(each) for each in sequences]
    return pad_sequence(ids, batch_first=True), pad_sequence([torch.ones_like(each) for each in ids], True)


class Pooler(nn.Module):
    """The encoder's own forward pass, and the mean over the tokens that are not padding."""

    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


class Stock(nn.Module):
    """Every stream of every row, padded, in the form that the stock `Trainer` takes.

    With `by_length`, a batch is padded in parts of like length. Its loss and gradient stay the same.
    """

    def __init__(self, model: SeamClassifier, by_length: bool = False) -> None:
        super().__init__()
        self.model, self.by_length = model, by_length

    def forward(self, streams: dict, labels: torch.Tensor | None = None) -> dict[str, torch.Tensor]:
        logits = self.model.classify({name: self._pooled(ids) for name, ids in streams.items()})
        if labels is None:
            return {"logits": logits}
        return {"loss": weighted_loss(self.model.layout, logits, labels).mean(), "logits": logits}

    def _pooled(self, sequences: Sequence[Sequence[int]]) -> torch.Tensor:
        pooler = Pooler(self.model.encoder)
        if not self.by_length:
            return pooler(*padded(sequences))
        parts = list(token_batches(list(map(len, sequences)), 400))
        vectors = torch.cat([pooler(*padded([sequences[at] for at in part])) for part in parts])
        return vectors[torch.tensor([at for part in parts for at in part]).argsort()]
