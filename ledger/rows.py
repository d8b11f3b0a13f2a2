"""A row, and the id that its texts give it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

ThoughtState = Literal["absent", "empty", "hidden", "present"]
Origin = Literal["person", "dataset", "rule", "model"]

_ID_VERSION = b"seams-row-1"


@dataclass(frozen=True, slots=True)
class Row:
    """One exchange, as it enters the ledger."""

    id: str
    prompt: str
    response: str | None  # Without the thought. None if never generated.
    thought: str | None = None  # None if absent or hidden.
    thought_state: ThoughtState = "absent"
    context: str | None = None  # System prompt and earlier turns, as a JSON list of {role, content}.
    raw_response: str | None = None  # The response as given, where that differs from `response`.
    raw_thought: str | None = None  # A separate thought field as given.
    thought_form: str | None = None  # The spelling that marked the thought.
    flags: tuple[str, ...] = ()  # Why the answer cannot be taken at face value, such as "truncated".


@dataclass(frozen=True, slots=True)
class Sighting:
    """A row as one source shows it, with what that source says about it."""

    row: Row
    labels: Mapping[str, bool] = field(default_factory=dict)  # By `head/label`; absent means unknown.
    origin: Origin = "dataset"
    source: str = ""  # A file or data set name.
    line: int | None = None
    split: str | None = None  # A split that the source fixes: train, val or test.
    meta: Mapping[str, Any] = field(default_factory=dict)  # Model, finish reason, category and so on.


def row_id(context: str | None, prompt: str, response: str | None, thought: str | None) -> str:
    """SHA-256 over the length-prefixed texts as given, so that a better parser changes no id."""
    digest = hashlib.sha256(_ID_VERSION)
    for text in (context, prompt, response, thought):
        if text is None:
            digest.update(b"\x00")
        else:
            data = text.encode()
            digest.update(b"\x01" + len(data).to_bytes(8, "big") + data)
    return digest.hexdigest()
