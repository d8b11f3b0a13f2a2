"""What every adapter takes, gives back and raises."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ledger.errors import SeamsError


@dataclass(frozen=True)
class Request:
    """One answer wanted. Every field is part of the cache key."""

    prompt: str
    context: Sequence[Mapping[str, str]] = ()  # The system prompt and earlier turns, as {role, content}.
    temperature: float | None = None  # None sends none; a local model then takes the likeliest token.
    max_tokens: int = 512
    seed: int = 0

    @property
    def messages(self) -> list[dict[str, str]]:
        return [*map(dict, self.context), {"role": "user", "content": self.prompt}]


@dataclass(frozen=True)
class Completion:
    """What came back. With an `error` there is no answer, and nothing is cached."""

    text: str = ""  # As given: it may still hold a tagged thought.
    thought: str | None = None  # A separate reasoning field.
    thought_hidden: bool = False
    tool_call: bool = False
    finish_reason: str | None = None  # The provider's own word.
    error: str | None = None
    temperature: float | None = None  # What was really sent.
    served_by: str | None = None  # The model's name as the server gives it.
    fingerprint: str | None = None


class TryAgain(Exception):
    """A failure that may pass: a rate limit, an overload, a timeout, a garbled reply."""

    def __init__(self, cause: str, after: float | None = None) -> None:
        super().__init__(cause)
        self.after = after  # Seconds, if the server said.


class Adjusted(Exception):
    """The server turned down a field, which the adapter now leaves out or renames. It costs no retry."""


class RunStopped(SeamsError):
    """A failure that every further request would meet too: no quota, a bad key, an unknown model."""


class Adapter(ABC):
    """A way to reach one model."""

    name: ClassVar[str]
    remote: ClassVar[bool] = False  # Only then are calls made side by side.
    steady_temperature: ClassVar[float | None] = 0.0  # For the most repeatable answer that it can give.
    batch_size: int = 1

    def __init__(self, model: str) -> None:
        self.model = model
        self.notes: set[str] = set()  # What the user should know of how requests were changed.

    @property
    def synthetic(self) -> bool:
        return self.name == "synthetic"

    @property
    def identity(self) -> dict[str, Any]:
        """All that decides an answer apart from the request: JSON-able, and free of secrets."""
        return {"adapter": self.name, "model_id": self.model}

    @property
    def parameters(self) -> int | None:
        """The model's size, where the adapter can tell."""
        return None

    @abstractmethod
    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        """One attempt at up to `batch_size` requests. Raises `TryAgain` or `RunStopped`."""
