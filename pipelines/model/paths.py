"""Scoring token ids by the fastest path that agrees with the exact one, which is fp32."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from pipelines.model.decoding import read_decoded
from pipelines.model.kernels import has_fast_int8, input_peaks, laid_out
from pipelines.model.packed import embed, has_fast_bf16, precision, run_and_pool, token_batches

Streams = Mapping[str, Sequence[Sequence[int]]]  # By stream, each row's token ids.

EXACT = "fp32"
TOLERANCES = {"bf16": 0.5, "int8": 1.5}  # How far a lossy path's logits may stray in its check.
_CHECKED_ROWS = {"bf16": 4, "int8": 24}
_CHECKED_TOKENS = 128


@dataclass
class Runner:
    """An encoder that is laid out for one precision."""

    encoder: Any
    precision: str
    error: float = 0.0  # The most that a logit strayed in the check.
    max_tokens: int = 0  # In a batch. It is halved whenever memory runs out.

    def __post_init__(self) -> None:
        self.max_tokens = self.max_tokens or (2048 if self.encoder.device.type == "cpu" else 131_072)

    @torch.no_grad()
    def pooled(self, sequences: Sequence[Sequence[int]], batch_size: int = 1024) -> torch.Tensor:
        """Sequences by width. Identical ones run once."""
        slots: dict[tuple[int, ...], int] = {}
        order = [slots.setdefault(tuple(ids), len(slots)) for ids in sequences]
        distinct, sizes = list(slots), list(map(len, slots))
        vectors = torch.zeros(len(sizes), self.encoder.config.hidden_size, device=self.encoder.device)
        batches = list(token_batches(sizes, self.max_tokens, batch_size))
        while batches:
            batch = batches.pop()
            try:
                vectors[batch] = self._pool([distinct[index] for index in batch])
            except RuntimeError as error:  # MPS raises no class of its own.
                if len(batch) == 1 or "out of memory" not in str(error).lower():
                    raise
                self.max_tokens = max(1, sum(sizes[index] for index in batch) // 2)
                batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
        return vectors[order]

    @torch.no_grad()
    def logits(self, model: Any, streams: Streams, batch_size: int = 1024) -> np.ndarray:
        pooled = {name: self.pooled(sequences, batch_size) for name, sequences in streams.items()}
        return model.classify(pooled).cpu().numpy()

    def _pool(self, sequences: list[tuple[int, ...]]) -> torch.Tensor:
        with precision(self.encoder.device, self.precision == "bf16"):
            return run_and_pool(self.encoder, embed(self.encoder, sequences), list(map(len, sequences)))


def run_streams(
    model: Any, streams: Streams, batch_size: int = 1024, wanted: str | None = None
) -> tuple[np.ndarray, str]:
    """Rows by labels of raw logits, and their path, such as `cpu-bf16`.

    `wanted` names a precision; by default it is bf16 where the hardware has that. A lossy one gives way
    to the exact one if it fails its check. With int8, close calls are scored again exactly.
    """
    if wanted not in (None, EXACT, *TOLERANCES):
        raise ValueError(f"precision must be one of {', '.join((EXACT, *TOLERANCES))}, not {wanted!r}")
    count = len(next(iter(streams.values())))
    fastest = "bf16" if has_fast_bf16(model.device.type) else EXACT
    runner = _runner(model, (wanted or fastest) if count else EXACT, streams)
    logits = runner.logits(model, streams, batch_size)
    if runner.precision == "int8" and len(close := _close_calls(model, logits, runner.error)):
        again = {name: [sequences[index] for index in close] for name, sequences in streams.items()}
        logits[close] = _runner(model, EXACT, again).logits(model, again, batch_size)
    return logits, f"{model.device.type}-{runner.precision}"


_RUNNERS: WeakKeyDictionary[Any, tuple[list[tuple[int, int]], dict[str, Runner]]] = WeakKeyDictionary()


def _runner(model: Any, name: str, streams: Streams) -> Runner:
    """Made once for a model, and again when a weight has been changed or moved."""
    stamp = [(each.data_ptr(), 0 if each.is_inference() else each._version) for each in model.parameters()]
    if model not in _RUNNERS or _RUNNERS[model][0] != stamp:
        _RUNNERS[model] = stamp, {}
    runners = _RUNNERS[model][1]
    if name not in runners:
        if name == EXACT:
            runners[name] = Runner(laid_out(model.encoder, EXACT), EXACT)
        else:
            runners[name] = _checked(model, name, streams) or _runner(model, EXACT, streams)
    return runners[name]


def _checked(model: Any, name: str, streams: Streams) -> Runner | None:
    """A lossy runner, if on a sample of these rows it stays within its tolerance."""

    def sample(first: int) -> Streams:
        count, rows = len(next(iter(streams.values()))), _CHECKED_ROWS[name]
        chosen = range(min(first, count - 1), count, max(1, count // rows))[:rows]
        return {stream: [each[at][:_CHECKED_TOKENS] for at in chosen] for stream, each in streams.items()}

    plain, peaks = Runner(model.encoder, EXACT), None
    if name == "int8":
        if not has_fast_int8(model.device):
            return None
        with input_peaks(model.encoder) as peaks:
            plain.logits(model, sample(1))
    runner = Runner(laid_out(model.encoder, name, peaks), name)
    logits = runner.logits(model, sample(0))
    runner.error = float(np.abs(logits - plain.logits(model, sample(0))).max())
    return runner if runner.error <= TOLERANCES[name] else None


def _close_calls(model: Any, logits: np.ndarray, error: float) -> np.ndarray:
    """The rows where, on a head that names one leading label, the second is within `error` of it."""
    close = np.zeros(len(logits), dtype=bool)
    for reading in read_decoded(model.layout, logits, [], {}).values():
        head = reading.head
        if (head.single or head.top_key) and head.supported.sum() > 1:
            scores = np.log(reading.probabilities.clip(1e-300)) if head.single else logits[:, head.columns]
            second, first = np.sort(scores[:, head.supported])[:, -2:].T
            close |= first - second < error
    return close.nonzero()[0]
