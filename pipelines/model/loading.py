"""Making a classifier, and storing one in a checkpoint folder.

A checkpoint stores only the tensors that differ from its base model, so a `quick` one is small.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from transformers import PreTrainedTokenizerFast
from transformers.initialization import no_init_weights

from ledger.checkpoints import Checkpoint, read_record
from ledger.errors import SeamsError
from pipelines.model.base import EMBEDDINGS, Base, find_base
from pipelines.model.layout import trained_columns
from pipelines.model.memory import reuse_freed_memory
from pipelines.model.modeling import SeamClassifier, SeamConfig
from pipelines.model.packed import best_device

WEIGHTS = "model.safetensors"


@dataclass
class Classifier:
    """A model with its tokenizer."""

    model: SeamClassifier
    tokenizer: Any
    base: dict[str, Any]  # Name, revision and hash of the pretrained encoder.
    own: set[str]  # The tensors that are not the base model's.

    def path(self, bf16: bool | None) -> str:
        """How scores in that precision are recorded, such as `cpu-bf16`."""
        return f"{self.model.device.type}-{'bf16' if bf16 else 'fp32'}"

    def save(self, folder: Path) -> None:
        state = self.model.state_dict()
        save_file({name: state[name].cpu().contiguous() for name in sorted(self.own)}, folder / WEIGHTS)
        self.model.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


def new_classifier(base: Base, schema: Mapping[str, Any], layers: int | None, token_limit: int) -> Classifier:
    """The base's first `layers` under heads that are all zero."""
    encoder, tokenizer, weights = base.load(layers)
    config = SeamConfig(encoder=encoder, heads=SeamConfig.listed(schema), token_limit=token_limit)
    model = assemble(config, {f"encoder.{name}": tensor for name, tensor in weights.items()})
    about = {"name": base.name, "revision": base.revision, "hash": tensor_hash([weights[EMBEDDINGS][:1024]])}
    return Classifier(
        model, tokenizer, about, {name for name in model.state_dict() if name.startswith("heads.")}
    )


def assemble(config: SeamConfig, tensors: Mapping[str, torch.Tensor]) -> SeamClassifier:
    """A model of these tensors. Heads that they lack start at zero."""
    reuse_freed_memory()
    with no_init_weights():
        model = SeamClassifier(config)
    blank = {f"heads.{name}": torch.zeros_like(tensor) for name, tensor in model.heads.state_dict().items()}
    try:
        model.load_state_dict(blank | dict(tensors), assign=True)
    except RuntimeError as error:
        cause = " ".join(str(error).split())[:300]
        raise SeamsError(f"The weights do not fit the model's config: {cause}") from error
    return model.float().to(best_device()).eval()


def with_schema(old: Classifier, schema: Mapping[str, Any], renames: Mapping[str, str]) -> Classifier:
    """The same encoder under the heads of another schema. Labels that are new have no support."""
    stored = old.model.config
    config = SeamConfig(stored.encoder, SeamConfig.listed(schema), token_limit=stored.token_limit)
    weights = {name: tensor for name, tensor in old.model.state_dict().items() if name.startswith("encoder.")}
    model = assemble(config, weights)
    copy_heads(old.model, model, renames)
    return Classifier(model, old.tokenizer, old.base, old.own)


@torch.no_grad()
def copy_heads(old: SeamClassifier, new: SeamClassifier, renames: Mapping[str, str]) -> None:
    """Give `new` the weights and the support of each label that `old` was trained on."""
    weights = torch.cat([linear.weight for linear in old.heads])
    biases = torch.cat([linear.bias for linear in old.heads])
    column = trained_columns(old.layout, new.layout.keys, renames)
    for linear, head in zip(new.heads, new.layout.heads.values(), strict=True):
        for index, key in enumerate(new.layout.keys[head.columns]):
            if key in column:
                linear.weight[index], linear.bias[index] = weights[column[key]], biases[column[key]]
    new.set_supported(column)


def read_config(folder: Path) -> SeamConfig:
    """Read as plain data, so that nothing in the folder is ever imported."""
    stored = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    return SeamConfig(**{key: stored[key] for key in ("encoder", "heads", "supported", "token_limit")})


def read_classifier(folder: Path) -> Classifier:
    """A fresh copy of the model in a checkpoint folder."""
    record = read_record(folder)
    if record.kind == "predictions":
        raise SeamsError(f"Checkpoint {record.id} holds imported predictions and no model to run.")
    if not (folder / WEIGHTS).is_file():
        raise SeamsError(f"Checkpoint {record.id} has lost its {WEIGHTS}.")
    config = read_config(folder)
    own = load_file(folder / WEIGHTS)
    tensors = dict(own)
    if f"encoder.{EMBEDDINGS}" not in own:
        base = find_base(record.base["name"], record.base["revision"])
        weights = base.load(config.encoder["num_hidden_layers"])[2]
        if tensor_hash([weights[EMBEDDINGS][:1024]]) != record.base["hash"]:
            raise SeamsError(f"The base model {base.name} has changed since {record.id} was trained on it.")
        tensors = {f"encoder.{name}": tensor for name, tensor in weights.items()} | own
    tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
    return Classifier(assemble(config, tensors), tokenizer, record.base, set(own))


def load_classifier(checkpoint: Checkpoint) -> Classifier:
    """A checkpoint's model, shared within the process: run it, do not change it."""
    return _shared(checkpoint.folder)


_shared = lru_cache(maxsize=2)(read_classifier)


def tensor_hash(tensors: Iterable[torch.Tensor]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor.detach().cpu().contiguous().numpy().data)
    return digest.hexdigest()[:16]
