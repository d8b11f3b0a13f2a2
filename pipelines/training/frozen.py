"""The output of the frozen lower layers, computed once and kept on disk.

An entry is keyed by a hash of those layers' weights and by its token ids, so no change of weights,
tokenizer or token limit can make it stale.
"""

import hashlib
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from ledger.progress import Progress, silent
from pipelines.model.loading import tensor_hash
from pipelines.model.packed import embed, precision, run_layers, token_batches
from pipelines.training.team import ALONE, Team

LIMIT_BYTES = 8 * 2**30
_SHARD_TOKENS = 32_768


class FrozenLayers:
    """Gives the input of layer `depth` for sequences of token ids."""

    def __init__(self, encoder: Any, depth: int, bf16: bool, cache: Path) -> None:
        self.encoder, self.depth, self.bf16 = encoder, depth, bf16
        self._root = cache / "states"
        self._shards: dict[str, Any] = {}
        self._used: set[Path] = set()

    def prepare(
        self, sequences: Sequence[Sequence[int]], progress: Progress = silent, team: Team = ALONE
    ) -> None:
        """Open the cached states of these sequences, and compute the rest."""
        if not self.depth:
            return
        weights = [*self.encoder.embeddings.parameters(), *self.encoder.layers[: self.depth].parameters()]
        folder = self._root / f"{tensor_hash(weights)}-{'bf16' if self.bf16 else 'fp32'}"
        wanted = {_key(ids): ids for ids in sequences}
        if team.size > 1:  # Processes on one disk then find the others' shares there.
            self._fill(folder, dict(team.share(list(wanted.items()))), progress)
            team.wait()
        self._fill(folder, wanted, progress)
        team.wait()
        if team.leads:
            trim(self._root, LIMIT_BYTES, keep=self._used)

    def _fill(self, folder: Path, wanted: dict[str, Sequence[int]], progress: Progress) -> None:
        for path in folder.glob("*.safetensors"):
            with suppress(OSError, SafetensorError):  # Damaged, or deleted just now: compute it again.
                self._open(path, wanted)
        missing = [(key, ids) for key, ids in wanted.items() if key not in self._shards]
        lengths = [len(ids) for _, ids in missing]
        pending: dict[str, torch.Tensor] = {}
        done = 0
        for batch in token_batches(lengths, 2048):
            states = self._compute([missing[index][1] for index in batch])
            pending |= {missing[index][0]: state for index, state in zip(batch, states, strict=True)}
            done += sum(map(len, states))
            progress("Reading the rows", done, sum(lengths))
            if done == sum(lengths) or sum(map(len, pending.values())) >= _SHARD_TOKENS:
                self._store(folder, pending)
                pending = {}

    def states(self, sequences: Sequence[Sequence[int]]) -> torch.Tensor:
        """Tokens by width, for sequences that `prepare` has seen."""
        if not self.depth:
            return embed(self.encoder, sequences)
        keys = map(_key, sequences)
        return torch.cat([self._shards[key].get_tensor(key) for key in keys]).to(self.encoder.device)

    @torch.no_grad()
    def _compute(self, sequences: list[Sequence[int]]) -> list[torch.Tensor]:
        lengths = list(map(len, sequences))
        with precision(self.encoder.device, self.bf16):
            states = run_layers(self.encoder, embed(self.encoder, sequences), lengths, stop=self.depth)
        states = states.to("cpu", torch.bfloat16 if self.bf16 else torch.float32)
        return [part.clone() for part in states.split(lengths)]

    def _store(self, folder: Path, states: dict[str, torch.Tensor]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{uuid.uuid4().hex}.draft"
        save_file(states, draft)
        self._open(draft.rename(draft.with_suffix(".safetensors")), states)

    def _open(self, path: Path, wanted: dict[str, Any]) -> None:
        shard = safe_open(path, "pt")
        if keys := wanted.keys() & set(shard.keys()):
            self._shards |= dict.fromkeys(keys, shard)
            self._used.add(path)
            path.touch()


def trim(root: Path, limit: int, keep: set[Path]) -> None:
    """Delete the least recently used files until `root` is within `limit` bytes."""
    with suppress(OSError):  # Another process may be trimming too.
        files = sorted(((path.stat(), path) for path in root.glob("*/*")), key=lambda pair: pair[0].st_mtime)
        excess = sum(stat.st_size for stat, _ in files) - limit
        for stat, path in files:
            if excess > 0 and path not in keep:
                path.unlink()
                excess -= stat.st_size


def _key(ids: Sequence[int]) -> str:
    return hashlib.blake2b(np.asarray(ids, dtype="<i4").tobytes(), digest_size=12).hexdigest()
