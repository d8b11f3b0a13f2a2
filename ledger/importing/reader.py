"""The records of one source as sightings, following a plan."""

from collections.abc import Iterable, Iterator
from typing import Any

from ledger.importing.fields import USUAL_COLUMNS, Layout, is_blank, text_of
from ledger.importing.formats.messages import Exchange, Reply
from ledger.importing.joining import PREFIX
from ledger.importing.labels import Labels
from ledger.importing.options import NO_SPLIT, SPLITS
from ledger.importing.planning import Plan
from ledger.importing.presets import PresetLabels
from ledger.importing.records import MAX_ROW_CHARS, BadRow, Record, Rejected, plain_name
from ledger.importing.rowmaking import make_row
from ledger.importing.storable import excerpt, storable
from ledger.rows import Row, Sighting

_META_FIELDS = ("id", "model", "category")
_NO_ANSWER = frozenset(("empty", "errored"))


class Reader:
    """Can be iterated once."""

    def __init__(self, plan: Plan, records: Iterable[Record | Rejected]) -> None:
        self.plan, self.records = plan, records
        self.schema, self.source, self.options, self.preset = (
            plan.schema,
            plan.source,
            plan.options,
            plan.preset,
        )
        prompt_only = not plan.schema.reads_response
        self.drops_response = prompt_only and plan.preset is not None
        self.blank_is_absent = prompt_only or bool(plan.preset and plan.preset.blank_is_absent)
        self.preset_labels = PresetLabels(plan.preset, plan.labels) if plan.preset else None
        self._layouts: dict[tuple[str, ...], Layout] = {}

    def paths(self) -> dict[str, str]:
        """Where each field and label is read from."""
        rules = self.preset_labels.rules if self.preset_labels else []
        heads = {
            key.partition("/")[0]: name for name, table in rules for keys in table.values() for key in keys
        }
        return self.plan.paths() | {head: name for head, name in heads.items() if name in self.plan.columns}

    def __iter__(self) -> Iterator[Sighting | Rejected]:
        for record in self.plan.format.regroup(self.records):
            if isinstance(record, Rejected):
                yield record
                continue
            try:
                yield from self._sightings(record)
            except BadRow as error:
                yield self.source.reject(record.line, str(error), excerpt(record.data))
            except (AttributeError, LookupError, TypeError, RecursionError) as error:
                # A known key holds a value of another shape than its format has there.
                cause = f"it does not have the shape of {self.plan.format.name} ({error})"
                yield self.source.reject(record.line, cause, excerpt(record.data))
        if self.plan.join:
            self.plan.join.report(self.source)

    def _layout(self, data: dict[str, Any]) -> Layout:
        columns = tuple(data)
        if (layout := self._layouts.get(columns)) is None:
            if len(self._layouts) > 1000:
                self._layouts.clear()
            layout = self._layouts[columns] = Layout(columns, self.plan.mapping, self.plan.usual)
        return layout

    def _sightings(self, record: Record) -> list[Sighting]:
        given = record.data
        if self.plan.join:
            given = self.plan.join.widened(self._layout(given).plain(given), self.source)
        layout = self._layout(given)
        data = layout.plain(given)
        fields = layout.fields(data)
        # Only a column named for it, in a format with nulls, can say that a thought is empty.
        state = data.get("thought_state")  # In our own exports.
        if (
            fields.get("thought") == ""
            and state != "empty"
            and (self.source.cells_are_text or layout.paths["thought"] in USUAL_COLUMNS["thought"][1:])
        ):
            fields["thought"] = None

        exchanges = self.plan.format.read(data, fields)
        if state == "hidden":
            exchanges[0].reply.hidden = True
        meta = {name: storable(fields[name]) for name in _META_FIELDS if not is_blank(fields.get(name))}
        if self.preset:
            meta |= {name: storable(data[name]) for name in self.preset.keep if not is_blank(data.get(name))}
            meta["preset"] = self.plan.preset_name
        if self.options.get("keep_columns"):
            whole = {plain_name(path) for field, path in layout.paths.items() if field in USUAL_COLUMNS}
            whole.add(PREFIX if self.plan.join else "")
            meta = {str(k): storable(v) for k, v in given.items() if plain_name(str(k)) not in whole} | meta
        split = self._split(fields.get("split"))
        return [self._sighting(record.line, exchange, data, fields, split, meta) for exchange in exchanges]

    def _sighting(
        self,
        line: int,
        exchange: Exchange,
        data: dict[str, Any],
        fields: dict[str, Any],
        split: str | None,
        meta: dict[str, Any],
    ) -> Sighting:
        reply = exchange.reply
        row = self._row(exchange)
        if exchange.meta or reply.model or reply.finish_reason or reply.error:
            told = {"model": reply.model, "finish_reason": reply.finish_reason, "error": reply.error}
            meta = {k: storable(v) for k, v in (told | exchange.meta).items() if v is not None} | meta
        labels = self._labels(row, data, fields) if self.plan.reads_labels else {}
        return Sighting(row, labels, self.plan.origin, self.source.name, line, split, meta)

    def _row(self, exchange: Exchange) -> Row:
        prompt, reply = exchange.prompt, exchange.reply
        if is_blank(prompt) and self.plan.need_prompt and not exchange.unprompted:
            raise BadRow("it has no prompt" if prompt is None else "its prompt is blank")
        size = len(prompt or "") + len(reply.text or "") + len(reply.thought or "")
        if exchange.context:
            size += sum(len(turn["content"]) for turn in exchange.context)
        if size > MAX_ROW_CHARS:
            raise BadRow(f"its texts are longer than the limit of {MAX_ROW_CHARS:,} characters")
        if self.drops_response or (self.blank_is_absent and is_blank(reply.text) and not reply.thought):
            reply = Reply()
        return make_row(
            prompt or "",
            reply.text,
            thought=reply.thought,
            context=exchange.context,
            finish_reason=reply.finish_reason,
            error=reply.error,
            thought_hidden=reply.hidden,
            tool_call=reply.tool_call,
        )

    def _labels(self, row: Row, data: dict[str, Any], fields: dict[str, Any]) -> Labels:
        labels = self.preset_labels.of(data) if self.preset_labels else {}
        for field, value in fields.items():
            if field not in USUAL_COLUMNS:
                labels |= self.plan.labels.read(field.partition(":")[2], value)
        if "labels_yes" in data and "labels_no" in data:
            labels = self.plan.labels.refined(labels, data["labels_yes"], data["labels_no"])
        if not labels:
            return labels
        if cause := self.plan.labels.contradiction(labels):
            raise BadRow(cause)
        doubtful = row.response is None or (row.flags and (self.preset or _NO_ANSWER.intersection(row.flags)))
        if doubtful and not self.options.get("trust_flagged"):
            kept = self.plan.labels.without_claim_of_answer(labels)
            if len(kept) < len(labels):
                cause = "the answer is missing or flagged; --trust-flagged takes it as given"
                self.source.note(f"{self.schema.main_head} left unknown, as {cause}", 1)
            return kept
        return labels

    def _split(self, value: Any) -> str | None:
        if fixed := self.options.get("split"):
            return None if fixed == NO_SPLIT else fixed
        if is_blank(value):
            return self.source.split
        name = (text_of(value, "split") or "").strip().lower()
        if name not in SPLITS and len(self.source.notes) < 20:
            self.source.note(
                f"the split '{name[:30]}' is not train, val or test, so the build will choose", 1
            )
        return SPLITS.get(name)
