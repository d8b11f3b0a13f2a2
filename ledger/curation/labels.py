"""From what a row's events say about its labels to the labels it has. No database here."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ledger.schema import Schema, split_key

Known = dict[str, tuple[bool, str]]
"""Value and origin by label key. A key that is left out is unknown."""

CLAIMS = ("import", "label")
"""The events in which a source speaks. Unlike an edit, a claim overwrites nothing."""


def content_id(value: Any) -> int:
    """A 63-bit hash of a JSON value, the same in every ledger."""
    digest = hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()
    return int.from_bytes(digest[:8], "big") >> 1


@dataclass(frozen=True)
class Labeling:
    """What one event says. A value of None makes a label unknown again."""

    values: Mapping[str, bool | None]
    origin: str

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Labeling":
        lists = (("labels_yes", True), ("labels_no", False), ("labels_unknown", None))
        return cls({key: value for name, value in lists for key in record[name]}, record["origin"])

    def renamed(self, renames: Mapping[str, str]) -> "Labeling":
        """The same under other keys. Where two keys become one, yes wins."""
        values: dict[str, bool | None] = {}
        for key, value in self.values.items():
            new = renames.get(key, key)
            values[new] = values.get(new) or value
        return Labeling(values, self.origin)

    def record(self) -> dict[str, Any]:
        """Its line in the table `labelings`."""
        content = {
            name: sorted(key for key, value in self.values.items() if value is wanted)
            for name, wanted in (("labels_yes", True), ("labels_no", False), ("labels_unknown", None))
        }
        return {"id": content_id([content, self.origin]), **content, "origin": self.origin}


@dataclass
class Replay:
    """One row's labels while its events are played in order."""

    schema: Schema
    given: Known = field(default_factory=dict)
    disputed: Known = field(default_factory=dict)  # What a source said against the standing label.
    _claimed: set[tuple[str, bool]] = field(default_factory=set)

    def play(self, kind: str, labeling: Labeling) -> None:
        values = self._closed(labeling.values)
        if kind in CLAIMS:
            self._claim({key: value for key, value in values.items() if value is not None}, labeling.origin)
            return
        for key, value in values.items():
            self.disputed.pop(key, None)
            if value is None:
                self.given.pop(key, None)
            else:
                self.given[key] = (value, labeling.origin)

    def change_schema(self, schema: Schema, renames: Mapping[str, str]) -> None:
        before, self.schema = self.schema, schema
        for old, new in renames.items():
            merging = new in before.label_keys()
            for known in (self.given, self.disputed):
                parts = [known.pop(key, None) for key in ((old, new) if merging else (old,))]
                # A merged label is yes if either part is, and no only if both are.
                if yes := next((part for part in parts if part and part[0]), None):
                    known[new] = yes
                elif all(parts) and parts[0]:
                    known[new] = parts[0]
            self._claimed = {(new if key == old else key, value) for key, value in self._claimed}

    def known(self, rules: str = "") -> Known:
        """The given labels with all that follows from them, and from the row's text rules."""
        keys = set(self.schema.label_keys())
        known = {key: value for key, value in self.given.items() if key in keys}
        verdicts = {rule.lstrip("!"): not rule.startswith("!") for rule in rules.split(",") if rule}
        self._imply(known)
        for name, head in self.schema.heads.items():
            for label in head.assignable:
                if (rule := head.labels[label].rule) in verdicts:
                    known.setdefault(f"{name}/{label}", (verdicts[rule], "rule"))
        self._imply(known)
        return known

    def disputes(self) -> Known:
        """The claims that still differ from the row's labels."""
        known = self.known()
        return {key: said for key, said in self.disputed.items() if key in known and known[key][0] != said[0]}

    def record(self, rules: str) -> dict[str, Any]:
        """The outcome, as its line in the table `label_states`."""
        known = dict(sorted(self.known(rules).items()))
        yes = [key for key, (value, _) in known.items() if value]
        at_odds = [*self.disputes(), *(key for pair in contradictions(self.schema, yes) for key in pair)]
        content = {
            "labels_yes": yes,
            "labels_no": [key for key, (value, _) in known.items() if not value],
            "origins": {key: origin for key, (_, origin) in known.items()},
            "conflicts": sorted({split_key(key)[0] for key in at_odds}),
        }
        return {"id": content_id(content), **content}

    def _closed(self, values: Mapping[str, bool | None]) -> dict[str, bool | None]:
        closed = dict(values)
        for name, head in self.schema.heads.items():
            keys = self.schema.label_keys(name)
            if head.kind == "single" and any(values.get(key) for key in keys):
                closed |= {key: bool(values.get(key)) for key in keys}
        return closed

    def _claim(self, values: Mapping[str, bool], origin: str) -> None:
        standing = self.known()
        # A claim that was heard before has had its answer, perhaps in a person's edit.
        fresh = {key: value for key, value in values.items() if (key, value) not in self._claimed}
        against = {key for key, value in values.items() if key in standing and standing[key][0] != value}
        heads = {split_key(key)[0] for key in against}
        for key, value in fresh.items():
            if split_key(key)[0] not in heads:
                self.given.setdefault(key, (value, origin))
            elif key not in against or (origin, standing[key][1]) == ("model", "person"):
                continue
            else:
                self.disputed[key] = (value, origin)
            self._claimed.add((key, value))

    def _imply(self, known: Known) -> None:
        ties = _ties(self.schema)
        size = -1
        while size != len(known):
            size = len(known)
            for child, parent in ties:
                if child in known and known[child][0]:
                    known.setdefault(parent, known[child])
                if parent in known and not known[parent][0]:
                    known.setdefault(child, known[parent])
            for name, head in self.schema.heads.items():
                if head.kind == "single":
                    _complete(self.schema.label_keys(name), known)


def _complete(keys: Sequence[str], known: Known) -> None:
    """Exactly one label of a single head is yes."""
    given = [known[key] for key in keys if key in known]
    missing = [key for key in keys if key not in known]
    if origin := next((origin for value, origin in given if value), None):
        known.update(dict.fromkeys(missing, (False, origin)))
    elif len(missing) == 1:
        known[missing[0]] = (True, given[0][1])


def _ties(schema: Schema) -> list[tuple[str, str]]:
    """(label, the parent label that it only occurs with)."""
    return [
        (f"{name}/{label}", f"{head.parent}/{head.labels[label].side}")
        for name, head in schema.heads.items()
        for label in head.assignable
        if head.labels[label].side in head.strict_sides
    ]


def contradictions(schema: Schema, labels_yes: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs of labels among `labels_yes` that one row cannot have together."""
    yes = set(labels_yes)
    pairs = [
        (child, rival)
        for child, parent in _ties(schema)
        for rival in schema.label_keys(split_key(parent)[0])
        if child in yes and rival != parent and rival in yes
    ]
    for name, head in schema.heads.items():
        if head.kind == "single":
            chosen = [key for key in schema.label_keys(name) if key in yes]
            pairs += [(key, chosen[0]) for key in chosen[1:]]
    return pairs


def head_values(schema: Schema, labels_yes: Sequence[str], labels_no: Sequence[str]) -> dict[str, Any]:
    """By `schema.key_of(head)`: a label or a list of them. None until one is yes or all are known."""
    values: dict[str, Any] = {}
    for name, head in schema.heads.items():
        yes = [label for label in head.assignable if f"{name}/{label}" in labels_yes]
        if head.kind == "single":
            values[schema.key_of(name)] = yes[0] if len(yes) == 1 else None
        else:
            closed = set(schema.label_keys(name)) <= set(labels_no)
            values[schema.key_of(name)] = yes if yes or closed else None
    return values
