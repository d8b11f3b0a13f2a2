"""Appending a tranche. Every change of the ledger's events goes through here."""

import getpass
import json
import os
import re
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ledger.curation.labels import Labeling
from ledger.curation.state import recorded_schema, refresh
from ledger.errors import SeamsError
from ledger.schema import Schema, load_schema
from ledger.store.connection import Connection, json_list, json_table, writing
from ledger.store.engines import quoted
from ledger.store.migrations import is_current
from ledger.workspace import Workspace

EVENT_COLUMNS = {
    "row_id": "VARCHAR",
    "kind": "VARCHAR",
    "labeling": "BIGINT",
    "anchor": "BOOLEAN",
    "link": "VARCHAR",
    "target": "BIGINT",
}
_ID_LENGTH = 64


@dataclass(frozen=True)
class Tranche:
    """What an edit appended."""

    tranche: int | None  # None if there was nothing to append.
    events: int


@dataclass(frozen=True)
class Event:
    """An event that is about to be appended. `store/tables/11_events.sql` explains the fields."""

    row_id: str | None
    kind: str
    labeling: Labeling | None = None
    anchor: bool | None = None
    link: str | None = None
    target: int | None = None


@dataclass(frozen=True)
class Header:
    """What the events of a tranche share. The last three are given only for another ledger's tranche."""

    kind: str
    reason: str = ""
    target: int | None = None
    uid: str | None = None
    who: str | None = None
    made_at: str | None = None


def whoami() -> str:
    """`SEAMS_USER`, else the login name."""
    try:
        return os.environ.get("SEAMS_USER") or getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


@contextmanager
def editing(workspace: Workspace) -> Iterator[Connection]:
    """A transaction in which the ledger's label schema is that of the file."""
    with writing(workspace.database) as db:
        is_current(db, workspace.database)
        _settle_pending(db, workspace)
        if not in_step(db, workspace):
            header = Header("schema", f"{workspace.schema_path.name} was edited")
            record_schema(db, workspace.schema, {}, header)
        yield db


def in_step(db: Connection, workspace: Workspace) -> bool:
    """Whether the schema file is the one that the ledger last recorded, wording aside."""
    if any(pending(path).exists() for path in _naming_labels(workspace)):
        return False
    return recorded_schema(db).fingerprint() == workspace.schema.fingerprint()


def pending(path: Path) -> Path:
    """Where a file's next version waits until the transaction that needs it has committed."""
    return path.with_name(f"{path.name}.pending")


def _naming_labels(workspace: Workspace) -> tuple[Path, ...]:
    """The schema comes last, because its draft tells whether the others' are still wanted."""
    return workspace.config_path, workspace.decoder_path, workspace.schema_path


def _settle_pending(db: Connection, workspace: Workspace) -> None:
    draft = pending(workspace.schema_path)
    committed = draft.exists() and load_schema(draft).fingerprint() == recorded_schema(db).fingerprint()
    for path in _naming_labels(workspace):
        if pending(path).exists():
            if committed:
                pending(path).replace(path)
            else:
                pending(path).unlink()


def record_schema(db: Connection, schema: Schema, renames: Mapping[str, str], header: Header) -> Tranche:
    made = append(db, header, [Event(None, "schema")], derive=False)
    db.execute(
        "INSERT INTO schemas SELECT max(last_event), ?, ? FROM tranches",
        [schema.model_dump_json(), json.dumps(dict(renames))],
    )
    refresh(db)
    return made


def store_labelings(db: Connection, labelings: Iterable[Labeling]) -> list[int]:
    """The ids of `labelings`, which are stored if they are new."""
    lines = [labeling.record() for labeling in labelings]
    lists = dict.fromkeys(("labels_yes", "labels_no", "labels_unknown"), "VARCHAR[]")
    if lines:
        table = json_table(id="BIGINT", **lists, origin="VARCHAR")
        distinct = list({line["id"]: line for line in lines}.values())
        db.execute(
            f"INSERT INTO labelings FROM {table} ANTI JOIN labelings USING (id)", [json.dumps(distinct)]
        )
    return [line["id"] for line in lines]


def append(db: Connection, header: Header, events: Sequence[Event], *, derive: bool = True) -> Tranche:
    """Append `events` as one tranche and, unless the caller will, bring their rows' state up to date."""
    labelings = {id(event.labeling): event.labeling for event in events if event.labeling}
    stored = dict(zip(labelings, store_labelings(db, labelings.values()), strict=True))
    lines = [
        vars(event) | {"place": place, "labeling": stored.get(id(event.labeling))}
        for place, event in enumerate(events)
    ]
    table = json_table(place="BIGINT", **EVENT_COLUMNS)
    made = append_query(db, header, f"FROM {table}", json.dumps(lines), derive=False)
    if derive and events:
        refresh(db, listed({event.row_id for event in events if event.row_id}))
    return made


def append_query(
    db: Connection, header: Header, query: str, *parameters: object, derive: bool = True
) -> Tranche:
    """Like `append`, for a query with the fields of `Event`, a stored labeling, and `place` for the order."""
    ((tranche, last),) = db.execute(
        "SELECT coalesce(max(id), 0) + 1, coalesce(max(last_event), 0) FROM tranches"
    ).fetchall()
    ((count,),) = db.execute(
        f"""INSERT INTO event_log
            SELECT {last} + row_number() OVER (ORDER BY place), {tranche}, row_id, kind, labeling, anchor,
                   link, target
            FROM ({query})""",
        parameters,
    ).fetchall()
    if not count:
        return Tranche(None, 0)
    db.execute(
        "INSERT INTO tranches VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            tranche,
            header.uid or uuid.uuid4().hex,
            header.kind,
            header.who or whoami(),
            header.made_at or datetime.now(UTC).replace(tzinfo=None).isoformat(),
            header.reason.encode(errors="replace").decode(),
            header.target,
            last + 1,
            last + count,
        ],
    )
    if derive:
        refresh(db, rows_of(tranche))
    return Tranche(tranche, count)


def rows_of(tranche: int) -> str:
    """A subquery for the ids of the rows that a tranche touches."""
    return f"(SELECT row_id FROM event_log WHERE tranche = {int(tranche)})"


def listed(ids: Iterable[str]) -> str:
    """What follows `IN`, for row ids. A few are spelled out, which lets DuckDB filter while it scans."""
    ids = list(ids)
    if 0 < len(ids) <= 4:
        return f"({', '.join(map(quoted, ids))})"
    return json_list().replace("?", quoted(json.dumps(ids)))


def resolve_ids(db: Connection, ids: str | Iterable[str]) -> dict[str, str]:
    """{id or unique prefix: full id}, in the given order."""
    wanted = {given: given.strip().lower() for given in ([ids] if isinstance(ids, str) else ids)}
    by_length = defaultdict(list)
    for prefix in wanted.values():
        if re.fullmatch(r"[\w-]+", prefix):
            by_length[len(prefix)].append(prefix)
    found: dict[str, str] = {}
    for length, prefixes in by_length.items():
        start = "row_id" if length == _ID_LENGTH else f"row_id[:{length}]"
        for (full,) in db.execute(
            f"SELECT row_id FROM row_status WHERE {start} IN {listed(prefixes)}"
        ).fetchall():
            if found.setdefault(full[:length], full) != full:
                raise SeamsError(
                    f"Several rows have an id that starts with '{full[:length]}'. Give more of it."
                )
    for given, prefix in wanted.items():
        if prefix not in found:
            raise SeamsError(f"No row has the id '{given}'. `seams rows` lists them.")
    return {given: found[prefix] for given, prefix in wanted.items()}
