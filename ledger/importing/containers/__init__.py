"""Files as streams of records. The content decides the container; the name only breaks ties."""

import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path

from ledger.errors import SeamsError
from ledger.importing.containers import binary, json_text, tables, text
from ledger.importing.records import Record, Rejected, Source

_JSON_OPENING = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[\]{"])')
_BINARY = (b"PAR1", b"ARRO", b"\xff\xff\xff\xff", b"PK\x03\x04")
_DAMAGE = (EOFError, OSError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, SyntaxError)


def read_records(source: Source) -> Generator[Record | Rejected, None, None]:
    """The records of a source in order. Damage to the file as a whole raises `SeamsError`."""
    try:
        if source.path is None:
            source.container = "data set"
            yield from binary.read_memory(source)
        else:
            yield from _read_file(source, source.path)
    except Exception as error:
        library = type(error).__module__.partition(".")[0]
        if not isinstance(error, _DAMAGE) and library not in ("pyarrow", "zstd", "zstandard", "openpyxl"):
            raise
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise SeamsError(f"Cannot read {source.name}: {cause.rstrip('.')}.") from error


def _read_file(source: Source, path: Path) -> Iterator[Record | Rejected]:
    with text.open_bytes(path) as file, path.open("rb") as raw:
        magic = file.read(4)
        if magic in _BINARY and raw.read(4) != magic:  # These formats need to seek, so unpack them first.
            with tempfile.TemporaryDirectory() as folder:
                with (Path(folder) / path.stem).open("wb") as unpacked:
                    unpacked.write(magic)
                    shutil.copyfileobj(file, unpacked)
                yield from _read_file(source, Path(folder) / path.stem)
            return
    if magic == b"PAR1":
        source.container = "parquet"
        yield from binary.read_parquet(source, path)
    elif magic == b"PK\x03\x04":
        yield from _read_zip(source, path)
    elif magic in _BINARY and (magic != b"ARRO" or text.suffix(path) not in (".csv", ".tsv")):
        source.container = "arrow"
        yield from binary.read_arrow(source, path, stream=magic != b"ARRO")
    elif magic == b"\xd0\xcf\x11\xe0":
        raise SeamsError(f"{source.name} is an old or encrypted Excel file. Save it as .xlsx or CSV.")
    else:
        yield from _read_text(source, path)


def _read_zip(source: Source, path: Path) -> Iterator[Record | Rejected]:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if "xl/workbook.xml" in names and "[Content_Types].xml" in names:
        source.container = "xlsx"
        return tables.read_workbook(source, path)
    if any(name == "header.json" or name.startswith("samples/") for name in names):
        source.container, source.encoding = "eval", "utf-8"
        return binary.read_inspect_archive(source, path)
    raise SeamsError(f"{source.name} is a ZIP file, but no .xlsx workbook or Inspect log. Unpack it first.")


def _read_text(source: Source, path: Path) -> Iterator[Record | Rejected]:
    source.encoding = encoding = text.detect_encoding(source, path)
    ending = text.suffix(path)
    with text.open_text(path, encoding, "") as file:
        head = file.read(2**20).lstrip("\ufeff")
    if not head.strip():
        return
    if _JSON_OPENING.match(head) or (
        ending in (".json", ".jsonl", ".ndjson") and re.search(r"^\s*[\[{]", head[:10_000], re.MULTILINE)
    ):
        newline = "\n" if "\n" in head or "\r" not in head else "\r"
        by_line = json_text.is_json_lines(head.replace(newline, "\n"), ending)
        source.container = "jsonl" if by_line else "json"
        with text.open_text(path, encoding, newline) as file:
            yield from (json_text.read_json_lines if by_line else json_text.read_json_document)(source, file)
    else:
        with text.open_text(path, encoding, "") as file:
            yield from tables.read_delimited(source, file, ending)
