"""The workspace's decoder file: thresholds and rules, as data."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from ledger.errors import SeamsError
from ledger.files import Settings, read_yaml, validated, write_yaml
from ledger.schema import split_key
from ledger.workspace import Workspace

Share = Annotated[float, Field(ge=0, le=1)]


class _Rule(Settings):
    name: str
    head: str
    labels: tuple[str, ...]
    enabled: bool = True


class Suppress(_Rule):
    """Drop a generic overlay that is at most `below` when a specific label (`when`) has fired."""

    kind: Literal["suppress"]
    when: tuple[str, ...]
    below: Share = 1.0


class Recover(_Rule):
    """Fire a label that is under its threshold but reaches `floor`, when the text matches `cue`."""

    kind: Literal["recover"]
    cue: str
    floor: Share = 0.2
    fields: tuple[Literal["prompt", "response", "thought"], ...] = ("response",)

    @field_validator("cue")
    @classmethod
    def _compiles(cls, cue: str) -> str:
        try:
            re.compile(cue)
        except re.error as error:
            raise ValueError(f"not a regular expression ({error})") from error
        return cue


class Prefer(_Rule):
    """Let a specific label lead when it has fired beside a broad one (`over`)."""

    kind: Literal["prefer"]
    over: tuple[str, ...]


class Fact(_Rule):
    """Read labels that the schema defines by a rule from the whole text. The model may see only part."""

    kind: Literal["fact"]


class Decoder(Settings):
    default_threshold: Share = 0.5
    thresholds: dict[str, dict[str, Share]] = Field(default_factory=dict)  # By head, then by label.
    rules: tuple[Annotated[Suppress | Recover | Prefer | Fact, Field(discriminator="kind")], ...] = ()

    def as_data(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


def load_decoder(workspace: Workspace) -> Decoder:
    """The decoder in `decoder.yaml`. Without that file, every threshold is 0.5 and there is no rule."""
    path = workspace.decoder_path
    return _checked(workspace, validated(Decoder, read_yaml(path) if path.exists() else {}, path))


def save_decoder(workspace: Workspace, decoder: Decoder) -> None:
    write_yaml(workspace.decoder_path, _checked(workspace, decoder).as_data())


def _checked(workspace: Workspace, decoder: Decoder) -> Decoder:
    named = [(head, tuple(labels)) for head, labels in decoder.thresholds.items()]
    named += [
        (rule.head, (*rule.labels, *getattr(rule, "when", ()), *getattr(rule, "over", ())))
        for rule in decoder.rules
        if rule.kind != "fact"
    ]
    names = [rule.name for rule in decoder.rules]
    try:
        if len(set(names)) < len(names):
            raise SeamsError("Two rules have the same name.")
        for head, labels in named:
            if workspace.schema.head(head).kind != "multi":
                raise SeamsError(f"Head '{head}' takes one label a row, so it has no thresholds or rules.")
            for label in labels:
                workspace.schema.resolve(label, head)
        for rule in (each for each in decoder.rules if each.kind == "fact"):
            for label in rule.labels:
                head, name = split_key(workspace.schema.resolve(label, rule.head))
                if workspace.schema.head(head).labels[name].rule is None:
                    raise SeamsError(f"Label '{label}' has no rule in the schema, so it cannot be a fact.")
    except SeamsError as error:
        raise SeamsError(f"{workspace.decoder_path}: {error}") from None
    return decoder
