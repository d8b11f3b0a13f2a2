"""Attention within each of several sequences that are laid end to end."""

import importlib
from collections.abc import Callable
from functools import cache
from itertools import accumulate

import torch
from torch.nn import functional

Attention = Callable[[torch.Tensor, torch.Tensor, torch.Tensor, list[int], int | None], torch.Tensor]

_BLOCK = 128  # A longer sequence runs half as many queries at a time, and skips keys out of their reach.


def attend(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, lengths: list[int], reach: int | None
) -> torch.Tensor:
    """Tokens by heads by width, like its inputs. `reach` is how far a token sees to either side."""
    if query.device.type == "cpu":
        return attend_each(query, key, value, lengths, reach)
    fused = value.dtype == torch.bfloat16 and agrees(attend_fused, value.device, value.shape[-1])
    return (attend_fused if fused else attend_padded)(query, key, value, lengths, reach)


def attend_each(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, lengths: list[int], reach: int | None
) -> torch.Tensor:
    """One call a sequence: on a CPU a call costs less than padding does."""
    # The bfloat16 backward pass compiles a kernel for each new length, which costs more than fp32 does.
    dtype = torch.float32 if query.requires_grad else value.dtype
    pieces = (each.to(dtype).transpose(0, 1)[None].split(lengths, 2) for each in (query, key, value))
    mixed = []
    with torch.autocast(query.device.type, enabled=False):
        for length, q, k, v in zip(lengths, *pieces, strict=True):
            if reach is None or length <= reach + 1:
                mixed.append(functional.scaled_dot_product_attention(q, k, v))
                continue
            band, block = _band(reach, dtype, query.device), _BLOCK if length <= _BLOCK else _BLOCK // 2
            for start, queries in zip(range(0, length, block), q.split(block, 2), strict=True):
                keys = slice(max(0, start - reach), min(length, start + block + reach))
                mask = band[: queries.shape[2], keys.start - start + reach : keys.stop - start + reach]
                near_k, near_v = (each if length <= block else each[:, :, keys] for each in (k, v))
                mixed.append(functional.scaled_dot_product_attention(queries, near_k, near_v, mask))
    return torch.cat([each.squeeze(0).transpose(0, 1) for each in mixed])


def attend_fused(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, lengths: list[int], reach: int | None
) -> torch.Tensor:
    """One call of flash attention, with no padding at all."""
    varlen = importlib.import_module("torch.nn.attention.varlen")
    starts = torch.tensor([0, *accumulate(lengths)], dtype=torch.int32, device=query.device)
    sizes, side = (starts, starts, max(lengths), max(lengths)), -1 if reach is None else reach
    return varlen.varlen_attn(query, key, value.contiguous(), *sizes, window_size=(side, side))


def attend_padded(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, lengths: list[int], reach: int | None
) -> torch.Tensor:
    """One call for all sequences, padded for the attention alone."""
    steps = torch.arange(max(lengths), device=query.device)
    real = steps < torch.tensor(lengths, device=query.device)[:, None]
    mask = real[:, None, None, :]
    if reach is not None:
        # A padding position attends to itself, since a row of the mask with nothing allowed gives NaN.
        mask = mask & ((steps[:, None] - steps).abs() <= reach) | (steps[:, None] == steps)
    q, k, v = (
        part.new_zeros(*real.shape, *part.shape[1:]).index_put((real,), part).transpose(1, 2)
        for part in (query, key, value)
    )
    return functional.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2)[real]


@cache
def agrees(attention: Attention, device: torch.device, width: int) -> bool:
    """Whether it runs on this device with this torch, and gives what the padded form gives."""
    values = torch.randn(3, 50, 2, width, generator=torch.Generator().manual_seed(0))
    query, key, value = values.to(device, torch.bfloat16)
    try:
        pairs = [
            [each(query, key, value, [3, 30, 17], reach) for each in (attention, attend_padded)]
            for reach in (None, 4)
        ]
    except (ImportError, RuntimeError, TypeError):
        return False
    return all(torch.allclose(first, second, atol=0.05) for first, second in pairs)


@cache
def _band(reach: int, dtype: torch.dtype, device: torch.device) -> torch.Tensor:
    """What to add to the scores of a block of queries, for keys from `reach` before it to `reach` after."""
    with torch.inference_mode(False):
        distances = torch.arange(_BLOCK)[:, None] + reach - torch.arange(_BLOCK + 2 * reach)
        return torch.zeros(distances.shape).masked_fill(distances.abs() > reach, -torch.inf).to(device, dtype)
