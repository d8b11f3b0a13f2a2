"""The pooled vectors that a checkpoint's heads read, and those of the encoder before it was tuned."""

import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ledger.checkpoints import Checkpoint
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.cache import cache_folder, read_arrays, write_arrays

_SHARD_ROWS = 2048
_UNTUNED_LAYERS = 8  # Of the base, for a checkpoint that has no frozen layers.


def row_vectors(
    workspace: Workspace,
    checkpoint: Checkpoint,
    rows: pd.DataFrame,
    stream: str,
    *,
    tuned: bool = True,
    progress: Progress = silent,
) -> np.ndarray:
    """Rows by width: one stream's pooled vectors, for rows with `id`, `prompt`, `response` and `thought`.

    They are cached by checkpoint and row id. Where the checkpoint has frozen layers, their output comes
    from the trainer's cache, so its training rows cost only the tuned layers. With `tuned=False` they come
    from the base model's lower layers, which have seen no label.
    """
    require_model(checkpoint)
    name, ids = f"{'vectors' if tuned else 'untuned'}-{stream}", rows["id"].tolist()
    known = dict(_stored(workspace, checkpoint, name, set(ids)))
    missing = rows.iloc[[at for at, id in enumerate(ids) if id not in known]].drop_duplicates("id")
    runner = _runner(checkpoint, tuned, progress) if len(missing) or rows.empty else None
    for start in range(0, len(missing), _SHARD_ROWS):
        shard = missing.iloc[start : start + _SHARD_ROWS]
        part = f" ({start // _SHARD_ROWS + 1} of {-(-len(missing) // _SHARD_ROWS)})" * (
            len(shard) < len(missing)
        )
        vectors = _pool(workspace, checkpoint, runner, shard, stream, part, progress)
        path = cache_folder(workspace, checkpoint) / f"{name}-{uuid.uuid4().hex}.npz"
        write_arrays(path, {"ids": np.array(shard["id"].tolist(), dtype="S"), "vectors": vectors})
        known.update(zip(shard["id"], vectors, strict=True))
    if runner and rows.empty:
        return np.zeros((0, runner[0].model.encoder.config.hidden_size), dtype=np.float32)
    return np.stack([known[id] for id in ids])


def standardised(train: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both at unit length, on the training set's scale: a few large coordinates rule a plain cosine."""
    centre = train.mean(0)
    first, second = train - centre, others - centre
    spread = np.sqrt(np.einsum("ij,ij->j", first, first) / len(first)).clip(0.02)
    for each in (first, second):
        each /= spread
        each /= np.sqrt(np.einsum("ij,ij->i", each, each)).clip(1e-9)[:, None]
    return first, second


def require_model(checkpoint: Checkpoint) -> None:
    if checkpoint.kind == "predictions":
        raise SeamsError(f"Checkpoint {checkpoint.id} holds imported predictions and no model to run.")


def _stored(
    workspace: Workspace, checkpoint: Checkpoint, name: str, wanted: set[str]
) -> Iterator[tuple[str, np.ndarray]]:
    for path in cache_folder(workspace, checkpoint).glob(f"{name}-*.npz"):
        ids = [id.decode() for id in listed["ids"].tolist()] if (listed := read_arrays(path, "ids")) else []
        if not wanted.isdisjoint(ids) and (shard := read_arrays(path, "vectors")):
            yield from zip(ids, shard["vectors"], strict=True)


def _runner(checkpoint: Checkpoint, tuned: bool, progress: Progress) -> tuple[Any, int]:
    """The classifier to run, and how many of its layers the trainer's cache can stand in for."""
    progress("Loading the encoder", 0, 0)
    from pipelines.model.base import find_base
    from pipelines.model.loading import load_classifier, new_classifier, read_config
    from pipelines.training.frozen import frozen_depth

    config = read_config(checkpoint.folder)
    layers, top = config.encoder["num_hidden_layers"], checkpoint.config.get("model", {}).get("tuned_layers")
    depth = frozen_depth(layers, top)
    if tuned:
        return load_classifier(checkpoint), depth
    base = find_base(checkpoint.base["name"], checkpoint.base["revision"])
    return new_classifier(base, config.schema, depth or _UNTUNED_LAYERS, config.token_limit), depth


def _pool(
    workspace: Workspace,
    checkpoint: Checkpoint,
    runner: Any,
    rows: pd.DataFrame,
    stream: str,
    part: str,
    progress: Progress,
) -> np.ndarray:
    from pipelines.model.streams import encode_stream
    from pipelines.training.frozen import FrozenLayers, trains_in_bf16

    classifier, depth = runner
    model = classifier.model
    records: list[Any] = rows[["prompt", "response", "thought"]].to_dict("records")
    encoded = encode_stream(classifier.tokenizer, records, stream, model.config.token_limit)
    frozen = FrozenLayers(
        model.encoder, depth, trains_in_bf16(checkpoint.config, model.device), workspace.cache
    )
    return frozen.vectors(encoded, lambda stage, *steps: progress(stage + part, *steps)).cpu().numpy()
