"""The pooled vectors that a checkpoint's heads read."""

import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ledger.checkpoints import Checkpoint
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.forensics.cache import cache_folder, read_arrays, write_arrays

_SHARD_ROWS = 2048


def row_vectors(
    workspace: Workspace,
    checkpoint: Checkpoint,
    rows: pd.DataFrame,
    stream: str,
    *,
    progress: Progress = silent,
) -> np.ndarray:
    """Rows by width: one stream's pooled vectors, for rows with `id`, `prompt`, `response` and `thought`.

    They are cached by checkpoint and row id. Where the checkpoint has frozen layers, their output comes
    from the trainer's cache, so its training rows cost only the tuned layers.
    """
    require_model(checkpoint)
    known = dict(_stored(workspace, checkpoint, stream, set(rows["id"])))
    missing = rows[[id not in known for id in rows["id"].tolist()]].drop_duplicates("id")
    for start in range(0, len(missing), _SHARD_ROWS):
        shard = missing.iloc[start : start + _SHARD_ROWS]
        part = f" ({start // _SHARD_ROWS + 1} of {-(-len(missing) // _SHARD_ROWS)})"
        vectors = _pool(workspace, checkpoint, shard, stream, part * (len(shard) < len(missing)), progress)
        path = cache_folder(workspace, checkpoint) / f"vectors-{stream}-{uuid.uuid4().hex}.npz"
        write_arrays(path, {"ids": np.array(shard["id"].tolist(), dtype="S"), "vectors": vectors})
        known.update(zip(shard["id"], vectors, strict=True))
    if rows.empty:
        return np.zeros((0, _width(checkpoint)), dtype=np.float32)
    return np.stack([known[id] for id in rows["id"].tolist()])


def missing_vectors(workspace: Workspace, checkpoint: Checkpoint, ids: list[str], stream: str) -> int:
    """For how many of these rows `row_vectors` would have to run the model."""
    wanted = set(ids)
    for path in cache_folder(workspace, checkpoint).glob(f"vectors-{stream}-*.npz"):
        if shard := read_arrays(path, "ids"):
            wanted -= set(shard["ids"].astype(str).tolist())
    return len(wanted)


def require_model(checkpoint: Checkpoint) -> None:
    if checkpoint.kind == "predictions":
        raise SeamsError(f"Checkpoint {checkpoint.id} holds imported predictions and no model to run.")


def _stored(
    workspace: Workspace, checkpoint: Checkpoint, stream: str, wanted: set[str]
) -> Iterator[tuple[str, np.ndarray]]:
    for path in cache_folder(workspace, checkpoint).glob(f"vectors-{stream}-*.npz"):
        ids = listed["ids"].astype(str).tolist() if (listed := read_arrays(path, "ids")) else []
        if not wanted.isdisjoint(ids) and (shard := read_arrays(path, "vectors")):
            yield from zip(ids, shard["vectors"], strict=True)


def _width(checkpoint: Checkpoint) -> int:
    from pipelines.model.loading import read_config

    return read_config(checkpoint.folder).encoder["hidden_size"]


def _pool(
    workspace: Workspace,
    checkpoint: Checkpoint,
    rows: pd.DataFrame,
    stream: str,
    part: str,
    progress: Progress,
) -> np.ndarray:
    progress("Loading the encoder", 0, 0)
    import torch

    from pipelines.model.loading import load_classifier
    from pipelines.model.packed import has_fast_bf16, precision, token_batches
    from pipelines.model.streams import encode_stream
    from pipelines.training.frozen import FrozenLayers

    classifier = load_classifier(checkpoint)
    model, config = classifier.model, checkpoint.config
    tuned = config.get("model", {}).get("tuned_layers")
    depth = 0 if tuned is None else max(0, len(model.encoder.layers) - tuned)
    bf16 = has_fast_bf16(model.device.type) and config.get("training", {}).get("bf16") is not False
    records: list[Any] = rows[["prompt", "response", "thought"]].to_dict("records")
    slots: dict[tuple[int, ...], int] = {}
    encoded = encode_stream(classifier.tokenizer, records, stream, model.config.token_limit)
    order = [slots.setdefault(tuple(ids), len(slots)) for ids in encoded]
    distinct, lengths = list(slots), list(map(len, slots))

    frozen = FrozenLayers(model.encoder, depth, bf16, workspace.cache)
    frozen.prepare(distinct, lambda stage, done, total: progress(stage + part, done, total))
    vectors = np.zeros((len(distinct), model.encoder.config.hidden_size), dtype=np.float32)
    done = 0
    with torch.no_grad(), precision(model.device, bf16):
        for batch in token_batches(lengths, 2048 if model.device.type == "cpu" else 65536):
            sizes = [lengths[index] for index in batch]
            states = frozen.states([distinct[index] for index in batch])
            vectors[batch] = model.pool(states, sizes, start=depth).float().cpu().numpy()
            done += sum(sizes)
            progress(f"Pooling the rows{part}", done, sum(lengths))
    return vectors[order]
