"""Public data sets that are recognised by their columns. Each is a YAML file in `preset_files/`."""

import fnmatch
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ledger.errors import unknown
from ledger.files import Settings, read_yaml, validated
from ledger.importing.fields import dig
from ledger.importing.labels import LabelReader, Labels, plain_value
from ledger.importing.records import BadRow
from ledger.rows import Origin
from ledger.schema import split_key

_FOLDER = Path(__file__).with_name("preset_files")
NO_PRESET = "none"


class Signature(Settings):
    """How to know the set: all of these columns, and in some of them only such values."""

    columns: tuple[str, ...]
    values: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # In these, * stands for any text.
    nested: tuple[str, ...] = ()  # Paths that must lead to a value.

    def fits(self, sample: Sequence[Mapping[str, Any]]) -> bool:
        return (
            set(self.columns) <= {name for data in sample for name in data}
            and all(
                _matches(data.get(name), patterns)
                for name, patterns in self.values.items()
                for data in sample
            )
            and all(any(dig(data, *path.split(".")) is not None for data in sample) for path in self.nested)
        )


class LabelRule(Settings):
    """Labels by the value of one column; the first pattern that matches counts."""

    column: str
    values: dict[str, tuple[str, ...]]  # `head/label` for yes, `!head/label` for no.


class Download(Settings):
    repository: str  # On GitHub.
    commit: str
    files: dict[str, str]  # Path: SHA-256.


class Preset(Settings):
    title: str
    credit: str
    licence: str
    url: str = ""
    labelled_by: Literal["people", "model"] = "people"
    people_if: str | None = None  # A pattern of columns that mark the part which people labelled.
    detect: tuple[Signature, ...] = ()
    fields: dict[str, str] = Field(default_factory=dict)  # A mapping; it applies where the column is there.
    keep: tuple[str, ...] = ()  # Columns kept with each sighting.
    blank_is_absent: bool = False  # A blank response was never generated.
    always: tuple[str, ...] = ()
    labels: tuple[LabelRule, ...] = ()
    download: Download | None = None

    def origin(self, columns: Sequence[str]) -> Origin:
        by_people = self.people_if and fnmatch.filter(map(str, columns), self.people_if)
        return "dataset" if by_people or self.labelled_by == "people" else "model"


@cache
def all_presets() -> dict[str, Preset]:
    return {path.stem: validated(Preset, read_yaml(path), path) for path in sorted(_FOLDER.glob("*.yaml"))}


def preset_named(name: str) -> Preset:
    if name not in all_presets():
        raise unknown("preset", name, all_presets())
    return all_presets()[name]


def detect_preset(sample: Sequence[Mapping[str, Any]]) -> str | None:
    fitting = (name for name, preset in all_presets().items() if any(s.fits(sample) for s in preset.detect))
    return next(fitting, None)


def _matches(value: Any, patterns: Sequence[str]) -> bool:
    if isinstance(value, dict | list):
        return False
    return any(fnmatch.fnmatchcase(plain_value(value), pattern.casefold()) for pattern in patterns)


class PresetLabels:
    """A preset's labels, less those that the schema lacks."""

    def __init__(self, preset: Preset, reader: LabelReader) -> None:
        self.reader = reader
        self.always = self._stated(preset.always)
        self.rules = [
            (rule.column, table)
            for rule in preset.labels
            if any((table := {value: self._stated(keys) for value, keys in rule.values.items()}).values())
        ]

    def _stated(self, keys: Sequence[str]) -> Labels:
        known = self.reader.keys
        ours = [key for key in keys if key.lstrip("!") in known.get(split_key(key.lstrip("!"))[0], ())]
        return self.reader.stated(",".join(ours))

    def of(self, data: Mapping[str, Any]) -> Labels:
        labels = dict(self.always)
        for column, table in self.rules:
            if value := plain_value(data.get(column)):
                stated = self.reader.mapped.get(value)
                if stated is None:
                    stated = next((table[pattern] for pattern in table if _matches(value, [pattern])), None)
                if stated is None:
                    raise BadRow(f"unknown {column} '{value[:60]}'. Translate it with --label VALUE=LABEL")
                labels |= stated
        return labels
