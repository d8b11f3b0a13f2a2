"""One shared encoder, a mean-pooled vector for each stream, and a linear layer for each head."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import nn
from transformers import ModernBertConfig, ModernBertModel, PreTrainedConfig, PreTrainedModel

from pipelines.model.decoding import as_predictions
from pipelines.model.layout import Layout
from pipelines.model.packed import embed, precision, run_and_pool
from pipelines.model.paths import run_streams
from pipelines.model.streams import encode_stream, parse_row


class SeamConfig(PreTrainedConfig):
    """The encoder's config, the label schema, the labels that training saw, and the decoder."""

    model_type = "seam_classifier"

    def __init__(
        self,
        encoder: dict[str, Any] | None = None,
        heads: list[dict[str, Any]] | None = None,
        supported: list[str] | None = None,
        token_limit: int = 2048,
        decoder_rules: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.encoder = encoder or {}
        # Heads and labels are lists because saving a config sorts the keys of its mappings.
        self.heads = heads or []
        self.supported = supported or []
        self.token_limit = token_limit
        self.decoder_rules = decoder_rules or {}

    @property
    def schema(self) -> dict[str, Any]:
        return {
            "heads": {each["name"]: each["head"] | {"labels": dict(each["labels"])} for each in self.heads}
        }

    @staticmethod
    def listed(schema: Mapping[str, Any]) -> list[dict[str, Any]]:
        """A schema's heads in the form that `heads` takes."""
        return [
            {"name": name, "head": head | {"labels": None}, "labels": list(map(list, head["labels"].items()))}
            for name, head in schema["heads"].items()
        ]


class SeamClassifier(PreTrainedModel):
    config_class = SeamConfig
    base_model_prefix = "seam"

    def __init__(self, config: SeamConfig) -> None:
        super().__init__(config)
        self.layout = Layout(config.schema, config.supported)
        self.encoder: Any = ModernBertModel(ModernBertConfig(**config.encoder))
        width = self.encoder.config.hidden_size
        self.heads: Any = nn.ModuleList(
            nn.Linear(width, len(head.labels)) for head in self.layout.heads.values()
        )
        self.post_init()

    def set_supported(self, keys: Iterable[str]) -> None:
        self.config.supported = sorted(keys)
        self.layout = Layout(self.config.schema, self.config.supported)

    def pool(self, states: torch.Tensor, lengths: list[int], start: int = 0) -> torch.Tensor:
        """Sequences by width, from the packed input of layer `start`."""
        return run_and_pool(self.encoder, states, lengths, start)

    def classify(self, pooled: Mapping[str, torch.Tensor]) -> torch.Tensor:
        """Rows by labels: every head's raw logits, from each stream's pooled vectors."""
        with precision(self.device, bf16=False):
            pairs = zip(self.heads, self.layout.heads.values(), strict=True)
            return torch.cat([linear(pooled[head.stream]) for linear, head in pairs], 1)

    def forward(self, **streams: Sequence[Sequence[int]]) -> dict[str, torch.Tensor]:
        """Raw logits by head. Pass each stream's unpadded ids under its name, from `encode_stream`."""
        pooled = {
            name: self.pool(embed(self.encoder, ids), list(map(len, ids))) for name, ids in streams.items()
        }
        logits = self.classify(pooled)
        return {name: logits[:, head.columns] for name, head in self.layout.heads.items()}


def row_scores(
    model: SeamClassifier,
    tokenizer: Any,
    rows: Sequence[Mapping[str, Any]],
    batch_size: int = 1024,
    max_length: int | None = None,
    precision: str | None = None,
) -> tuple[np.ndarray, str]:
    """Rows by labels of the raw logits of parsed rows, and the path that computed them."""
    limit = min(max_length or model.config.token_limit, model.config.token_limit)
    streams = {name: encode_stream(tokenizer, rows, name, limit) for name in model.layout.streams}
    return run_streams(model, streams, batch_size, precision)


def predict(
    model: SeamClassifier,
    tokenizer: Any,
    rows: Iterable[Mapping[str, Any]],
    batch_size: int = 32,
    max_length: int = 2048,
    precision: str | None = None,
) -> list[dict[str, Any]]:
    """Classify `{"prompt": ..., "response": ...}` rows, in order. A response may hold its thought in tags.

    Each result has the decoded labels, `probabilities` by head, the `raw` labels, and the `changes` that
    the decoder made. `max_length` can lower the token limit that the model was trained with, not raise it.
    `precision` is `fp32`, `bf16` or `int8`; by default, the fastest here that agrees with `fp32`.
    """
    if batch_size < 1 or max_length < 8:
        raise ValueError("batch_size must be at least 1 and max_length at least 8")
    predictions = []
    pending = iter(rows)
    while parsed := [parse_row(row) for row in islice(pending, 4096)]:
        logits, _ = row_scores(model, tokenizer, parsed, batch_size, max_length, precision)
        predictions += as_predictions(model.layout, logits, parsed, model.config.decoder_rules)
    return predictions
