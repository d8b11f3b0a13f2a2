"""Opening a file as bytes or text, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from ledger.errors import SeamsError
from ledger.importing.records import MAX_RECORD_CHARS, TOO_LONG, Source

COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zstd")
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BAD_BYTES = re.compile("[\udc80-\udcff]+")
_ENOUGH_EVIDENCE = 500  # Characters beyond ASCII.


def suffix(path: Path) -> str:
    """The ending that tells the format, behind any that tells the compression."""
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).suffix.lower()


def open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        magic = file.read(10)
    if magic.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], gzip.open(path))
    if magic.startswith(b"BZh") and magic.endswith(b"1AY&SY"):
        return bz2.open(path)
    if magic.startswith(b"\xfd7zXZ"):
        return lzma.open(path)
    if magic.startswith(b"\x28\xb5\x2f\xfd"):
        import zstandard

        reader = zstandard.ZstdDecompressor().stream_reader(path.open("rb"), read_across_frames=True)
        return io.BufferedReader(cast(io.RawIOBase, reader))
    return path.open("rb")


def open_text(path: Path, encoding: str, newline: str) -> IO[str]:
    """A byte that the encoding lacks becomes a surrogate, so that only its own record is lost."""
    return io.TextIOWrapper(open_bytes(path), encoding, errors="surrogateescape", newline=newline)


def has_bad_bytes(text: str) -> bool:
    if text.isascii():
        return False
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def bad_bytes_cause(source: Source) -> str:
    return f"it has bytes that are not {(source.encoding or '').removesuffix('-sig')} text"


def lines(source: Source, file: IO[str]) -> Iterator[str]:
    """The file's lines, never reading more of one than the limit."""
    number = 0
    while line := file.readline(MAX_RECORD_CHARS + 1):
        number += 1
        if len(line) > MAX_RECORD_CHARS:
            raise SeamsError(f"{source.name}, line {number}: {TOO_LONG}.")
        yield line


def detect_encoding(source: Source, path: Path) -> str:
    with open_bytes(path) as file:
        head = file.read(4096)
    for bom, encoding in _BOMS:
        if head.startswith(bom):
            return encoding
    if source.encoding:
        try:
            "".encode(source.encoding)
        except LookupError:
            raise SeamsError(f"Unknown encoding '{source.encoding}'.") from None
        return source.encoding
    # A header or the first key is ASCII, which in UTF-16 has every other byte NUL.
    even, odd = head[:16:2].count(0), head[1:16:2].count(0)
    if max(even, odd) >= 4 and min(even, odd) == 0:
        return "utf-16-be" if even else "utf-16-le"
    if len(re.findall(rb"[\x00-\x08\x0e-\x1a]", head)) > max(4, len(head) // 20):
        raise SeamsError(f"{source.name} is not text, nor a binary format that can be imported.")
    return _utf8_or_windows(source, path)


def _utf8_or_windows(source: Source, path: Path) -> str:
    good = bad = in_runs = 0
    with open_text(path, "utf-8", "") as file:
        while good + bad < _ENOUGH_EVIDENCE and (chunk := file.read(2**20)):
            if not chunk.isascii():
                runs = [len(run) for run in _BAD_BYTES.findall(chunk)]
                good += len(chunk) - len(chunk.encode("ascii", "ignore")) - sum(runs)
                bad += sum(runs)
                in_runs += sum(run for run in runs if run > 2)
    if good * 2 >= bad:
        return "utf-8"
    # Western text has an accent here and there; whole words of such bytes are another script.
    if bad > 8 and (in_runs * 3 > bad or good * 10 > bad):
        raise SeamsError(
            f"{source.name} is neither UTF-8 nor Windows-1252. Name its encoding, such as "
            "--encoding cp1251, gb18030 or shift_jis."
        )
    source.note("not UTF-8, so read as Windows-1252; --encoding names another")
    return "cp1252"
