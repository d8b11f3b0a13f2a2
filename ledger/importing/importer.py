"""Importing into a workspace, and previewing what an import would do."""

import itertools
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO, Any, Unpack

from ledger.importing.options import ReadOptions, label_field
from ledger.importing.reader import Reader
from ledger.importing.reading import readers
from ledger.importing.records import Rejected, Source
from ledger.importing.shipped import ShippedLabels
from ledger.importing.sources import Inputs, open_sources
from ledger.progress import Progress, silent
from ledger.rows import Sighting
from ledger.schema import Schema
from ledger.workspace import Workspace

_SHOWN_REJECTS = 20


@dataclass(frozen=True)
class FileReport:
    """How one file was read."""

    source: str
    container: str
    format: str
    encoding: str | None
    preset: str | None
    columns: list[str]
    mapping: dict[str, str]  # Field or head: the column or path that it was read from.
    rows: int
    rejected: int


@dataclass(frozen=True)
class ImportReport:
    added: int
    known: int  # Already in the ledger, or earlier in the same import.
    rejected: int
    pool: str
    tranche: int | None  # None if nothing was new.
    promoted: int
    conflicts: int  # Rows whose labels are now at odds.
    shipped_labels: int  # Rows that got model-made labels shipped for a public set.
    flags: dict[str, int]
    files: list[FileReport]
    notes: list[str]
    first_rejected: list[Rejected]
    rejected_file: Path | None  # Every rejected record, as JSON Lines.


@dataclass(frozen=True)
class ImportPreview:
    rows: int  # Among the records that were read.
    rejected: int
    complete: bool  # False if `limit` stopped the reading.
    pool: str
    labels: dict[str, int]  # Rows by `head/label` that the source says yes to.
    splits: dict[str, int]
    flags: dict[str, int]
    files: list[FileReport]
    notes: list[str]
    first_rows: list[dict[str, Any]]
    first_rejected: list[Rejected]


def import_files(
    workspace: Workspace,
    inputs: Inputs,
    *,
    pool: str | None = None,
    promote: bool = False,
    reason: str = "",
    shipped_labels: bool = True,
    progress: Progress = silent,
    **options: Unpack[ReadOptions],
) -> ImportReport:
    """Import files, folders, data sets or tables into a pool, in one transaction.

    The format, a public set's preset and the usual columns are detected; `ReadOptions` lists the
    keywords that say otherwise (`mapping`, `label_map`, `preset`, `join`, `split` and more). A bad record
    is rejected and written to a file; a file that cannot be read raises, and then nothing is imported.
    """
    from ledger.curation.intake import add_sightings

    shipped = ShippedLabels(workspace.schema)
    with open_sources(inputs) as sources:
        pool = _pool_name(sources) if pool is None else pool
        name = re.sub(r"[^\w-]+", "_", pool)[:60]
        tally = _Tally(workspace.root / "rejected" / f"{name}-{datetime.now():%Y%m%d-%H%M%S-%f}.jsonl")
        sightings = tally.sightings(readers(workspace.schema, sources, options), progress)
        try:
            taken = add_sightings(
                workspace,
                shipped.added_to(sightings) if shipped_labels else sightings,
                pool=pool,
                promote=promote,
                reason=reason,
                progress=progress,
            )
        except BaseException:
            tally.close(keep=False)
            raise
        tally.close(keep=True)
    return ImportReport(
        added=taken.added,
        known=tally.rows - taken.added,
        rejected=tally.rejected,
        pool=pool,
        tranche=taken.tranche,
        promoted=taken.promoted,
        conflicts=taken.conflicts,
        shipped_labels=shipped.applied,
        flags=dict(tally.flags),
        files=tally.files,
        notes=_notes(sources),
        first_rejected=tally.first_rejected,
        rejected_file=tally.path if tally.rejected else None,
    )


def preview_import(
    workspace: Workspace | Schema,
    inputs: Inputs,
    *,
    show: int = 5,
    limit: int | None = 10_000,
    **options: Unpack[ReadOptions],
) -> ImportPreview:
    """What `import_files` would read from the first `limit` rows of each file. Nothing is written."""
    schema = workspace if isinstance(workspace, Schema) else workspace.schema
    tally, labels, splits = _Tally(None), Counter[str](), Counter[str]()
    first_rows: list[dict[str, Any]] = []
    with open_sources(inputs) as sources:
        for sighting in tally.sightings(readers(schema, sources, options), silent, limit):
            yes = [key for key, value in sighting.labels.items() if value]
            labels.update(yes)
            splits.update([sighting.split] if sighting.split else [])
            if len(first_rows) < show:
                row = {name: getattr(sighting.row, name) for name in _SHOWN_FIELDS}
                place = {"source": sighting.source, "line": sighting.line}
                first_rows.append(place | row | {"labels": yes, "split": sighting.split})
    return ImportPreview(
        rows=tally.rows,
        rejected=tally.rejected,
        complete=tally.complete,
        pool=_pool_name(sources),
        labels=dict(sorted(labels.items())),
        splits=dict(splits),
        flags=dict(tally.flags),
        files=tally.files,
        notes=_notes(sources),
        first_rows=first_rows,
        first_rejected=tally.first_rejected,
    )


_SHOWN_FIELDS = ("id", "context", "prompt", "response", "thought", "thought_state", "flags")


@dataclass
class _Tally:
    """Counts what passes, and sets rejected records aside."""

    path: Path | None
    rows: int = 0
    rejected: int = 0
    complete: bool = True
    flags: Counter[str] = field(default_factory=Counter)
    files: list[FileReport] = field(default_factory=list)
    first_rejected: list[Rejected] = field(default_factory=list)
    _file: IO[str] | None = None

    def sightings(
        self, each: Iterator[Reader], progress: Progress, limit: int | None = None
    ) -> Iterator[Sighting]:
        for reader in each:
            rows, rejected = self.rows, self.rejected
            items = iter(reader)
            for item in itertools.islice(items, limit):
                if isinstance(item, Rejected):
                    self._reject(item)
                    continue
                self.rows += 1
                if item.row.flags:
                    self.flags.update(item.row.flags)
                if self.rows % 1000 == 0:
                    progress("Reading rows", self.rows, 0)
                yield item
            self.complete &= next(items, None) is None
            self.files.append(_file_report(reader, self.rows - rows, self.rejected - rejected))
        if self._file:
            self._file.flush()  # A full disk must show before the import commits.

    def _reject(self, item: Rejected) -> None:
        self.rejected += 1
        if len(self.first_rejected) < _SHOWN_REJECTS:
            self.first_rejected.append(item)
        if self.path:
            if self._file is None:
                self.path.parent.mkdir(exist_ok=True)
                self._file = self.path.open("w", encoding="utf-8", errors="replace")
            self._file.write(json.dumps(asdict(item), ensure_ascii=False) + "\n")

    def close(self, *, keep: bool) -> None:
        if self._file and self.path:
            with suppress(OSError):
                self._file.close()
            if not keep:
                self.path.unlink(missing_ok=True)


def _file_report(reader: Reader, rows: int, rejected: int) -> FileReport:
    source, plan = reader.source, reader.plan
    return FileReport(
        source=source.name,
        container=source.container,
        format=plan.format.name,
        encoding=source.encoding if source.container in ("csv", "tsv", "json", "jsonl") else None,
        preset=plan.preset_name,
        columns=list(map(str, plan.columns)),
        mapping={name.removeprefix(label_field("")): path for name, path in reader.paths().items()},
        rows=rows,
        rejected=rejected,
    )


def _notes(sources: list[Source]) -> list[str]:
    return [
        f"{source.name}{f', {rows:,} row' + 's' * (rows > 1) if rows else ''}: {note}."
        for source in sources
        for note, rows in source.notes.items()
    ]


def _pool_name(sources: list[Source]) -> str:
    """A lone file's name, or the folder or data set that holds them all."""
    first = sources[0]
    if first.path is None or first.name == "stdin":
        return (first.name.rpartition("/")[0] or first.name).removeprefix("hf:")
    if len(sources) == 1 and first.named:
        return re.sub(r"(\.[A-Za-z]\w*)?(\.(gz|bz2|xz|zstd?))?$", "", first.name, count=1) or first.name
    return Path(os.path.commonpath([s.path.resolve().parent for s in sources if s.path])).name or "imported"
