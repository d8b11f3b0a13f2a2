"""Running a range of ModernBERT's layers on sequences laid end to end, without padding."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import torch

from pipelines.model.attention import attend


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@cache
def has_fast_bf16(device_type: str) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulated, it is three times slower than fp32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def precision(device: torch.device, bf16: bool | None = None) -> torch.autocast:
    """Matrix products in bfloat16 if asked, or by default where that is fast. Sums stay in fp32."""
    enabled = has_fast_bf16(device.type) if bf16 is None else bf16
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=enabled)


def token_batches(lengths: Sequence[int], max_tokens: int, max_rows: int = 1024) -> Iterator[list[int]]:
    """Indices grouped by length, each group within both limits."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and ((len(batch) + 1) * lengths[index] > max_tokens or len(batch) == max_rows):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def embed(encoder: Any, sequences: Sequence[Sequence[int]]) -> torch.Tensor:
    """Tokens by width: the input of the first layer."""
    ids = torch.tensor([token for sequence in sequences for token in sequence], device=encoder.device)
    return encoder.embeddings(ids)


def run_layers(
    encoder: Any, states: torch.Tensor, lengths: list[int], start: int = 0, stop: int | None = None
) -> torch.Tensor:
    """`states` (tokens by width) after layers `start` to `stop`, before the final norm."""
    config = encoder.config
    heads = config.num_attention_heads
    positions = torch.cat([torch.arange(length) for length in lengths]).to(states.device)
    turns = {
        kind: _rotation(positions, config.hidden_size // heads, config.rope_parameters[kind]["rope_theta"])
        for kind in set(config.layer_types)
    }
    states = states.float()
    for layer, kind in zip(encoder.layers[start:stop], config.layer_types[start:stop], strict=True):
        query, key, value = layer.attn.Wqkv(layer.attn_norm(states)).unflatten(1, (3, heads, -1)).unbind(1)
        reach = config.local_attention // 2 if kind == "sliding_attention" else None
        mixed = attend(_rotate(query, *turns[kind]), _rotate(key, *turns[kind]), value, lengths, reach)
        states = states + layer.attn.Wo(mixed.flatten(1))
        states = states + layer.mlp(layer.mlp_norm(states))
    return states


def run_and_pool(encoder: Any, states: torch.Tensor, lengths: list[int], start: int = 0) -> torch.Tensor:
    """Sequences by width: the mean of each one's final states, from the input of layer `start`."""
    states = encoder.final_norm(run_layers(encoder, states, lengths, start))
    return torch.stack([part.mean(0) for part in states.split(lengths)])


def _rotation(positions: torch.Tensor, width: int, theta: float) -> tuple[torch.Tensor, torch.Tensor]:
    speeds = theta ** -(torch.arange(0, width, 2, device=positions.device).float() / width)
    angles = positions[:, None, None] * speeds
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)


def _rotate(vectors: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    swapped = vectors.roll(vectors.shape[-1] // 2, -1)
    return torch.addcmul(vectors * cos.to(vectors.dtype), swapped, sin.to(vectors.dtype))
