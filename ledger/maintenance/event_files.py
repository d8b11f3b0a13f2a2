"""The ledger as JSONL: a header, then each tranche followed by its events. New work adds lines at the end."""

import json
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from ledger.curation.intake import ROW_TEXTS
from ledger.curation.state import epochs, newest_event, renames_since
from ledger.errors import SeamsError
from ledger.files import Settings
from ledger.progress import Progress, silent
from ledger.rows import Origin, Row
from ledger.schema import Schema
from ledger.store.connection import Connection, reading, records, storage_errors
from ledger.workspace import Workspace

FILE_FORMAT = 1
_PAGE = 20_000


class HeaderLine(Settings):
    type: Literal["ledger"]
    format: int
    first_schema: Schema
    renames: dict[str, str] = Field(default_factory=dict)


class TrancheLine(Settings):
    type: Literal["tranche"]
    uid: str
    kind: str
    who: str
    when: datetime
    reason: str = ""
    events: int = Field(ge=1)  # How many lines follow, so that a file that was cut short is noticed.
    target: str | None = None  # A tranche's uid.


class SeenAt(Settings):
    pool: str
    source: str
    line: int | None = None
    split: Literal["train", "val", "edge", "test"] | None = None
    meta: dict[str, Any] = Field(default_factory=dict)


class EventLine(Settings):
    type: Literal[
        "import", "label", "relabel", "promote", "remove", "edge", "supersede", "inherit", "revert", "restore"
    ]
    id: str
    yes: list[str] = Field(default_factory=list)
    no: list[str] = Field(default_factory=list)
    unknown: list[str] = Field(default_factory=list)
    origin: Origin | None = None
    anchor: bool | None = None
    link: str | None = None
    target: tuple[str, int] | None = None  # A tranche's uid, and the event's place in it from 0.
    row: Row | None = None  # This and the rest come with an import.
    rules: str = ""
    sightings: list[SeenAt] = Field(default_factory=list)


class SchemaLine(Settings):
    type: Literal["schema"]
    new_schema: Schema
    renames: dict[str, str] = Field(default_factory=dict)


Line = HeaderLine | TrancheLine | EventLine | SchemaLine


@dataclass(frozen=True)
class EventFile:
    path: Path
    tranches: int
    events: int


def export_events(workspace: Workspace, path: str | Path, *, progress: Progress = silent) -> EventFile:
    """Write every event, with the rows' texts and pools, to a JSONL file that `import_events` reads."""
    path = Path(path).expanduser().resolve()
    if path.is_dir() or (path.is_relative_to(workspace.root) and path.suffix != ".jsonl"):
        raise SeamsError(f"Cannot write events to {path}. Name a .jsonl file.")
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    tranches = 0
    with storage_errors(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", newline="\n") as file, reading(workspace.database) as db:
                events = newest_event(db)
                for line in _lines(db, progress):
                    tranches += line["type"] == "tranche"
                    file.write(json.dumps(line, ensure_ascii=False) + "\n")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return EventFile(path, tranches, events)


def read_lines(path: Path) -> Iterator[tuple[int, Line]]:
    """The checked lines of an event file, with their numbers."""
    adapter: TypeAdapter[Line] = TypeAdapter(Annotated[Line, Field(discriminator="type")])
    with path.open("rb") as file:
        for number, text in enumerate(file, 1):
            if not (text := text.removeprefix(b"\xef\xbb\xbf").strip()):
                continue
            try:
                yield number, adapter.validate_json(text)
            except ValidationError as error:
                first = error.errors()[0]
                cause = f"{'.'.join(map(str, first['loc'][1:]))}: {first['msg']}".removeprefix(": ")
                raise SeamsError(
                    f"{path}, line {number} is not as `seams events export` writes it ({cause})."
                ) from error


def _given(line: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in line.items() if value not in (None, [], {})}


def _lines(db: Connection, progress: Progress) -> Iterator[dict[str, Any]]:
    history = {epoch.event: epoch for epoch in epochs(db)}
    schemas = {
        event: each.schema.model_dump(mode="json", exclude_defaults=True) for event, each in history.items()
    }
    yield {"type": "ledger", "format": FILE_FORMAT, "first_schema": schemas[0], "renames": renames_since(db)}
    tranches = {line["id"]: line for line in records(db, "FROM tranches")}
    total = newest_event(db)
    for start in range(0, total, _PAGE):
        progress("Writing the events", start, total)
        within = f"BETWEEN {start + 1} AND {start + _PAGE}"
        rows = _rows(db, f"(SELECT row_id FROM event_log WHERE kind = 'import' AND id {within})")
        for event in records(
            db,
            f"""SELECT e.*, t.tranche AS target_tranche
                FROM events e LEFT JOIN event_log t ON t.id = e.target
                WHERE e.id {within} ORDER BY e.id""",
        ):
            tranche = tranches[event["tranche"]]
            if event["id"] == tranche["first_event"]:
                yield _given(
                    {"type": "tranche"}
                    | {name: tranche[name] for name in ("kind", "who", "reason", "uid")}
                    | {
                        "when": tranche["made_at"].isoformat(),
                        "events": tranche["last_event"] - event["id"] + 1,
                    }
                    | {"target": tranches.get(tranche["target"], {}).get("uid")}
                )
            if event["kind"] == "schema":
                renames = history[event["id"]].renames
                yield {"type": "schema", "renames": renames, "new_schema": schemas[event["id"]]}
                continue
            line = {"type": event["kind"], "id": event["row_id"]}
            line |= {name: event[f"labels_{name}"] for name in ("yes", "no", "unknown")}
            line |= {name: event[name] for name in ("origin", "anchor", "link")}
            if target := tranches.get(event["target_tranche"]):
                line["target"] = [target["uid"], event["target"] - target["first_event"]]
            yield _given(line | (rows[event["row_id"]] if event["kind"] == "import" else {}))


def _rows(db: Connection, ids: str) -> dict[str, dict[str, Any]]:
    rows = {}
    for row in records(db, f"SELECT {', '.join(ROW_TEXTS)}, flags, rules FROM rows WHERE id IN {ids}"):
        rules = row.pop("rules")
        rows[row["id"]] = {
            "row": _given(row) | {"response": row["response"]},
            "rules": rules,
            "sightings": [],
        }
    query = (
        f"SELECT row_id, pool, source, line, split, meta FROM sightings WHERE row_id IN {ids} ORDER BY seq"
    )
    for seen in records(db, query):
        sightings = rows[seen.pop("row_id")]["sightings"]
        sightings.append(_given(seen | {"meta": json.loads(seen["meta"])}))
    return rows
