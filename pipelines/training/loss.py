"""The training loss. `pipelines.audit.metrics.head_losses` is the same quantity without torch."""

import torch
from torch.nn import functional

from pipelines.model.layout import Layout


def weighted_loss(layout: Layout, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Per row, the weighted sum over heads of the negative log-likelihood of its known labels."""
    total = logits.new_zeros(len(logits))
    for head in layout.heads.values():
        scores, gold = logits[:, head.columns], targets[:, head.columns]
        if head.single:
            possible = gold != 0
            possible = possible | ~possible.any(1, keepdim=True)
            loss = scores.logsumexp(1) - scores.masked_fill(~possible, -torch.inf).logsumexp(1)
        else:
            each = functional.binary_cross_entropy_with_logits(scores, gold.nan_to_num(), reduction="none")
            loss = (each * ~gold.isnan()).sum(1)
        total = total + head.weight * loss
    return total
