"""Parquet, Arrow, Inspect's archives, and rows that are already in memory."""

import io
import json
import struct
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from ledger.importing.containers.json_text import read_json_lines
from ledger.importing.records import MAX_RECORD_CHARS, TOO_LONG, Record, Rejected, Source

_BATCH = 1024
_ZIP_ZSTANDARD = 93


def read_parquet(source: Source, path: Path) -> Iterator[Record | Rejected]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
        yield from _read_batches(source, file.iter_batches(_BATCH, use_threads=False), file.schema_arrow)


def read_arrow(source: Source, path: Path, *, stream: bool) -> Iterator[Record | Rejected]:
    import pyarrow as pa

    with pa.OSFile(str(path)) as file:
        reader = pa.ipc.open_stream(file) if stream else pa.ipc.open_file(file)
        batches = reader if stream else map(reader.get_batch, range(reader.num_record_batches))
        yield from _read_batches(source, batches, reader.schema)


def _read_batches(source: Source, batches: Iterable[Any], schema: Any) -> Iterator[Record | Rejected]:
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    rows = (
        row
        for batch in batches
        for start in range(0, len(batch), _BATCH)
        for row in batch.slice(start, _BATCH).to_pylist()
    )
    return _numbered(source, rows, described.get("info", {}).get("features") or {})


def read_memory(source: Source) -> Iterator[Record | Rejected]:
    """A DataFrame, a `datasets` split, or any iterable of dicts."""
    rows = source.rows
    if hasattr(rows, "itertuples"):
        names = list(map(str, rows.columns))
        cells = rows.astype(object).where(rows.notna(), None).itertuples(index=False, name=None)
        listed = ([cell.tolist() if hasattr(cell, "tolist") else cell for cell in row] for row in cells)
        return _numbered(source, (dict(zip(names, row, strict=True)) for row in listed), {})
    features = getattr(rows, "features", None)
    return _numbered(source, rows, features.to_dict() if features else {})


def _numbered(source: Source, rows: Iterable[Any], features: dict[str, Any]) -> Iterator[Record | Rejected]:
    classes = {column: names for column, feature in features.items() if (names := _class_names(feature))}
    for line, row in enumerate(rows, 1):
        if not isinstance(row, Mapping):
            yield source.reject(line, "not a mapping of columns to values", repr(row))
            continue
        data = dict(row)
        for column, names in classes.items():
            data[column] = _named(data.get(column), names)
        yield Record(line, data)


def _class_names(feature: Any) -> list[str] | None:
    """The names behind the numbers of a `ClassLabel` column, or of a list of them."""
    if isinstance(feature, list) and feature:
        return _class_names(feature[0])
    if not isinstance(feature, dict):
        return None
    return feature["names"] if feature.get("_type") == "ClassLabel" else _class_names(feature.get("feature"))


def _named(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_named(item, names) for item in value]
    if isinstance(value, int):
        return names[value] if 0 <= value < len(names) else None
    return value


def read_inspect_archive(source: Source, path: Path) -> Iterator[Record | Rejected]:
    with zipfile.ZipFile(path) as archive, path.open("rb") as raw:
        # A retried sample is written again under the same name; the last one counts.
        members = {m.filename: m for m in archive.infolist() if m.filename.startswith("samples/")}
        for line, member in enumerate((m for m in members.values() if not m.is_dir()), 1):
            if member.file_size > MAX_RECORD_CHARS:
                yield source.reject(line, TOO_LONG, member.filename)
                continue
            zstandard = member.compress_type == _ZIP_ZSTANDARD
            data = _zstandard_member(raw, member) if zstandard else archive.read(member)
            one_line = data.decode(errors="surrogateescape").replace("\n", " ")
            for item in read_json_lines(source, io.StringIO(one_line)):
                yield (
                    Record(line, item.data)
                    if isinstance(item, Record)
                    else source.reject(line, item.cause, item.text)
                )


def _zstandard_member(raw: IO[bytes], member: zipfile.ZipInfo) -> bytes:
    """`zipfile` reads this method only from Python 3.14."""
    import zstandard

    raw.seek(member.header_offset + 26)
    raw.seek(sum(struct.unpack("<HH", raw.read(4))), io.SEEK_CUR)  # Past the name and the extra field.
    packed = raw.read(member.compress_size)
    return zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True).read(member.file_size)
