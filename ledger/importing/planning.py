"""Settling a source's format, preset and mapping from its first records."""

import itertools
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

from ledger.errors import SeamsError
from ledger.importing import formats
from ledger.importing.containers import read_records
from ledger.importing.fields import USUAL_COLUMNS, Layout, getter, roots
from ledger.importing.joining import PREFIX, Join
from ledger.importing.labels import LabelReader
from ledger.importing.options import ReadOptions, label_columns, label_field
from ledger.importing.presets import NO_PRESET, Preset, all_presets, detect_preset, preset_named
from ledger.importing.records import BadRow, Record, Rejected, Source, plain_name
from ledger.rows import Origin
from ledger.schema import Schema

SAMPLE = 200  # Records.


class NoRows(SeamsError):
    """The file holds nothing that looks like a row."""


def header_words(schema: Schema, options: ReadOptions) -> frozenset[str]:
    """The column names by which a table's header is told from a title above it."""
    paths = [*(options.get("mapping") or {}).values(), *(options.get("join_on") or "").split("=")]
    groups = [*USUAL_COLUMNS.values(), *label_columns(schema).values(), *map(roots, paths)]
    groups += [signature.columns for preset in all_presets().values() for signature in preset.detect]
    return frozenset(word for group in groups for word in group if word) | {"chosen", "rejected"}


def plain_sample(records: Iterable[Record | Rejected]) -> list[dict[str, Any]]:
    return [Layout(tuple(r.data), {}, {}).plain(r.data) for r in records if isinstance(r, Record)]


def first_records(source: Source) -> list[dict[str, Any]]:
    with closing(read_records(source)) as records:
        return plain_sample(itertools.islice(records, SAMPLE))


class Plan:
    """How to read one source. The format is known at once; `settle` decides the rest."""

    def __init__(
        self,
        schema: Schema,
        source: Source,
        options: ReadOptions,
        sample: list[dict[str, Any]],
        *,
        labels: bool,
        need_prompt: bool,
    ) -> None:
        self.schema, self.source, self.options, self.sample = schema, source, options, sample
        self.reads_labels, self.need_prompt = labels, need_prompt
        self.labels = LabelReader(schema, options.get("label_map"))
        self.mapping = dict(options.get("mapping") or {})
        self.usual = USUAL_COLUMNS | (label_columns(schema) if labels else {})
        self.format = formats.COLUMNS if self.mapping.get("response") else formats.detect_format(sample)
        self.join: Join | None = None
        self.columns: list[str] = []
        self.preset_name: str | None = None
        self.preset: Preset | None = None
        self.origin: Origin = options.get("origin") or "dataset"

    def settle(self, join: Join | None, *, more: bool) -> None:
        """`more` says that the sample is not the whole source."""
        if join:
            if self.sample and not any(map(join.has, self.sample)) and not more:
                raise SeamsError(
                    f"No {join.here} in {self.source.name} names one record in {join.other.name}."
                )
            self.join, stand_in = join, next(iter(join.records.values()))
            self.sample = [
                join.widened(d) if join.has(d) else stand_in | d | {PREFIX: stand_in} for d in self.sample
            ]
        self.columns = list(dict.fromkeys(name for data in self.sample for name in data))
        if not self.sample:
            return
        for field, path in self.mapping.items():
            if path and not self._reaches(path, more):
                name = field.removeprefix(label_field(""))
                error = SeamsError if self.source.named else NoRows
                raise error(f"{self.source.name} has no '{path}' to read as {name}. {self._has()}")
        self._settle_preset()
        if self.reads_labels and not self.preset:
            self._settle_label_column()
        if self.format.name == formats.COLUMNS.name:
            self._check_texts()

    def paths(self) -> dict[str, str]:
        return Layout(tuple(self.columns), self.mapping, self.usual).paths

    def _has(self) -> str:
        return f"Its columns are: {', '.join(str(name)[:40] for name in self.columns[:30])}."

    def _reaches(self, path: str, more: bool) -> bool:
        if path in self.columns or plain_name(path) in self.columns:
            return True
        if "+" in path:
            return all(self._reaches(part.strip(), more) for part in path.split("+"))
        if any(_gives(path, data) for data in self.sample):
            return True
        # A JSON key, or a value inside a column, may first appear further down.
        if not more or not (self.source.container.startswith("json") or getter(path, self.columns)):
            return False
        with closing(read_records(replace(self.source, notes=self.source.notes.copy()))) as records:
            return any(_gives(path, data) for record in records for data in plain_sample([record]))

    def _settle_preset(self) -> None:
        name = self.options.get("preset") or detect_preset(self.sample)
        if name is None or name == NO_PRESET:
            return
        self.preset_name, self.preset = name, preset_named(name)
        self.origin = self.options.get("origin") or self.preset.origin(self.columns)
        lacking = [
            [c for c in signature.columns if c not in self.columns] for signature in self.preset.detect
        ]
        # A copy that has lost other columns will do, as long as it has the labels.
        if (
            lacking
            and all(lacking)
            and self.preset.labels
            and self.preset.labels[0].column not in self.columns
        ):
            fewest = min(lacking, key=len)
            raise SeamsError(f"{self.source.name} is not {self.preset.title}: it lacks {', '.join(fewest)}.")
        own = {field: path for field, path in self.preset.fields.items() if getter(path, self.columns)}
        self.mapping = own | self.mapping

    def _settle_label_column(self) -> None:
        """A column named `label` is the main head's if its values are that head's labels."""
        head = self.schema.main_head
        if label_field(head) in self.paths() or label_field(head) in self.mapping:
            return
        unread = {}
        for data in self.sample:
            try:
                if self.labels.read(head, data.get("label")):
                    self.mapping[label_field(head)] = "label"
                    return
            except BadRow:
                unread[str(data["label"])[:30]] = True
        if self.labels.mapped and self.paths().keys() <= USUAL_COLUMNS.keys():
            fix = f"name the column that --label translates, with --map {head}=COLUMN"
            raise SeamsError(f"{self.source.name}: {fix}. {self._has()}")
        if unread and "label" not in map(plain_name, self.mapping.values()):
            values = ", ".join(list(unread)[:5])
            self.source.note(f"the column 'label' ({values}) was not read; --label VALUE=LABEL translates it")

    def _check_texts(self) -> None:
        paths = self.paths()
        if "prompt" not in paths and (self.need_prompt or "response" not in paths):
            raise NoRows(
                f"{self.source.name} has no prompt column. {self._has()} Name one with --map prompt=COLUMN."
            )
        if self.preset or not self.schema.reads_response or "response" in self.mapping:
            return
        used = {root for path in paths.values() for root in roots(path)} | {PREFIX}
        unused = [str(name) for name in self.columns if name not in used]
        if "response" not in paths and unused:
            self.source.note(
                f"read as prompts only; --map response=COLUMN can name one of: {', '.join(unused[:10])}"
            )
        elif paths.get("response") != "response" and (rivals := set(unused) & set(USUAL_COLUMNS["response"])):
            self.source.note(
                f"the response is '{paths['response']}', not '{min(rivals)}'; --map response=COLUMN chooses"
            )


def _gives(path: str, data: dict[str, Any]) -> bool:
    get = getter(path, data)
    return get is not None and get(data) is not None
