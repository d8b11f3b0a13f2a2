"""Fitting the heads alone, on pooled vectors. It takes a second or two."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch

from pipelines.model.modeling import SeamClassifier
from pipelines.training.loss import weighted_loss


def fit_heads(
    model: SeamClassifier,
    pooled: Mapping[str, torch.Tensor],
    targets: np.ndarray,
    l2: float,
    scale: float = 1.0,
) -> None:
    """Set every head to the minimum of the training loss plus `l2` times its squared, standardised weights.

    The weights are then multiplied by `scale`, which leaves the logits of the average row as they are.
    """
    gold = torch.from_numpy(targets).to(model.device)
    with torch.no_grad():
        for each in model.heads.parameters():
            each.zero_()
    penalties = [l2 * head.weight for head in model.layout.heads.values()]
    move_heads(
        model, pooled, lambda logits: weighted_loss(model.layout, logits, gold).mean(), penalties, scale
    )


def move_heads(
    model: SeamClassifier,
    pooled: Mapping[str, torch.Tensor],
    loss: Callable[[torch.Tensor], torch.Tensor],
    penalties: Sequence[float],
    scale: float = 1.0,
) -> None:
    """Add to the heads what minimises `loss`, a function of what that adds to the logits, plus a penalty.

    `penalties` are by head, on the squared weights that are added, for standardised inputs.
    """
    heads = list(model.layout.heads.values())
    centres = {name: vectors.mean(0) for name, vectors in pooled.items()}
    # The floor keeps a coordinate that hardly varies from being blown up into noise.
    spreads = {name: vectors.std(0, correction=0).clamp(min=0.02) for name, vectors in pooled.items()}
    inputs = {name: (vectors - centres[name]) / spreads[name] for name, vectors in pooled.items()}
    weights = [torch.zeros_like(linear.weight, requires_grad=True) for linear in model.heads]
    biases = [torch.zeros_like(linear.bias, requires_grad=True) for linear in model.heads]
    optimizer = torch.optim.LBFGS(
        [*weights, *biases], max_iter=150, history_size=20, line_search_fn="strong_wolfe"
    )

    def objective() -> torch.Tensor:
        optimizer.zero_grad()
        parts = zip(heads, weights, biases, strict=True)
        logits = torch.cat([inputs[head.stream] @ weight.T + bias for head, weight, bias in parts], 1)
        penalty = sum(each * weight.square().sum() for each, weight in zip(penalties, weights, strict=True))
        # A trace of penalty on the biases keeps a label that is always yes, or always no, finite.
        total = loss(logits) + penalty + 1e-4 * torch.cat(biases).square().sum()
        total.backward()
        return total

    optimizer.step(objective)
    with torch.no_grad():
        for linear, head, weight, bias in zip(model.heads, heads, weights, biases, strict=True):
            added = scale * weight / spreads[head.stream]
            linear.weight += added
            linear.bias += bias - added @ centres[head.stream]


@torch.no_grad()
def shift_heads(model: SeamClassifier, centres: Mapping[str, torch.Tensor], sign: int) -> None:
    """Change the biases so that the heads give the same logits for inputs less `sign` times the centre."""
    for linear, head in zip(model.heads, model.layout.heads.values(), strict=True):
        linear.bias += sign * (linear.weight @ centres[head.stream])
