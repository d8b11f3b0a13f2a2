"""A Hugging Face causal model in this process, a batch at a time."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from jinja2 import TemplateError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationConfig, LogitsProcessor
from transformers.utils import cached_file
from transformers.utils import logging as hf_logging

from ledger.importing.rowmaking import mend_surrogates
from ledger.thoughts import split_thought
from pipelines.rollouts.adapters.base import Adapter, Completion, Request, RunStopped

_MODEL_FILES = (".json", ".safetensors", ".bin", ".model", ".txt", ".jinja")
_LAST_TAG = re.compile(r"[<◁\[][^\s<◁\[]+\s*$")


class LocalAdapter(Adapter):
    name = "hf"

    def __init__(self, model: str, *, chat_template: bool = True, batch_size: int = 8) -> None:
        super().__init__(model)
        self.chat_template, self.batch_size = chat_template, batch_size
        self.device = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"

    @property
    def identity(self) -> dict[str, Any]:
        known = {"revision": self._revision, "chat_template": self.chat_template, "device": self.device}
        return super().identity | known

    @cached_property
    def parameters(self) -> int | None:
        with self._loading(), torch.device("meta"):
            return AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(self.model)).num_parameters()

    @cached_property
    def _revision(self) -> str:
        """The hub's commit, or a hash of a folder: new weights under an old name get no old answers."""
        if not Path(self.model).is_dir():
            with self._loading():
                return Path(str(cached_file(self.model, "config.json"))).parent.name
        digest = hashlib.sha256()
        for path in sorted(Path(self.model).iterdir()):
            if path.suffix in _MODEL_FILES:
                with path.open("rb") as file:
                    digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    @cached_property
    def _tokenizer(self) -> Any:
        with self._loading():
            return AutoTokenizer.from_pretrained(self.model)

    @cached_property
    def _network(self) -> Any:
        """Loaded at the first request, so a run served from the cache loads no weights."""
        hf_logging.disable_progress_bar()
        dtype = torch.float32 if self.device == "cpu" else "auto"
        with self._loading():
            network: Any = AutoModelForCausalLM.from_pretrained(self.model, dtype=dtype)
            network.to(self.device).eval()
        own = network.generation_config.eos_token_id
        ends = {*(own if isinstance(own, list) else [own]), self._tokenizer.eos_token_id} - {None}
        # Its own sampling settings go: a repetition penalty counts padding, so answers would vary by batch.
        network.generation_config = GenerationConfig(
            eos_token_id=sorted(ends) or None, pad_token_id=min(ends, default=0)
        )
        return network

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except RunStopped:
            raise
        except Exception as error:  # The library, its file formats and its HTTP client share no base class.
            cause = " ".join(str(error).split())[:300]
            raise RunStopped(f"Cannot load {self.model} as a causal language model: {cause}") from error

    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        window = getattr(self._network.config.get_text_config(), "max_position_embeddings", None) or 2**31
        done: dict[int, Completion] = {}
        ready = []
        for place, request in enumerate(requests):
            try:
                tokens, opener = self._encode(request)
            except TemplateError as error:
                done[place] = Completion(error=f"The model's chat template turned it down: {error}")
                continue
            if not 0 < len(tokens) < window:
                cause = f"The prompt has {len(tokens):,} tokens, and the model reads 1 to {window - 1:,}."
                done[place] = Completion(error=cause)
            else:
                ready.append((min(request.max_tokens, window - len(tokens)), place, tokens, opener))
        for room, group in groupby(sorted(ready), key=lambda each: each[0]):
            _, places, prompts, openers = zip(*group, strict=True)
            outputs = self._continue(prompts, [requests[place] for place in places], room)
            for place, opener, output in zip(places, openers, outputs, strict=True):
                done[place] = self._decode(output, opener, requests[place])
        return [done[place] for place in range(len(requests))]

    def _encode(self, request: Request) -> tuple[list[int], str]:
        """The prompt's tokens, and the thought's opening tag if the template ends in one."""
        tokenizer = self._tokenizer
        messages = [turn | {"content": mend_surrogates(turn["content"])} for turn in request.messages]
        if self.chat_template and tokenizer.chat_template:
            text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
            tag = _LAST_TAG.search(text[-40:])
            opener = tag[0] if tag and not split_thought(tag[0]).closed else ""
            return tokenizer(text, add_special_tokens=False).input_ids, opener
        if self.chat_template:
            self.notes.add(f"{self.model} has no chat template, so it was given the prompts as plain text.")
        return tokenizer("\n\n".join(turn["content"] for turn in messages)).input_ids, ""

    def _continue(
        self, prompts: Sequence[list[int]], requests: Sequence[Request], room: int
    ) -> list[list[int]]:
        width, pad = max(map(len, prompts)), self._network.generation_config.pad_token_id
        tokens = [[pad] * (width - len(prompt)) + prompt for prompt in prompts]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
        try:
            with torch.inference_mode():
                output = self._network.generate(
                    input_ids=torch.tensor(tokens, device=self.device),
                    attention_mask=torch.tensor(mask, device=self.device),
                    max_new_tokens=room,
                    logits_processor=[_OwnDice(requests)],
                )
        except torch.OutOfMemoryError:
            raise RunStopped("The device ran out of memory. Lower --batch-size or --max-tokens.") from None
        return output[:, width:].tolist()

    def _decode(self, tokens: list[int], opener: str, request: Request) -> Completion:
        ends = self._network.generation_config.eos_token_id or ()
        end = next((at for at, token in enumerate(tokens) if token in ends), None)
        # Some models mark a thought with special tokens, which must then stay.
        text = opener + self._tokenizer.decode(tokens[:end])
        if split_thought(text).form is None:
            text = self._tokenizer.decode(tokens[:end], skip_special_tokens=True)
        reason = "length" if end is None else "stop"
        return Completion(text, finish_reason=reason, temperature=request.temperature or 0.0)


class _OwnDice(LogitsProcessor):
    """Samples each row with a generator of its own, so that no answer depends on what shares its batch.

    The largest of the scaled logits plus Gumbel noise is a draw from their softmax.
    """

    def __init__(self, requests: Sequence[Request]) -> None:
        self.rows = []
        for row, request in enumerate(requests):
            if request.temperature:
                digest = hashlib.sha256(json.dumps([request.messages, request.seed]).encode()).digest()
                dice = torch.Generator().manual_seed(int.from_bytes(digest[:7], "big"))
                self.rows.append((row, request.temperature, dice))

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        for row, temperature, dice in self.rows:
            noise = -torch.empty(scores.shape[1]).exponential_(generator=dice).log()
            scores[row] = scores[row] / temperature + noise.to(scores.device)
        return scores
