"""What layers that no longer change make of token ids, computed once and kept on disk.

An entry is keyed by a hash of those layers' weights and by its token ids, so no change of weights,
tokenizer or token limit can make it stale.
"""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from ledger.files import trim
from ledger.progress import Progress, silent
from pipelines.model.kernels import laid_out
from pipelines.model.loading import Classifier, tensor_hash
from pipelines.model.packed import embed, has_fast_bf16, precision, run_and_pool, run_layers, token_batches
from pipelines.model.streams import encode_stream
from pipelines.training.team import ALONE, Team

Sequences = Sequence[Sequence[int]]

LIMIT_BYTES = 8 * 2**30
_SHARD_TOKENS = 32_768


class FrozenLayers:
    """Gives the input of layer `depth` for sequences of token ids."""

    def __init__(self, encoder: Any, depth: int, bf16: bool, cache: Path) -> None:
        self.encoder, self.depth, self.bf16, self._cache = encoder, depth, bf16, cache
        self._precision = "bf16" if bf16 else "fp32"

    def prepare(self, sequences: Sequences, progress: Progress = silent, team: Team = ALONE) -> None:
        """Open the cached states of these sequences, and compute the rest."""
        if not self.depth:
            return
        if team.size > 1:  # Processes on one disk then find the others' shares there.
            self._fill(team.share(list(dict.fromkeys(map(tuple, sequences)))), progress)
            team.wait()
        self._fill(sequences, progress)
        team.wait()
        if team.leads:
            self._states.trim()

    def states(self, sequences: Sequences) -> torch.Tensor:
        """Tokens by width, for sequences that `prepare` has seen."""
        if not self.depth:
            return embed(self.encoder, sequences)
        return self._states.read(sequences).to(self.encoder.device)

    @torch.no_grad()
    def vectors(self, sequences: Sequences, progress: Progress = silent) -> torch.Tensor:
        """Sequences by width, pooled by the whole encoder as it is now. These are cached too."""
        store = self._store(self.encoder.parameters(), "-pooled")
        if missing := store.missing(sequences):
            self.prepare(missing, progress)
            encoder = laid_out(self.encoder, self._precision)

            def pool(batch: Sequences) -> Sequence[torch.Tensor]:
                lengths = list(map(len, batch))
                with precision(encoder.device, self.bf16):
                    return run_and_pool(encoder, self.states(batch), lengths, self.depth).split(1)

            store.fill(missing, pool, "Pooling the rows", progress)
            store.trim()
        if not sequences:
            return torch.zeros(0, self.encoder.config.hidden_size, device=self.encoder.device)
        return store.read(sequences).to(self.encoder.device)

    @cached_property
    def _states(self) -> "_Store":
        lower = self.encoder.layers[: self.depth]
        return self._store([*self.encoder.embeddings.parameters(), *lower.parameters()])

    def _store(self, weights: Iterable[torch.Tensor], kind: str = "") -> "_Store":
        return _Store(self._cache / "states" / f"{tensor_hash(weights)}-{self._precision}{kind}")

    @torch.no_grad()
    def _fill(self, sequences: Sequences, progress: Progress) -> None:
        if not (missing := self._states.missing(sequences)):
            return
        encoder = laid_out(self.encoder, self._precision)

        def lower(batch: Sequences) -> Sequence[torch.Tensor]:
            lengths = list(map(len, batch))
            with precision(encoder.device, self.bf16):
                states = run_layers(encoder, embed(encoder, batch), lengths, stop=self.depth)
            return states.to(torch.bfloat16 if self.bf16 else torch.float32).split(lengths)

        self._states.fill(missing, lower, "Reading the rows", progress)


def frozen_depth(layers: int, tuned: int | None) -> int:
    return 0 if tuned is None else max(0, layers - tuned)


def trains_in_bf16(config: Mapping[str, Any], device: torch.device) -> bool:
    """Whether a run with a checkpoint's config uses bf16 here, and so which cached states it shares."""
    return has_fast_bf16(device.type) and config.get("training", {}).get("bf16") is not False


@torch.no_grad()
def exact_logits(
    classifier: Classifier,
    tuned: int | None,
    rows: Sequence[Mapping[str, Any]],
    cache: Path,
    progress: Progress,
) -> np.ndarray:
    """Rows by labels, in fp32. Checkpoints that share layers share the work, through the cache."""
    model = classifier.model
    frozen = FrozenLayers(model.encoder, frozen_depth(len(model.encoder.layers), tuned), False, cache)
    names, limit = model.layout.streams, model.config.token_limit
    sequences = [ids for name in names for ids in encode_stream(classifier.tokenizer, rows, name, limit)]
    vectors = frozen.vectors(sequences, progress).split(len(rows))
    return model.classify(dict(zip(names, vectors, strict=True))).cpu().numpy()


class _Store:
    """A tensor for each sequence of token ids, in a folder of shards."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shards: dict[str, Any] = {}
        self._used: set[Path] = set()

    def missing(self, sequences: Sequences) -> Sequences:
        """Open what is stored of these, and return the rest, each once."""
        wanted = {_key(ids): ids for ids in sequences}
        for path in self._folder.glob("*.safetensors"):
            with suppress(OSError, SafetensorError):  # Damaged, or deleted just now: compute it again.
                self._open(path, wanted)
        return [ids for key, ids in wanted.items() if key not in self._shards]

    def fill(
        self,
        sequences: Sequences,
        compute: Callable[[Sequences], Sequence[torch.Tensor]],
        stage: str,
        progress: Progress,
    ) -> None:
        lengths = list(map(len, sequences))
        pending: dict[str, torch.Tensor] = {}
        done = stored = 0
        for batch in token_batches(lengths, 16_384 if torch.cuda.is_available() else 2048):
            part = [sequences[index] for index in batch]
            found = zip(part, compute(part), strict=True)
            pending |= {_key(ids): each.to("cpu", copy=True) for ids, each in found}
            done += sum(map(len, part))
            progress(stage, done, sum(lengths))
            if done == sum(lengths) or done - stored >= _SHARD_TOKENS:
                self._write(pending)
                pending, stored = {}, done

    def read(self, sequences: Sequences) -> torch.Tensor:
        return torch.cat([self._shards[key].get_tensor(key) for key in map(_key, sequences)])

    def trim(self) -> None:
        trim(self._folder.parent, LIMIT_BYTES, keep=self._used)

    def _write(self, tensors: dict[str, torch.Tensor]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._folder / f"{uuid.uuid4().hex}.draft"
        save_file(tensors, draft)
        self._open(draft.rename(draft.with_suffix(".safetensors")), tensors)

    def _open(self, path: Path, wanted: dict[str, Any]) -> None:
        shard = safe_open(path, "pt")
        if keys := wanted.keys() & set(shard.keys()):
            self._shards |= dict.fromkeys(keys, shard)
            self._used.add(path)
            path.touch()


def _key(ids: Sequence[int]) -> str:
    return hashlib.blake2b(np.asarray(ids, dtype="<i4").tobytes(), digest_size=12).hexdigest()
