"""Reading settings files, and writing files so that a reader never sees half of one."""

import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from ledger.errors import SeamsError


class Settings(BaseModel):
    """Base of everything read from YAML: immutable, and an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


S = TypeVar("S", bound=BaseModel)


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file. An empty file is an empty mapping."""
    try:
        data = yaml.load(path.read_bytes(), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except OSError as error:
        raise SeamsError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise SeamsError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if data is not None and not isinstance(data, dict):
        raise SeamsError(f"{path} must hold keys and values at its top level.")
    return data or {}


def validated(kind: type[S], data: Any, source: str | Path) -> S:
    """`data` as `kind`, or an error that names `source` and the offending key."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise SeamsError(f"{source}: unknown key '{key}'.") from error
        cause = first["msg"].removeprefix("Value error, ")
        raise SeamsError(f"{source}: {key + ': ' if key else ''}{cause}.") from error


def write_atomically(path: Path, text: str) -> None:
    """Replace `path` with `text` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_yaml(path: Path, data: Any) -> None:
    """Replace `path` with `data` as YAML, keys in their given order."""
    write_atomically(path, yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=110))


def trim(root: Path, limit: int, keep: set[Path]) -> None:
    """Delete the least recently used files in the folders of `root`, until they are within `limit` bytes."""
    with suppress(OSError):  # Another process may be trimming too.
        files = sorted(((path.stat(), path) for path in root.glob("*/*")), key=lambda pair: pair[0].st_mtime)
        excess = sum(stat.st_size for stat, _ in files) - limit
        for stat, path in files:
            if excess > 0 and path not in keep:
                path.unlink()
                excess -= stat.st_size
