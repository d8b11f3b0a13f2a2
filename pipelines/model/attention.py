"""Attention within each of several sequences that are laid end to end."""

import importlib
from collections.abc import Callable
from functools import cache
from itertools import accumulate

import torch
from torch.nn import functional

Attention = Callable[[torch.Tensor, torch.Tensor, torch.Tensor, list[int], int | None], torch.Tensor]

_BLOCK = 128  # A longer sequence runs half as many queries at a time, and skips keys out of their reach.
_MOST_SCORES = 2**21  # At a time, so that they stay in the processor's cache.


def attend(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, lengths: list[int], reach: int | None
) -> torch.Tensor:
    """Tokens by heads by width, like its inputs. `reach` is how far a token sees to either side."""
    if query.device.type == "cpu":
        scoring = value.dtype == torch.bfloat16 and not query.requires_grad
        return (attend_products if scoring else attend_each)(query, key, value, lengths, reach)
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


def attend_products(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, lengths: list[int], reach: int | None
) -> torch.Tensor:
    """Plain matrix products, without gradients. In bfloat16 they beat torch's own attention on a CPU."""
    mixed = torch.empty_like(value)
    parts = (query * query.shape[-1] ** -0.5, key, value, mixed)
    pieces = (each.transpose(0, 1).split(lengths, 1) for each in parts)
    with torch.autocast(query.device.type, enabled=False):
        for length, q, k, v, out in zip(lengths, *pieces, strict=True):
            if reach is not None and length > 2 * _BLOCK:
                out.copy_(_mix_in_blocks(q, k, v, reach))
                continue
            mask = None if reach is None or length <= reach + 1 else _window(reach, value.dtype)
            step = max(1, _MOST_SCORES // length**2)
            for heads in (slice(start, start + step) for start in range(0, len(q), step)):
                out[heads] = _mix(q[heads], k[heads], v[heads], mask)
    return mixed


def _mix(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
    scores = q.contiguous() @ k.contiguous().mT
    if mask is not None:
        scores += mask[..., : scores.shape[-2], : scores.shape[-1]]
    return scores.softmax(-1) @ v.contiguous()


def _mix_in_blocks(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, reach: int) -> torch.Tensor:
    """Heads by tokens by width. Each block of queries gets its own copy of the keys within its reach."""
    length, size = q.shape[1], _BLOCK // 2
    spare, span = -length % size, size + 2 * reach
    q = functional.pad(q, (0, 0, 0, spare)).unflatten(1, (-1, size))
    k, v = (functional.pad(each, (0, 0, reach, spare + reach)).unfold(1, span, size).mT for each in (k, v))
    # The least number and not minus infinity, so that a padding query with no key in reach gives no NaN.
    padding = functional.pad(q.new_zeros(length), (reach, spare + reach), value=torch.finfo(q.dtype).min)
    mask = _band(reach, q.dtype, q.device)[:size, :span] + padding.unfold(0, span, size)[:, None]
    return _mix(q, k, v, mask).flatten(1, 2)[:, :length]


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


@cache
def _window(reach: int, dtype: torch.dtype) -> torch.Tensor:
    """What to add to the scores of a sequence of up to two blocks."""
    steps = torch.arange(2 * _BLOCK)
    hidden = (steps[:, None] - steps).abs() > reach
    return torch.zeros(hidden.shape, dtype=dtype).masked_fill(hidden, -torch.inf)
