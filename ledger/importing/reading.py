"""Several sources in a row, each paired with the file that holds its prompts where it needs one."""

import itertools
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Unpack

from ledger.errors import SeamsError
from ledger.importing import formats
from ledger.importing.containers import read_records
from ledger.importing.containers.text import suffix
from ledger.importing.fields import USUAL_COLUMNS
from ledger.importing.joining import Join
from ledger.importing.options import ReadOptions, checked
from ledger.importing.planning import SAMPLE, NoRows, Plan, first_records, header_words, plain_sample
from ledger.importing.reader import Reader
from ledger.importing.records import Rejected, Source
from ledger.importing.sources import Inputs, open_sources
from ledger.rows import Sighting
from ledger.schema import Schema

_JSON = (".jsonl", ".json", ".ndjson")


def read_sightings(
    schema: Schema,
    path: Inputs,
    *,
    labels: bool = True,
    need_prompt: bool = True,
    **options: Unpack[ReadOptions],
) -> Iterator[Sighting | Rejected]:
    """The rows of a file in its order, as a stream and without a workspace.

    A record gives one sighting for each reply that it holds, or one `Rejected`. With `labels=False`
    label columns are not read, so that they reject nothing and `keep_columns` keeps them as they are.
    With `need_prompt=False` a response without a prompt is flagged instead of rejected.
    """
    with open_sources(path) as sources:
        for reader in readers(schema, sources, options, labels=labels, need_prompt=need_prompt):
            yield from reader


def readers(
    schema: Schema,
    sources: list[Source],
    options: ReadOptions,
    *,
    labels: bool = True,
    need_prompt: bool = True,
) -> Iterator[Reader]:
    """A planned reader for each source, but for those that only lend their prompts to another."""
    options = checked(options, schema)
    words = header_words(schema, options)
    for source in sources:
        source.header_words, source.encoding = words, options.get("encoding")
    partners = _Partners(sources, options, words)
    skipped = 0
    for source in partners.answers_first():
        if partners.lent(source):
            continue
        with closing(read_records(source)) as records:
            head = list(itertools.islice(records, SAMPLE))
            plan = Plan(schema, source, options, plain_sample(head), labels=labels, need_prompt=need_prompt)
            try:
                if not head:
                    raise NoRows(f"{source.name} has no rows.")
                plan.settle(partners.join_for(plan), more=len(head) == SAMPLE)
            except NoRows:
                skipped += 1
                if (source.named and head) or skipped == len(sources):
                    raise
                source.note("skipped, as it holds no rows with a prompt")
                continue
            yield Reader(plan, itertools.chain(head, records))


class _Partners:
    """Finds the requests of a batch's results, and the questions of MT-Bench's answers."""

    def __init__(self, sources: list[Source], options: ReadOptions, words: frozenset[str]) -> None:
        self.sources, self.options, self.words = sources, options, words
        self._formats: dict[Path, formats.Format] = {}
        self._lent = {Path(given).resolve()} if (given := options.get("join")) and len(sources) > 1 else set()

    def _source(self, path: Path) -> Source:
        return Source(path.name, path, encoding=self.options.get("encoding"), header_words=self.words)

    def _format(self, path: Path | None) -> formats.Format:
        if path is None or suffix(path) not in _JSON:
            return formats.COLUMNS
        if path not in self._formats:
            try:
                self._formats[path] = formats.detect_format(first_records(self._source(path)))
            except SeamsError:  # If it is one of the sources, it is reported when its turn comes.
                self._formats[path] = formats.COLUMNS
        return self._formats[path]

    def answers_first(self) -> list[Source]:
        """The sources in their order, with files of prompts last, when it is known who needs them."""
        if len(self.sources) == 1:
            return self.sources
        wanted = {self._format(source.path).prompts_in for source in self.sources}
        return sorted(self.sources, key=lambda source: self._format(source.path).name in wanted)

    def lent(self, source: Source) -> bool:
        return source.path is not None and source.path.resolve() in self._lent

    def join_for(self, plan: Plan) -> Join | None:
        if given := self.options.get("join"):
            if not Path(given).is_file():
                raise SeamsError(f"No such file to join: {given}.")
            other = self._source(Path(given))
            join = Join(other, self.options.get("join_on") or _shared_key(plan, other))
        elif plan.format.join_on and not _has_prompts(plan):
            join = self._find(plan, plan.format.join_on)
        else:
            return None
        if join.other.path:
            self._lent.add(join.other.path.resolve())
        return join

    def _find(self, plan: Plan, on: str) -> Join:
        """The fitting file beside it, in the folder above, or among the sources; named ones come first."""
        here = plan.source.path.resolve() if plan.source.path else None
        named = [source.path for source in self.sources if source.path and source.named]
        beside = sorted(here.parent.iterdir()) if here else []
        above = sorted(here.parents[1].glob("question.json*")) if here and len(here.parents) > 1 else []
        near = [path for path in named if path.resolve() in (*beside, *above)]
        for paths in (near, named, above, beside):
            fitting = {
                p.resolve() for p in paths if p.is_file() and self._format(p).name == plan.format.prompts_in
            }
            joins = [Join(self._source(path), on) for path in sorted(fitting)]
            matching = [join for join in joins if any(map(join.has, plan.sample))]
            if len(matching) == 1:
                plan.source.note(f"prompts taken from {matching[0].other.name}, by {on}")
                return matching[0]
            if matching:
                names = " and ".join(join.other.name for join in matching[:2])
                raise SeamsError(
                    f"The prompts of {plan.source.name} could be in {names}. Choose with --join FILE."
                )
        raise SeamsError(
            f"{plan.source.name} holds no prompts. Name the file that has them with --join FILE."
        )


def _has_prompts(plan: Plan) -> bool:
    names = {*USUAL_COLUMNS["prompt"], "turns"}
    return bool(plan.mapping.get("prompt")) or any(not names.isdisjoint(data) for data in plan.sample)


def _shared_key(plan: Plan, other: Source) -> str:
    if plan.format.join_on:
        return plan.format.join_on
    here, there = (
        {name for data in sample for name in data} for sample in (plan.sample, first_records(other))
    )
    shared = sorted(map(str, here & there))
    keys = [name for name in shared if name in ("id", "key", "uuid") or name.endswith("_id")] or shared
    if len(keys) != 1:
        hint = f" They share: {', '.join(shared)}." if shared else ""
        raise SeamsError(
            f"Name the column that joins {plan.source.name} to {other.name} with --on COLUMN.{hint}"
        )
    return keys[0]
