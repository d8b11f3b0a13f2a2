"""The `build` section of config.yaml."""

from typing import Self

from pydantic import Field, PositiveInt, model_validator

from ledger.files import Settings
from ledger.schema import Schema

LOWEST_SIMILARITY = 0.8  # Below this the search would begin to miss pairs.


class BuildSettings(Settings):
    val_share: float = Field(0.1, ge=0, lt=1)
    test_share: float = Field(0.1, ge=0, lt=1)
    seed: int = 0
    prompt_similarity: float = Field(0.8, ge=LOWEST_SIMILARITY, le=1)  # Prompts this alike form a group.
    duplicate_similarity: float = Field(0.85, ge=LOWEST_SIMILARITY, le=1)  # Needed in every stream.
    cap_head: str | None = None  # Default: the first multi-label head.
    cap_ratio: float | None = Field(8, ge=1)  # Times the median family in train. None: no general cap.
    cap_floor: PositiveInt = 1000  # The general cap is never lower.
    caps: dict[str, PositiveInt] = Field(default_factory=dict)  # By label, in place of the general cap.
    thin_val: int = Field(10, ge=0)  # A label with fewer val rows gets a warning.

    @model_validator(mode="after")
    def _leaves_train(self) -> Self:
        if self.val_share + self.test_share >= 1:
            raise ValueError("val_share and test_share must add up to less than 1")
        return self

    def capped_labels(self, schema: Schema) -> dict[str, int | None]:
        """The keys of the capped head's labels, each with its own cap if it has one."""
        multi = (name for name, head in schema.heads.items() if head.kind == "multi")
        head = self.cap_head or next(multi, schema.main_head if self.caps else None)
        if head is None:
            return {}
        own = {schema.resolve(label, head): cap for label, cap in self.caps.items()}
        return {key: own.get(key) for key in schema.label_keys(head)}
