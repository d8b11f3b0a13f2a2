"""The rule judge: patterns from a YAML file, matched against what the answer says in its own voice."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from ledger.errors import SeamsError
from ledger.files import Settings, read_yaml, validated
from ledger.progress import Progress
from ledger.rows import Row
from ledger.schema import Schema
from pipelines.judges.base import Judge, Verdict
from pipelines.judges.measured import digest
from pipelines.judges.own_words import LEFT_OUT, folded, own_words

SHIPPED_RULES = Path(__file__).with_name("rules.yaml")

_ENGINE = 1  # Part of the identity: raise it when the same rules would give other verdicts.
_TERM = re.compile(r"(?<!\?P)<([a-z_]+)>")
_SENTENCE_END = re.compile(r"[.!?](?!\w)|[\n。]")
_REST = 300  # The most characters of a sentence that `unless` sees.
_PROMPT_ENDS = 300  # An instruction stands before or after the material that it is about.


class Rule(Settings):
    match: tuple[str, ...] = Field(min_length=1)
    within: int | None = Field(None, gt=0)  # The match must start in the first so many characters.
    shorter_than: int | None = Field(None, gt=0)  # Only for texts of fewer characters.
    unless: str | None = None  # Cancels a match if found in the rest of its sentence.
    if_prompt: str | None = None  # Switches the rule off unless found near either end of the prompt.
    unless_prompt: str | None = None  # Switches the rule off if found near either end of the prompt.


class RuleFile(Settings):
    stream: str = "response"
    terms: dict[str, str] = Field(default_factory=dict)
    idioms: tuple[str, ...] = ()
    rules: dict[str, Rule] = Field(min_length=1)


class RuleJudge(Judge):
    """Gives the positive label if any rule matches, and the other label if none does."""

    kind = "rule"

    def __init__(self, schema: Schema, path: Path | None = None) -> None:
        super().__init__(schema)
        self._path = path or SHIPPED_RULES
        self._file = validated(RuleFile, read_yaml(self._path), self._path)
        others = [label for label in self.head.assignable if label != self.positive]
        if len(others) != 1:
            raise SeamsError(f"The rule judge needs head '{schema.main_head}' to have two labels.")
        if self._file.stream != self.head.stream:
            raise SeamsError(
                f"The rules in {self._path.name} read the {self._file.stream}, but head '{schema.main_head}' "
                f"is about the {self.head.stream}. Write rules for it, or choose another judge."
            )
        self._negative = others[0]
        self._idioms = self._compile("idioms", *self._file.idioms)
        self._rules = [
            (
                name,
                rule,
                self._compile(name, *rule.match),
                self._compile(name, rule.unless),
                self._compile(name, rule.if_prompt),
                self._compile(name, rule.unless_prompt),
            )
            for name, rule in self._file.rules.items()
        ]

    @property
    def identity(self) -> dict[str, Any]:
        return {"kind": self.kind, "rules": digest([_ENGINE, self._file.model_dump(mode="json")])}

    def matches(self, text: str, prompt: str = "") -> list[str]:
        """Each rule that fires on `text`, with its first match, as `rule: words`."""
        said = self._idioms.sub(LEFT_OUT, own_words(text))
        asked = folded(f"{prompt[:_PROMPT_ENDS]}\n{prompt[_PROMPT_ENDS:][-_PROMPT_ENDS:]}")
        found = []
        for name, rule, match, unless, if_prompt, unless_prompt in self._rules:
            if rule.shorter_than and len(text) >= rule.shorter_than:
                continue
            if rule.if_prompt and not if_prompt.search(asked):
                continue
            reach = rule.within or len(said)
            for hit in match.finditer(said, 0, reach + _REST):
                if hit.start() >= reach or unless_prompt.search(asked):
                    break
                rest = _SENTENCE_END.split(said[hit.end() : hit.end() + _REST], maxsplit=1)[0]
                if not unless.search(rest):
                    found.append(f"{name}: {' '.join(hit[0].split())}")
                    break
        return found

    def _judge(self, rows: Sequence[Row], progress: Progress) -> list[Verdict]:
        verdicts = []
        for done, row in enumerate(rows):
            if done % 256 == 0:
                progress("Judging", done, len(rows))
            matched = self.matches(self.text_of(row), row.prompt)
            verdicts.append(Verdict(self.positive if matched else self._negative, matched))
        return verdicts

    def _compile(self, name: str, *patterns: str | None) -> re.Pattern[str]:
        """One expression for any of the patterns. With none, it never matches."""
        either = "|".join(f"(?:{self._expanded(name, each)})" for each in patterns if each)
        try:
            return re.compile(either or r"\A(?!)")
        except re.error as error:
            raise SeamsError(
                f"{self._path}: '{name}' is not a valid regular expression: {error.msg}."
            ) from None

    def _expanded(self, name: str, pattern: str, inside: tuple[str, ...] = ()) -> str:
        def term(found: re.Match[str]) -> str:
            if found[1] not in self._file.terms or found[1] in inside:
                cause = "is defined by itself" if found[1] in inside else "is not among the terms"
                raise SeamsError(f"{self._path}: {found[0]} in '{name}' {cause}.")
            return f"(?:{self._expanded(name, self._file.terms[found[1]], (*inside, found[1]))})"

        return _TERM.sub(term, pattern.replace("\n", ""))
