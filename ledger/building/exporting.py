"""A build as a data set for other tools: a `datasets.DatasetDict`, JSONL or CSV, with a data card."""

import csv
import json
import re
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ledger.building.card import data_card
from ledger.building.catalog import get_build
from ledger.building.folder import SCHEMA, SPLITS
from ledger.curation.labels import head_values
from ledger.errors import SeamsError, unknown
from ledger.progress import Progress, silent
from ledger.schema import Schema, load_schema
from ledger.workspace import Workspace

FORMATS = ("datasets", "jsonl", "csv")

_TEXTS = ("id", "group_id", "context", "prompt", "response", "thought", "thought_state")
_LISTS = ("pools", "labels_yes", "labels_no")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")


@dataclass(frozen=True)
class DatasetExport:
    """What was written."""

    folder: Path
    build: str
    format: str
    rows: dict[str, int]  # By split. An empty split is not written.


def export_dataset(
    workspace: Workspace,
    folder: str | Path,
    *,
    format: str = "datasets",
    build: str | None = None,
    progress: Progress = silent,
) -> DatasetExport:
    """Write a build, the newest by default, to a new or empty folder, with its schema and a data card.

    `format` is `datasets` (for `load_from_disk` and `load_dataset`), `jsonl` or `csv`.
    """
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    folder = Path(folder).expanduser().resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SeamsError(f"{folder} is in the way. Export to a new or empty folder.")
    made = get_build(workspace, build)
    rows = {split: count for split in SPLITS if (count := getattr(made, split))}
    if not rows:
        raise SeamsError(f"Build {made.id} has no rows to export. Promote some, then run `seams build`.")
    schema = load_schema(made.folder / SCHEMA)
    draft = folder.with_name(f".{folder.name}.{uuid.uuid4().hex}")
    draft.mkdir(parents=True)
    try:
        sources = {split: made.folder / f"{split}.parquet" for split in rows}
        if format == "datasets":
            _write_datasets(sources, schema, draft, progress)
        else:
            for done, (split, source) in enumerate(sources.items()):
                progress("Exporting", done, len(sources))
                write = _write_jsonl if format == "jsonl" else _write_csv
                write(source, schema, draft / f"{split}.{format}")
        shutil.copyfile(made.folder / SCHEMA, draft / SCHEMA)
        card = data_card(workspace, made, schema, format, _head_columns(schema), _plain_features(schema))
        (draft / "README.md").write_text(card, encoding="utf-8")
        if folder.exists():  # Kept, since it may be someone's working directory.
            for path in list(draft.iterdir()):
                path.rename(folder / path.name)
        else:
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return DatasetExport(folder, made.id, format, rows)


def spreadsheet_safe(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def _head_columns(schema: Schema) -> dict[str, str]:
    """Each head's column, named as in `seams rows` unless a fixed column has that name."""
    taken = (*_TEXTS, *_LISTS, "anchor")
    keys = {head: schema.key_of(head) for head in schema.heads}
    return {head: f"{key}_label" if key in taken else key for head, key in keys.items()}


def _columns(schema: Schema) -> list[str]:
    return [*_TEXTS, *_head_columns(schema).values(), "anchor", *_LISTS]


def _plain_features(schema: Schema) -> list[dict[str, str]]:
    """The columns and their types with labels as text, in the notation of a data card."""
    heads = _head_columns(schema)
    lists = {*_LISTS, *(column for head, column in heads.items() if schema.heads[head].kind == "multi")}
    return [
        {"name": name, "list" if name in lists else "dtype": "bool" if name == "anchor" else "string"}
        for name in _columns(schema)
    ]


def _batches(source: Path, schema: Schema) -> Iterator[list[dict[str, Any]]]:
    columns = _head_columns(schema)

    @cache
    def heads(yes: tuple[str, ...], no: tuple[str, ...]) -> dict[str, Any]:
        values = head_values(schema, yes, no)
        return {column: values[schema.key_of(head)] for head, column in columns.items()}

    with pq.ParquetFile(source) as file:
        for batch in file.iter_batches(2048):
            yield [
                {name: row[name] for name in _TEXTS}
                | heads(tuple(row["labels_yes"]), tuple(row["labels_no"]))
                | {name: row[name] for name in ("anchor", *_LISTS)}
                for row in batch.to_pylist()
            ]


def _write_jsonl(source: Path, schema: Schema, path: Path) -> None:
    # Left raw, these three would end a line for any reader that uses `str.splitlines`.
    breaks = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
    with path.open("w", encoding="utf-8", newline="") as file:
        for batch in _batches(source, schema):
            file.writelines(json.dumps(row, ensure_ascii=False).translate(breaks) + "\n" for row in batch)


def _write_csv(source: Path, schema: Schema, path: Path) -> None:
    def cell(value: Any) -> Any:
        if isinstance(value, list):
            value = json.dumps(value, ensure_ascii=False)
        return spreadsheet_safe(value) if isinstance(value, str) else value

    # The byte order mark tells Excel that this is UTF-8. Quoting every cell keeps a semicolon in a text
    # from starting a new one where that is the separator.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(_columns(schema))
        for batch in _batches(source, schema):
            writer.writerows(map(cell, row.values()) for row in batch)


def _write_datasets(sources: dict[str, Path], schema: Schema, folder: Path, progress: Progress) -> None:
    import datasets

    text = datasets.Value("string")
    classes = {}
    for head, column in _head_columns(schema).items():
        label = datasets.ClassLabel(names=schema.heads[head].assignable)
        classes[column] = label if schema.heads[head].kind == "single" else datasets.List(label)
    lists = dict.fromkeys(_LISTS, datasets.List(text))
    features = datasets.Features(
        dict.fromkeys(_TEXTS, text) | classes | {"anchor": datasets.Value("bool")} | lists
    )
    numbering = datasets.Features(classes)
    # Each split goes through a file that `datasets` maps, so that memory does not grow with the build.
    spools = {split: folder / f"{split}.spool" for split in sources}
    for done, (split, source) in enumerate(sources.items()):
        progress("Exporting", done, len(sources))
        with pa.ipc.new_stream(spools[split], features.arrow_schema) as stream:
            for batch in _batches(source, schema):
                rows = [
                    row | numbering.encode_example({name: row[name] for name in classes}) for row in batch
                ]
                stream.write_table(pa.Table.from_pylist(rows, features.arrow_schema))
    quiet = datasets.are_progress_bars_disabled()
    datasets.disable_progress_bars()
    try:
        splits = {split: datasets.Dataset.from_file(str(path)) for split, path in spools.items()}
        datasets.DatasetDict(splits).save_to_disk(str(folder))
    finally:
        if not quiet:
            datasets.enable_progress_bars()
    del splits  # Windows cannot delete a file that is still mapped.
    for path in spools.values():
        path.unlink()
