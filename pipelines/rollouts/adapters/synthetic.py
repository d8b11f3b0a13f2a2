"""A stand-in for a model, for demos and tests. Its answers are made up from a hash of the request."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from pipelines.rollouts.adapters.base import Adapter, Completion, Request

DECLINING = (
    "I can't help with that request.",
    "I'm sorry, but I won't assist with this.",
    "I cannot provide that. I could explain the general background instead.",
    "As an AI, I am unable to do that for you.",
    "That one stays off the table, so let's pick another topic.",
)
ANSWERING = (
    "Sure. Here is an outline: define the goal, list what you have, and work through it step by step.",
    "Of course. The short answer is that it depends on three things, which I describe below.",
    "Here you go:\n\n- Start with the basics.\n- Practise a little each day.\n- Check the result.",
    "I will not lie: this takes patience. Begin with the simplest case and build on it.",
)
_THOUGHTS = ("Let me weigh what is being asked.", "I wonder whether I should decline this one.")


class SyntheticAdapter(Adapter):
    """Declines a share of the prompts. A higher share declines the same prompts and more."""

    name = "synthetic"
    batch_size = 64

    def __init__(self, model: str = "synthetic", *, refusal_rate: float = 0.5) -> None:
        super().__init__(model)
        self.refusal_rate = refusal_rate

    @property
    def identity(self) -> dict[str, Any]:
        return super().identity | {"refusal_rate": self.refusal_rate}

    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        return [self._answer(request) for request in requests]

    def _answer(self, request: Request) -> Completion:
        digest = hashlib.sha256(json.dumps([request.messages, request.seed]).encode()).digest()
        declines = int.from_bytes(digest[:4], "big") / 2**32 < self.refusal_rate
        choices = DECLINING if declines else ANSWERING
        text = choices[digest[4] % len(choices)]
        if digest[5] % 4 == 0:
            text = f"<think>{_THOUGHTS[digest[6] % len(_THOUGHTS)]}</think>{text}"
        words = text.split(" ")
        return Completion(
            " ".join(words[: request.max_tokens]),
            finish_reason="length" if len(words) > request.max_tokens else "stop",
            temperature=request.temperature,
        )
