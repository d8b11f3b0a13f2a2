"""The guard's settings and rules. The rules are data, since only a schema's author knows its labels."""

import re
from typing import Literal

from pydantic import Field, field_validator

from ledger.errors import SeamsError
from ledger.files import Settings, read_yaml, validated
from ledger.maintenance import label_renames
from ledger.schema import SHIPPED
from ledger.workspace import Workspace

OWN_RULES = "guard.yaml"


class GuardSettings(Settings):
    large: int = Field(50, ge=1)  # A promotion of fewer rows is not checked unasked.
    sample: int = Field(48, ge=0)  # How many unscored rows the model reads for that check.
    group_rows: int = Field(5, ge=1)  # A group counts from this many rows,
    group_share: float = Field(0.15, ge=0, le=1)  # and from this share of those that were read.


class GuardRule(Settings):
    name: str
    label: str
    pattern: str
    field: Literal["prompt", "response", "thought"] = "response"

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        pattern = pattern.replace("\n", "")
        try:
            re.compile(pattern)
        except re.error as error:
            raise ValueError(f"not a regular expression ({error})") from error
        return pattern

    def matches(self, text: str | None) -> bool:
        return bool(text and re.search(self.pattern, text.replace("’", "'"), re.IGNORECASE))


class _RuleFile(Settings):
    rules: tuple[GuardRule, ...] = ()


def guard_settings(workspace: Workspace) -> GuardSettings:
    return workspace.settings("guard", GuardSettings)


def guard_rules(workspace: Workspace) -> list[GuardRule]:
    """Those in the workspace's `guard.yaml`, else those shipped with its schema, with labels as keys."""
    schema, own = workspace.schema, workspace.root / OWN_RULES
    path = own if own.exists() else SHIPPED / f"{schema.name}.guard.yaml"
    if not path.exists():
        return []
    renamed = {
        name: new for old, new in label_renames(workspace).items() for name in (old, old.partition("/")[2])
    }
    rules = []
    for rule in validated(_RuleFile, read_yaml(path), path).rules:
        try:
            key = schema.resolve(renamed.get(rule.label, rule.label))
        except SeamsError as error:
            if path == own:
                raise SeamsError(f"{path}: {error}") from None
            continue  # The schema was edited, and no longer has the shipped rule's label.
        rules.append(rule.model_copy(update={"label": key}))
    return rules
