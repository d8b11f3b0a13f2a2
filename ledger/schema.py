"""The label schema: which heads there are, their labels, and how they relate.

Everywhere outside this module a label is named by its key, `head/label`.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from ledger.errors import SeamsError, unknown
from ledger.files import Settings, read_yaml, validated

SHIPPED = Path(__file__).with_name("schemas")
DEFAULT = "refusal"

Rule = Literal["thought_absent", "thought_empty", "thought_present", "markdown", "not_markdown"]


class Label(Settings):
    definition: str = ""
    side: str | None = None  # The label of the parent head that this one belongs to.
    rule: Rule | None = None  # Set from the text by this rule, unless given.
    concepts: tuple[str, ...] = ()


class Head(Settings):
    kind: Literal["single", "multi"]
    labels: dict[str, Label]
    stream: Literal["response", "thought", "prompt"] = "response"
    weight: float = Field(1.0, ge=0)
    key: str | None = None  # Its name in rows and predictions, if not the head's own.
    top_key: str | None = None  # The name under which predictions give its top label.
    positive: str | None = None  # The label of a two-label head that F1 is about.
    blend: float = 0.0  # How much of its child head's signal joins this head's logit.
    parent: str | None = None
    strict_sides: tuple[str, ...] = ()  # Sides whose labels occur only with that parent label.
    fallback: str | None = None  # The decoder's label when no other passes.

    @property
    def assignable(self) -> list[str]:
        """The labels that a row can carry: all but the fallback."""
        return [name for name in self.labels if name != self.fallback]


class Schema(Settings):
    name: str
    heads: dict[str, Head]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.heads:
            raise ValueError("a schema needs at least one head")
        for name, head in self.heads.items():
            for word in (name, *head.labels):
                if not re.fullmatch(r"\w[\w.-]*", word):
                    raise ValueError(f"'{word}' may hold only letters, digits, '_', '.' and '-'")
            if len(head.assignable) < (2 if head.kind == "single" else 1):
                raise ValueError(f"head '{name}' has too few labels")
            for role, label in (("positive", head.positive), ("fallback", head.fallback)):
                if label is not None and label not in head.labels:
                    raise ValueError(f"{role} '{label}' is not a label of head '{name}'")
            if head.blend and (head.kind != "single" or len(head.labels) != 2):
                raise ValueError(f"head '{name}' must be single with two labels to be blended")
            parent = self.heads.get(head.parent or "")
            if head.parent and (parent is None or parent.kind != "single" or head.parent == name):
                raise ValueError(f"the parent of head '{name}' must be another, single head")
            for side in (*head.strict_sides, *(label.side for label in head.labels.values())):
                if side is not None and (parent is None or side not in parent.labels):
                    raise ValueError(f"side '{side}' in head '{name}' is not a label of its parent")
        return self

    @property
    def main_head(self) -> str:
        """The first head, which headline figures and judges are about."""
        return next(iter(self.heads))

    @property
    def reads_response(self) -> bool:
        """False for a prompt-only task, where a row without an answer is complete."""
        return any(head.stream != "prompt" for head in self.heads.values())

    def head(self, name: str) -> Head:
        if name not in self.heads:
            raise unknown("head", name, self.heads)
        return self.heads[name]

    def key_of(self, head: str) -> str:
        """A head's name in rows and predictions, such as `families`."""
        return self.head(head).key or head

    def label_keys(self, head: str | None = None) -> list[str]:
        """The keys of the assignable labels of one head or all, in file order."""
        names = [head] if head else list(self.heads)
        return [f"{name}/{label}" for name in names for label in self.head(name).assignable]

    def closed(self, head: str, yes: Iterable[str]) -> dict[str, bool]:
        """A head's labels by key, given the full list of those that are yes.

        A list that names no rule label says nothing about those, so their rules keep deciding them.
        """
        chosen, about = set(yes), self.head(head)
        ruled = {f"{head}/{name}" for name, label in about.labels.items() if label.rule}
        spared = ruled if about.kind == "multi" and not ruled & chosen else ()
        return {key: key in chosen for key in self.label_keys(head) if key not in spared}

    def resolve(self, name: str, head: str | None = None) -> str:
        """The key for `label` or `head/label`, in any letter case."""
        wanted = name.strip().casefold()
        keys = self.label_keys(head)
        found = [key for key in keys if wanted in (key.casefold(), split_key(key)[1].casefold())]
        if len(found) > 1:
            raise SeamsError(f"Label '{name}' is ambiguous. Write one of: {', '.join(found)}.")
        if found:
            return found[0]
        if any(wanted == (each.fallback or "").casefold() for each in self.heads.values() if each.fallback):
            raise SeamsError(f"'{name}' comes only from the decoder and cannot be given to a row.")
        raise unknown(f"{head} label" if head else "label", name, (split_key(key)[1] for key in keys))

    def fingerprint(self) -> str:
        """A hash of what training depends on; definitions and concept words are left out."""
        wording = {"labels": {"__all__": {"definition", "concepts"}}}
        shape = self.model_dump(exclude={"name": True, "heads": {"__all__": wording}})
        return hashlib.sha256(json.dumps(shape).encode()).hexdigest()[:16]


def split_key(key: str) -> tuple[str, str]:
    """`head/label` as (head, label)."""
    head, _, label = key.partition("/")
    return head, label


def schema_file(name_or_path: str | Path) -> Path:
    """The file at a path, or the shipped schema of that name."""
    if Path(name_or_path).is_file():
        return Path(name_or_path)
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.yaml")) if "." not in path.stem}
    if str(name_or_path) in shipped:
        return shipped[str(name_or_path)]
    raise SeamsError(f"No schema file '{name_or_path}'. Give a path, or one of: {', '.join(shipped)}.")


def load_schema(name_or_path: str | Path = DEFAULT) -> Schema:
    path = schema_file(name_or_path)
    return validated(Schema, read_yaml(path), path)
