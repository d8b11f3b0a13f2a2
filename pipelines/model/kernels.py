"""Copies of an encoder for scoring on x86, with weights stored the way that oneDNN multiplies them."""

import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import torch
from torch import nn


def has_kernels(device: torch.device) -> bool:
    return (
        device.type == "cpu"
        and platform.machine() in ("x86_64", "AMD64")
        and torch.backends.mkldnn.is_available()
        and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
    )


def has_fast_int8(device: torch.device) -> bool:
    """Without VNNI, weights get seven bits, and rescoring the close calls costs more than is saved."""
    return has_kernels(device) and getattr(torch.cpu, "_is_vnni_supported", bool)()


@torch.no_grad()
def laid_out(encoder: Any, precision: str, peaks: Mapping[str, torch.Tensor] | None = None) -> Any:
    """The encoder with its matrix products in `fp32`, `bf16` or `int8`. The last needs `input_peaks`."""
    if not has_kernels(encoder.device) or any(each.bias is not None for each in _linears(encoder).values()):
        return encoder
    if precision == "fp32" and torch.backends.cpu.get_cpu_capability() != "AVX512":
        return encoder  # oneDNN's AVX2 products are a sixth slower than torch's own, and more with GELU.
    copy = deepcopy(encoder, {id(weight): weight for weight in encoder.parameters()})
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    if precision != "int8" and encoder.config.hidden_activation == "gelu":
        for layer in copy.layers:
            layer.mlp = _GatedMLP(layer.mlp, dtype)
    for name, linear in _linears(copy).items():
        copy.set_submodule(
            name, _Int8Product(linear.weight, peaks[name]) if peaks else _Product(linear.weight, dtype)
        )
    return copy


@contextmanager
def input_peaks(encoder: Any) -> Iterator[dict[str, torch.Tensor]]:
    """By linear layer, the largest size that each of its inputs reaches while the block runs."""
    peaks: dict[str, torch.Tensor] = {}
    names = {linear: name for name, linear in _linears(encoder).items()}

    def note(linear: nn.Linear, inputs: tuple[torch.Tensor]) -> None:
        peak = inputs[0].float().abs().amax(0)
        peaks[names[linear]] = peak.maximum(peaks.get(names[linear], peak))

    hooks = [linear.register_forward_pre_hook(note) for linear in names]
    try:
        yield peaks
    finally:
        for hook in hooks:
            hook.remove()


def _linears(encoder: Any) -> dict[str, nn.Linear]:
    return {name: each for name, each in encoder.named_modules() if isinstance(each, nn.Linear)}


class _Product(nn.Module):
    def __init__(self, weight: torch.Tensor, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype = dtype
        self.blocked = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype), 1024)

    def forward(self, inputs: torch.Tensor, then: str = "none") -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs.to(self.dtype), self.blocked, None, then, [], "none")


class _GatedMLP(nn.Module):
    """ModernBERT's MLP, with the activation done as part of the product."""

    def __init__(self, mlp: Any, dtype: torch.dtype) -> None:
        super().__init__()
        self.into, self.gate = (_Product(half, dtype) for half in mlp.Wi.weight.chunk(2))
        self.out = _Product(mlp.Wo.weight, dtype)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        states = states.to(self.out.dtype)
        return self.out(self.into(states, "gelu").mul_(self.gate(states)))


class _Int8Product(nn.Module):
    """A scale for each token and each output.

    A few inputs are hundreds of times larger than the rest, and would leave those no precision. So half of
    each input's size, on a log scale, is moved into the weights (SmoothQuant, Xiao et al. 2023).
    """

    def __init__(self, weight: torch.Tensor, peaks: torch.Tensor) -> None:
        super().__init__()
        self.evening = (weight.abs().amax(0).clamp(min=1e-4) / peaks.clamp(min=1e-3)).sqrt()
        weight = weight / self.evening
        self.scales = weight.abs().amax(1).clamp(min=1e-9) / 127
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        whole = (weight / self.scales[:, None]).round().to(torch.int8)
        self.blocked = torch.ops.onednn.qlinear_prepack(whole, None)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        inputs = inputs * self.evening
        scales = inputs.abs().amax(1, keepdim=True).clamp(min=1e-9) / 127
        # Unsigned, because oneDNN has no fast kernel for signed inputs on most processors.
        whole = inputs.div_(scales).add_(128.5).to(torch.uint8)
        weights = (self.blocked, self.scales, self.zeros, None)
        product = torch.ops.onednn.qlinear_pointwise(
            whole, 1.0, 128, *weights, 1.0, 0, torch.float32, "none", [], ""
        )
        return product.mul_(scales)
