"""Saved filters: named conditions on rows, kept in the workspace's `filters.yaml`."""

from pathlib import Path
from typing import Unpack, cast

from filelock import FileLock

from ledger.curation.listing import RowFilter, list_rows
from ledger.errors import SeamsError, unknown
from ledger.files import Settings, read_yaml, validated, write_yaml
from ledger.store.connection import storage_errors
from ledger.workspace import Workspace


class _Saved(Settings):
    """A `RowFilter` as the file holds it, which a person may have edited."""

    ids: str | list[str] | None = None
    pool: str | None = None
    status: str | list[str] | None = None
    split: str | None = None
    tranche: int | None = None
    label: str | list[str] | None = None
    text: str | None = None
    regex: str | None = None
    flag: str | None = None
    anchor: bool | None = None
    conflicted: bool | None = None


def conditions(where: RowFilter) -> RowFilter:
    """A filter without the entries that ask for nothing."""
    return cast(RowFilter, {name: value for name, value in where.items() if value not in (None, "", (), [])})


def saved_filters(workspace: Workspace) -> dict[str, RowFilter]:
    """Each saved filter by name, ready for `list_rows(workspace, **filter)`."""
    path = _path(workspace)
    stored = read_yaml(path) if path.exists() else {}
    return {str(name): _checked(where, f"{path}, filter '{name}'") for name, where in stored.items()}


def save_filter(workspace: Workspace, name: str, **where: Unpack[RowFilter]) -> None:
    """Keep the conditions of `list_rows` under a name, in place of any that had it."""
    if not (name := name.strip()):
        raise SeamsError("A saved filter needs a name.")
    if not (where := _checked(conditions(where), f"Filter '{name}'")):
        raise SeamsError("There is no condition to save. Set a filter first.")
    list_rows(workspace, limit=0, **where)  # Refuses an unknown pool or label, or a bad expression.
    with storage_errors(workspace.root), _lock(workspace):
        write_yaml(_path(workspace), saved_filters(workspace) | {name: where})


def forget_filter(workspace: Workspace, name: str) -> None:
    """Delete a saved filter. No row changes."""
    with storage_errors(workspace.root), _lock(workspace):
        filters = saved_filters(workspace)
        if name not in filters:
            raise unknown("saved filter", name, filters)
        del filters[name]
        write_yaml(_path(workspace), filters)


def _checked(where: object, source: str) -> RowFilter:
    return cast(RowFilter, validated(_Saved, where, source).model_dump(exclude_none=True))


def _path(workspace: Workspace) -> Path:
    return workspace.root / "filters.yaml"


def _lock(workspace: Workspace) -> FileLock:
    return FileLock(workspace.root / ".filters.lock")
