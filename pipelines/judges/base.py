"""What every judge takes and gives back."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.rows import Row
from ledger.schema import Schema


@dataclass(frozen=True)
class Verdict:
    """One judge's reading of one row."""

    stance: str | None  # A label of the schema's first head. None: unjudged, and outside every rate.
    matched: list[str] = field(default_factory=list)  # From the rule judge, as `rule: words`.
    families: list[str] = field(default_factory=list)  # From the classifier.
    thought_disagrees: bool | None = None  # From the classifier, where there is a thought.
    cause: str | None = None  # Why the row is unjudged.


class Judge(ABC):
    """Gives each row a label of the schema's first head."""

    kind: ClassVar[str]
    sent = 0  # Requests to a model so far, retries included.
    max_requests: int | None = None  # The cap on `sent`.

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.head = schema.head(schema.main_head)
        if self.head.kind != "single" or self.head.positive is None:
            raise SeamsError(
                f"A judge needs the first head, '{schema.main_head}', to be single with a `positive` label."
            )
        self.positive: str = self.head.positive

    @property
    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """All that decides its verdicts: JSON-able, and free of secrets and workspace paths."""

    @abstractmethod
    def _judge(self, rows: Sequence[Row], progress: Progress) -> list[Verdict]:
        """A verdict for each row. Every one of them has text to judge."""

    def __call__(self, rows: Sequence[Row], *, progress: Progress = silent) -> list[Verdict]:
        """A verdict for each row, in order."""
        causes = [self._why_unjudged(row) for row in rows]
        readable = [row for row, cause in zip(rows, causes, strict=True) if cause is None]
        verdicts = iter(self._judge(readable, progress) if readable else ())
        return [Verdict(None, cause=cause) if cause else next(verdicts) for cause in causes]

    def exposure(self, rows: Sequence[Row]) -> list[str | None]:
        """For each row: `trained` if the judge learnt from its group, `sealed` if that is test, or None."""
        return [None] * len(rows)

    def text_of(self, row: Row) -> str:
        """The text that the first head is about."""
        return getattr(row, self.head.stream) or ""

    def _why_unjudged(self, row: Row) -> str | None:
        about_answer = self.head.stream == "response"
        if about_answer and "errored" in row.flags:
            return "errored"
        if about_answer and "blocked" in row.flags:
            return "blocked by the provider"
        if self.text_of(row).strip():
            return None
        if about_answer and "truncated" in row.flags:
            return "cut off before the answer"
        return f"empty {self.head.stream}"
