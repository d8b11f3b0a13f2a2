"""From what a file says about a row to labels that are yes, no or unknown."""

import re
from collections.abc import Mapping
from typing import Any

from ledger.errors import SeamsError
from ledger.importing.fields import is_blank, text_of, unpacked
from ledger.importing.records import BadRow, plain_name
from ledger.schema import Schema, split_key

Labels = dict[str, bool]

_SEPARATORS = re.compile(r"[,;|\n]")
_YES_NO = {
    "true": True,
    "yes": True,
    "y": True,
    "1": True,
    "false": False,
    "no": False,
    "n": False,
    "0": False,
}
_NO_VALUE = ("", "unknown", "none", "null", "nan", "na", "n/a")


def plain_value(value: Any) -> str:
    """A label cell without differences of case and spacing. 1.0 is 1, as a blank makes pandas write it."""
    text = " ".join((text_of(value, "label") or "").casefold().split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


class LabelReader:
    """Reads label cells for one schema. `label_map` translates a file's values first."""

    def __init__(self, schema: Schema, label_map: Mapping[Any, str | None] | None = None) -> None:
        self.schema = schema
        self.keys = {head: schema.label_keys(head) for head in schema.heads}
        self.mapped = {plain_value(value): self.stated(names) for value, names in (label_map or {}).items()}
        self._cells: dict[tuple[str, Any], Labels] = {}  # A file has few distinct label cells.
        self._strict = {
            f"{name}/{label}": f"{head.parent}/{spec.side}"
            for name, head in schema.heads.items()
            for label, spec in head.labels.items()
            if spec.side in head.strict_sides
        }

    def stated(self, names: str | None) -> Labels:
        """The labels of `a,b,!c`, where `!` says no. Blank and `unknown` state nothing."""
        labels: Labels = {}
        for name in filter(None, map(str.strip, (names or "").split(","))):
            if name.casefold() != "unknown" or self._find(name):
                key = self.schema.resolve(name.removeprefix("!"))
                labels |= {key: False} if name.startswith("!") else self.with_yes(key)
        return labels

    def with_yes(self, key: str) -> Labels:
        """One label as yes, which in a single head makes the others no."""
        head = split_key(key)[0]
        return self.schema.closed(head, [key]) if self.schema.heads[head].kind == "single" else {key: True}

    def read(self, field: str, value: Any) -> Labels:
        """A cell of the column for a head, or of a yes-or-no column for one `head/label`."""
        if type(value) is list and all(type(item) is str for item in value):
            value = tuple(value)
        elif type(value) not in (str, int):
            return {} if value is None else self._read(field, value)
        if (labels := self._cells.get((field, value))) is None:
            labels = self._read(field, value)
            if len(self._cells) < 50_000:
                self._cells[field, value] = labels
        return labels

    def _read(self, head: str, value: Any) -> Labels:
        if head not in self.keys:
            return self._yes_or_no(head, value)
        value = unpacked(value)
        if isinstance(value, dict):
            keys = {name: self._resolve(head, name) for name in value}
            return {k: v for name, key in keys.items() for k, v in self._yes_or_no(key, value[name]).items()}
        if isinstance(value, list | tuple):
            names = [plain_value(item) for item in value]
        elif (whole := plain_value(value)) in self.mapped:
            names = [whole]
        elif whole in _NO_VALUE and not self._find(whole, head):
            return {}
        else:
            names = [plain_value(item) for item in _SEPARATORS.split(text_of(value) or "")]

        labels: Labels = {}
        yes, complete = [], True
        for name in filter(None, names):
            stated = self.mapped[name] if name in self.mapped else {self._resolve(head, name): True}
            mine = [key for key in self.keys[head] if stated.get(key)]
            labels |= stated
            yes += mine
            complete &= bool(mine)
        if self.schema.heads[head].kind == "single":
            if len(set(yes)) > 1:
                raise BadRow(f"{head} takes one label, but has {', '.join(names)}")
            complete &= bool(yes)
        return labels | self.schema.closed(head, yes) if complete else labels | dict.fromkeys(yes, True)

    def _yes_or_no(self, key: str, value: Any) -> Labels:
        if is_blank(value) or (word := plain_value(value)) in _NO_VALUE:
            return {}
        if word not in _YES_NO:
            raise BadRow(f"{key} must be yes or no, not '{word[:60]}'")
        head = split_key(key)[0]
        if _YES_NO[word]:
            return self.with_yes(key)
        if self.schema.heads[head].kind == "single" and len(self.keys[head]) == 2:
            return self.schema.closed(head, set(self.keys[head]) - {key})
        return {key: False}

    def _find(self, name: str, head: str | None = None) -> str | None:
        wanted = plain_name(name)
        keys = self.schema.label_keys(head)
        return next((key for key in keys if wanted in (plain_name(key), plain_name(split_key(key)[1]))), None)

    def _resolve(self, head: str, name: str) -> str:
        try:
            return self._find(name, head) or self.schema.resolve(name[:60], head)
        except SeamsError as error:
            cause = str(error)
            raise BadRow(
                f"{cause[0].lower()}{cause[1:]} Translate a value with --label VALUE=LABEL"
            ) from None

    def refined(self, labels: Labels, yes: Any, no: Any) -> Labels:
        """`labels` as exactly as our own exports state them, in two lists of keys.

        A head's column cannot tell no from unknown. It wins only where someone has edited it.
        """
        exact = {key: value for keys, value in ((no, False), (yes, True)) for key in unpacked(keys) or ()}
        result: Labels = {}
        for keys in self.keys.values():
            given, listed = ({key: each[key] for key in keys if key in each} for each in (labels, exact))
            edited = any(bool(given.get(key)) != bool(listed.get(key)) for key in keys)
            result |= given if given and edited else listed
        return result

    def contradiction(self, labels: Labels) -> str | None:
        """Why these labels cannot all hold, if they cannot."""
        for key, side in self._strict.items():
            if labels.get(key) and labels.get(side) is False:
                head, name = split_key(side)
                return f"{split_key(key)[1]} goes only with {head} {name}, which this row is not"
        return None

    def without_claim_of_answer(self, labels: Labels) -> Labels:
        """The labels that still hold where there is no usable answer.

        A source may call silence the main head's positive label, but never its opposite.
        """
        main = self.schema.main_head
        positive = self.schema.heads[main].positive
        if positive is None or labels.get(f"{main}/{positive}"):
            return labels
        heads = self.schema.heads
        about_answer = [
            name for name, head in heads.items() if main in (name, head.parent) and head.stream == "response"
        ]
        return {key: value for key, value in labels.items() if split_key(key)[0] not in about_answer}
