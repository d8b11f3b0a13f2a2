"""Finding rows and showing them with their current labels."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import duckdb

from ledger.building.folder import SPLITS
from ledger.curation.labels import head_values
from ledger.curation.log import listed, resolve_ids, rows_of
from ledger.curation.state import STATUSES
from ledger.errors import SeamsError, unknown
from ledger.schema import Schema
from ledger.store.connection import Connection, json_list, reading, records, scalar
from ledger.workspace import Workspace

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

_TEXTS = ("prompt", "response", "thought", "context")
_STATE = ("status", "anchor", "tranche", "version", "supersedes")
_LABELS = ("labels_yes", "labels_no", "origins", "conflicts")
_COLUMNS = ("id", *_TEXTS, "thought_state", "flags", *_STATE, "split", "pools")
_PAGE = 5000


class RowFilter(TypedDict, total=False):
    """Which rows. All the conditions must hold; None is no condition."""

    ids: str | Iterable[str] | None  # Ids or unique prefixes. The rows come in this order.
    pool: str | None
    status: str | Sequence[str] | None  # Any of these.
    split: str | None  # In the newest build.
    tranche: int | None  # Touched by this tranche.
    label: str | Sequence[str] | None  # All of these are yes.
    text: str | None  # In any of the texts, in any letter case.
    regex: str | None
    flag: str | None
    anchor: bool | None
    conflicted: bool | None


def list_rows(
    workspace: Workspace, *, limit: int | None = None, offset: int = 0, **where: Unpack[RowFilter]
) -> "pd.DataFrame":
    """The rows that match, in import order: texts, status, labels, and a column for each head.

    Filter by `ids`, `pool`, `status`, `split`, `tranche`, `label`, `text`, `regex`, `flag`, `anchor` or
    `conflicted`. What is absent or unknown is None.
    """
    schema = workspace.schema
    with reading(workspace.database) as db:
        lines = _fetch(db, schema, _matches(db, schema, where, limit, offset))
    return frame(lines, [*_COLUMNS, *map(schema.key_of, schema.heads), *_LABELS], anchor=bool, version=int)


def stream_rows(
    workspace: Workspace, *, limit: int | None = None, offset: int = 0, **where: Unpack[RowFilter]
) -> Iterator[dict[str, Any]]:
    """The lines of `list_rows`, one at a time. The ledger is free while the caller handles them."""
    schema = workspace.schema
    with reading(workspace.database) as db:
        matches = _matches(db, schema, where, limit, offset)
    for start in range(0, len(matches), _PAGE):
        with reading(workspace.database) as db:
            lines = _fetch(db, schema, matches[start : start + _PAGE])
        yield from lines


def count_rows(workspace: Workspace, **where: Unpack[RowFilter]) -> int:
    """How many rows `list_rows` would give."""
    with reading(workspace.database) as db:
        query, parameters, _ = _selection(db, workspace.schema, where)
        return int(scalar(db, f"SELECT count(*) {query}", *parameters))


def row_numbers(workspace: Workspace, **where: Unpack[RowFilter]) -> "np.ndarray":
    """The import numbers of the rows that `list_rows` would give. A million of them take 8 MB."""
    import numpy as np

    with reading(workspace.database) as db:
        if where.get("ids") is not None:
            return np.array(_matches(db, workspace.schema, where, None, 0), dtype=np.int64)
        query, parameters, _ = _selection(db, workspace.schema, where)
        return np.sort(db.execute(f"SELECT seq {query}", parameters).fetchnumpy()["seq"])


def numbered_rows(workspace: Workspace, numbers: Iterable[int]) -> list[dict[str, Any]]:
    """The lines of `list_rows` for some of `row_numbers`. No filter runs again."""
    with reading(workspace.database) as db:
        return _fetch(db, workspace.schema, [int(number) for number in numbers])


def frame(lines: Sequence[dict[str, Any]], columns: Sequence[str], **kinds: Any) -> "pd.DataFrame":
    """A DataFrame in which None stays None. `kinds` gives types to the columns that are never None."""
    import pandas as pd

    return pd.DataFrame(lines, columns=list(columns), dtype=object).astype(kinds)


def _matches(db: Connection, schema: Schema, where: RowFilter, limit: int | None, offset: int) -> list[int]:
    """The `seq` of each match, so that no text has to be sorted."""
    if offset < 0 or (limit or 0) < 0:
        raise SeamsError("A limit or an offset cannot be negative.")
    query, parameters, ids = _selection(db, schema, where)
    if ids is not None:
        seqs = dict(db.execute(f"SELECT r.id, seq {query}", parameters).fetchall())
        return [seqs[row] for row in ids if row in seqs][offset:][:limit]
    window = f"LIMIT {'ALL' if limit is None else int(limit)} OFFSET {int(offset)}"
    return [seq for (seq,) in db.execute(f"SELECT seq {query} ORDER BY seq {window}", parameters).fetchall()]


def _selection(db: Connection, schema: Schema, where: RowFilter) -> tuple[str, list[Any], list[str] | None]:
    for name in where:
        if name not in RowFilter.__annotations__:
            raise unknown("filter", name, RowFilter.__annotations__)
    conditions, ids = ["true"], None
    parameters: list[Any] = []

    def need(condition: str, *values: Any) -> None:
        conditions.append(condition)
        parameters.extend(values)

    if (given := where.get("ids")) is not None:
        ids = list(dict.fromkeys(resolve_ids(db, given).values()))
        need(f"r.id IN {listed(ids)}")
    if pool := where.get("pool"):
        pools = [name for (name,) in db.execute("SELECT DISTINCT pool FROM sightings ORDER BY 1").fetchall()]
        need("r.id IN (SELECT row_id FROM sightings WHERE pool = ?)", _among("pool", pool, pools))
    if statuses := _several(where.get("status")):
        need(f"status IN {json_list()}", json.dumps([_among("status", each, STATUSES) for each in statuses]))
    if split := where.get("split"):
        need("r.id IN (SELECT row_id FROM newest_build_rows WHERE split = ?)", _among("split", split, SPLITS))
    if (tranche := where.get("tranche")) is not None:
        need(f"r.id IN {rows_of(tranche)}")
    for label in _several(where.get("label")):
        need("label_state IN (SELECT id FROM label_states WHERE ? IN labels_yes)", schema.resolve(label))
    if (conflicted := where.get("conflicted")) is not None:
        need("label_state IN (SELECT id FROM label_states WHERE (len(conflicts) > 0) = ?)", bool(conflicted))
    if (anchor := where.get("anchor")) is not None:
        need("anchor = ?", bool(anchor))
    if flag := where.get("flag"):
        need("list_contains(flags, ?)", flag)
    if text := where.get("text"):
        need(_in_any_text("contains(lower({}), lower(?))"), *[text] * len(_TEXTS))
    if regex := where.get("regex"):
        try:
            db.execute("SELECT regexp_matches('', ?)", [regex]).fetchall()
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].partition(": ")[2]
            raise SeamsError(f"'{regex}' is not a regular expression in RE2 syntax: {cause}.") from error
        need(_in_any_text("regexp_matches({}, ?)"), *[regex] * len(_TEXTS))
    states = "JOIN row_status s ON s.row_id = r.id" if len(conditions) > 1 else ""
    return f"FROM rows r {states} WHERE {' AND '.join(conditions)}", parameters, ids


def _in_any_text(test: str) -> str:
    return f"({' OR '.join(map(test.format, _TEXTS))})"


def _several(value: str | Sequence[str] | None) -> Sequence[str]:
    return [value] if isinstance(value, str) and value else value or ()


def _among(kind: str, name: str, known: Sequence[str]) -> str:
    if name not in known:
        raise unknown(kind, name, known)
    return name


def _fetch(db: Connection, schema: Schema, seqs: Sequence[int]) -> list[dict[str, Any]]:
    if not seqs:
        return []
    lines = records(
        db,
        f"""WITH page AS MATERIALIZED (
                SELECT id, seq, {", ".join(_TEXTS)}, thought_state, flags FROM rows
                WHERE seq BETWEEN {min(seqs)} AND {max(seqs)} AND seq IN {json_list("BIGINT")}
            ), pooled AS (
                SELECT row_id, list_sort(list(DISTINCT pool)) AS pools FROM sightings
                WHERE row_id IN (SELECT id FROM page) GROUP BY row_id
            )
            SELECT page.*, {", ".join(f"s.{name}" for name in _STATE)}, b.split,
                   coalesce(pools, []) AS pools, label_state
            FROM page JOIN row_status s ON s.row_id = page.id
            LEFT JOIN pooled p ON p.row_id = page.id LEFT JOIN newest_build_rows b ON b.row_id = page.id""",
        json.dumps(list(seqs)),
    )
    wanted = json.dumps(list({line["label_state"] for line in lines}))
    labels = {
        state.pop("id"): head_values(schema, state["labels_yes"], state["labels_no"]) | state
        for state in records(db, f"FROM label_states WHERE id IN {json_list('BIGINT')}", wanted)
    }
    by_seq = {}
    for line in lines:
        shared = labels[line.pop("label_state")]
        # Copied, so that a caller who changes one row's list changes no other's.
        line |= {
            name: value.copy() if isinstance(value, list | dict) else value for name, value in shared.items()
        }
        by_seq[line.pop("seq")] = line
    return [by_seq[seq] for seq in seqs]
