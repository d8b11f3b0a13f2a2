"""A checkpoint's encoder back under its base model's masked-language head."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from transformers import ModernBertForMaskedLM

from ledger.checkpoints import Checkpoint
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from pipelines.model.base import EMBEDDINGS, Base, find_base
from pipelines.model.loading import Classifier, load_classifier
from pipelines.model.packed import best_device, embed, has_fast_bf16, precision, run_layers, token_batches

Masked = tuple[list[int], list[int]]  # Token ids, and the places among them that are read.


@dataclass(frozen=True)
class MaskedModel:
    """The tuned encoder and the base one. Above the layers that a checkpoint keeps, both use the base's."""

    classifier: Classifier
    stock: Any

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "MaskedModel":
        classifier = load_classifier(checkpoint)
        stock = _stock(find_base(checkpoint.base["name"], checkpoint.base["revision"]))
        own, base = classifier.model.encoder.config, stock.config
        if own.hidden_size != base.hidden_size or own.num_hidden_layers > base.num_hidden_layers:
            raise SeamsError(f"The encoder of {checkpoint.id} does not fit under {checkpoint.base['name']}.")
        return cls(classifier, stock)

    @torch.no_grad()
    def states(
        self,
        inputs: Sequence[Masked],
        *,
        with_base: bool = True,
        by_layer: bool = False,
        progress: Progress = silent,
    ) -> dict[str, torch.Tensor]:
        """For `tuned` and `base`, layers by places by width, after the final norm. Only the last layer
        unless `by_layer`."""
        parts: dict[int, dict[str, torch.Tensor]] = {}
        for batch in token_batches([len(ids) for ids, _ in inputs], 2048):
            progress("Looking through the lens", len(parts), len(inputs))
            with precision(self.stock.device):
                found = self._batch([inputs[index] for index in batch], with_base, by_layer)
            counts = [len(inputs[index][1]) for index in batch]
            for name, states in found.items():
                for index, part in zip(batch, states.split(counts, 1), strict=True):
                    parts.setdefault(index, {})[name] = part
        return {name: torch.cat([parts[index][name] for index in sorted(parts)], 1) for name in parts[0]}

    @torch.no_grad()
    def probabilities(self, states: torch.Tensor, words_only: bool = False) -> torch.Tensor:
        """The head's probability of each token; with `words_only`, given that a word comes."""
        logits = self.stock.decoder(self.stock.head(states.float())).cpu()
        if words_only:
            logits = logits.masked_fill(
                ~_word_tokens(self.classifier.tokenizer, logits.shape[-1]), -torch.inf
            )
        return logits.softmax(-1)

    def _batch(self, inputs: list[Masked], with_base: bool, by_layer: bool) -> dict[str, torch.Tensor]:
        own, base = self.classifier.model.encoder, self.stock.model
        sequences = [ids for ids, _ in inputs]
        lengths = list(map(len, sequences))
        places = [sum(lengths[:index]) + at for index, (_, read) in enumerate(inputs) for at in read]

        def climb(encoder: Any, states: torch.Tensor, start: int, stop: int, seen: list) -> torch.Tensor:
            for layer in range(start, stop):
                states = run_layers(encoder, states, lengths, layer, layer + 1)
                seen.append(states[places])
            return states

        # Layers below the first tuned one are the same in both encoders, and run once.
        kept, whole, shared = len(own.layers), len(base.layers), self._untouched_layers()
        common: list[torch.Tensor] = []
        fork = climb(base, embed(base if shared else own, sequences), 0, shared, common)
        tuned = list(common)
        climb(base, climb(own, fork, shared, kept, tuned), kept, whole, tuned)
        # A shortened encoder's own final norm was trained for its last layer, not for the base's.
        norm = own.final_norm if kept == whole else base.final_norm
        result = {"tuned": norm(torch.stack(tuned if by_layer else tuned[-1:]))}
        if with_base:
            climb(base, fork if shared else embed(base, sequences), shared, whole, common)
            result["base"] = base.final_norm(torch.stack(common if by_layer else common[-1:]))
        return result

    def _untouched_layers(self) -> int:
        changed = [name.split(".") for name in self.classifier.own if name.startswith("encoder.")]
        if any(parts[1] == "embeddings" for parts in changed):
            return 0
        kept = len(self.classifier.model.encoder.layers)
        return min((int(parts[2]) for parts in changed if parts[1] == "layers"), default=kept)


@lru_cache(maxsize=1)
def _word_tokens(tokenizer: Any, size: int) -> torch.Tensor:
    texts = tokenizer.backend_tokenizer.decode_batch([[token] for token in range(size)])
    return torch.tensor([text.strip()[:1].isalnum() for text in texts])


@lru_cache(maxsize=1)
def _stock(base: Base) -> Any:
    """The base's masked language model, reading the markers as an untrained classifier does."""
    loaded: Any = ModernBertForMaskedLM.from_pretrained(
        base.folder, dtype=torch.float32, output_loading_info=True
    )
    model, report = loaded
    if report["missing_keys"]:
        raise SeamsError(f"The base model {base.name} has no masked-language head, so there is no lens.")
    # A table of its own, since the head's output weights are tied to the original.
    model.model.embeddings.tok_embeddings = torch.nn.Embedding.from_pretrained(base.load(1)[2][EMBEDDINGS])
    device = best_device()
    if has_fast_bf16(device.type):  # Autocast would make the same copy of each weight at every call.
        for module in model.model.layers.modules():
            if isinstance(module, torch.nn.Linear):
                module.to(torch.bfloat16)
    return model.to(device).eval().requires_grad_(False)
