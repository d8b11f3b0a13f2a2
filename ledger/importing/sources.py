"""From what the user names (files, folders, data sets, tables in memory) to sources."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ledger.errors import SeamsError
from ledger.importing.containers.json_text import table_rows
from ledger.importing.containers.text import suffix
from ledger.importing.options import SPLITS
from ledger.importing.records import Source

DATA_ENDINGS = (
    ".csv",
    ".tsv",
    ".json",
    ".jsonl",
    ".ndjson",
    ".parquet",
    ".arrow",
    ".feather",
    ".xlsx",
    ".eval",
)
_BOOKKEEPING = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")
_HUB = re.compile(r"hf:(?://datasets/)?(?P<name>.+?)(?::(?P<config>[\w.-]+))?")

Inputs = str | os.PathLike[str] | Iterable[Any]
"""A file, folder or `hf:NAME`, or a list of those; a DataFrame, `datasets` object, Arrow table or dicts."""


@contextmanager
def open_sources(inputs: Inputs) -> Iterator[list[Source]]:
    with tempfile.TemporaryDirectory() as spool:
        sources = [source for each in _listed(inputs) for source in _sources(each, Path(spool))]
        if not sources:
            raise SeamsError("Nothing to import: no file was given.")
        _name_apart(sources)
        _keep_splits(sources)
        yield sources


def _listed(inputs: Any) -> list[Any]:
    if (
        isinstance(inputs, str | os.PathLike | Mapping)
        or hasattr(inputs, "columns")
        or hasattr(inputs, "features")
    ):
        return [inputs]
    items = list(inputs)
    return [items] if items and isinstance(items[0], Mapping) else items


def _sources(given: Any, spool: Path) -> list[Source]:
    if isinstance(given, Mapping):
        rows = table_rows(given)
        return _splits("memory", given) if rows is None else [Source("memory", rows=rows)]
    if hasattr(given, "to_pylist"):  # An Arrow table, which would be iterated by column.
        return [Source("memory", rows=given.to_pylist())]
    if not isinstance(given, str | os.PathLike):
        return [Source("memory", rows=given)]
    path = Path(given).expanduser()
    if (hub := _HUB.fullmatch(str(given))) and not path.exists():
        return _splits(str(given), _load_dataset(hub["name"], hub["config"]))
    if path.is_dir():
        return _folder(path)
    if path.is_file():
        return [Source(path.name, path)]
    if str(given) != "-" and not path.exists():
        hint = (
            f" For a Hugging Face data set, write hf:{given}"
            if re.fullmatch(r"[\w-]+/[\w-]+", str(given))
            else ""
        )
        raise SeamsError(f"No such file or folder: {given}.{hint}")
    # A pipe can be read only once, and detection reads the opening several times.
    with tempfile.NamedTemporaryFile(dir=spool, delete=False) as copy:
        if str(given) == "-":
            shutil.copyfileobj(sys.stdin.buffer, copy)
        else:
            with path.open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)
    return [Source("stdin" if str(given) == "-" else path.name, Path(copy.name))]


def _load_dataset(name: str, config: str | None) -> Any:
    import datasets

    try:
        return datasets.load_dataset(name, config, streaming=True)
    except Exception as error:  # The library and its HTTP client share no base class.
        raise SeamsError(f"Cannot load the data set {name}: {' '.join(str(error).split())}") from error


def _splits(name: str, splits: Mapping[Any, Any]) -> list[Source]:
    if not all(isinstance(rows, Iterable) and not isinstance(rows, str) for rows in splits.values()):
        raise SeamsError("A mapping must give rows for each split. Put a single row in a list.")
    if any(isinstance(rows, list) and rows and isinstance(rows[0], str) for rows in splits.values()):
        raise SeamsError("The columns are not all of the same length.")
    return [Source(f"{name}/{split}", rows=rows) for split, rows in splits.items()]


def _folder(folder: Path) -> list[Source]:
    found = [
        Source(path.name, path, named=False)
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and suffix(path) in DATA_ENDINGS
        and path.name not in _BOOKKEEPING
        and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        and not (path.name.startswith("cache-") and path.suffix == ".arrow")
    ]
    if not found:
        raise SeamsError(f"{folder} holds no file that can be imported ({', '.join(DATA_ENDINGS)}).")
    return found


def _name_apart(sources: list[Source]) -> None:
    """Files that share a name get their folders too."""
    files = [(source, source.path.absolute()) for source in sources if source.path]
    for name in {source.name for source, _ in files}:
        same = [(source, path) for source, path in files if source.name == name]
        if len({path for _, path in same}) > 1:
            common = os.path.commonpath([path for _, path in same])
            for source, path in same:
                source.name = path.relative_to(common).as_posix()


def _keep_splits(sources: list[Source]) -> None:
    """Names fix splits only where they name several: a lone `train` or `test.csv` is no decision."""
    named = []
    for source in sources:
        words = re.split(r"[^a-z]+", source.name.rpartition("/")[2].lower())
        found = {SPLITS[word] for word in words if word in SPLITS}
        if not found and source.path and (folder := source.path.absolute().parent.name.lower()) in SPLITS:
            found = {SPLITS[folder]}
        named.append(found.pop() if len(found) == 1 else None)
    if len(set(filter(None, named))) > 1:
        for source, split in zip(sources, named, strict=True):
            source.split = split
