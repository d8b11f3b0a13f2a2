"""The classifier as plain transformers would run it: the baseline of the speed benchmarks."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from pipelines.model.modeling import SeamClassifier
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
    """Every stream of every row, padded, in the form that the stock `Trainer` takes."""

    def __init__(self, model: SeamClassifier) -> None:
        super().__init__()
        self.model = model

    def forward(self, streams: dict, labels: torch.Tensor | None = None) -> dict[str, torch.Tensor]:
        pooler = Pooler(self.model.encoder)
        logits = self.model.classify({name: pooler(*padded(ids)) for name, ids in streams.items()})
        if labels is None:
            return {"logits": logits}
        return {"loss": weighted_loss(self.model.layout, logits, labels).mean(), "logits": logits}
