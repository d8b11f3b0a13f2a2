"""Taking another ledger's events into this one."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ledger.curation.intake import insert_rows
from ledger.curation.labels import Labeling
from ledger.curation.log import EVENT_COLUMNS, Header, append, editing, store_labelings
from ledger.curation.state import newest_event, refresh, renames_since
from ledger.errors import SeamsError, unknown
from ledger.maintenance.disagreements import MergeConflict, disagreements
from ledger.maintenance.event_files import (
    FILE_FORMAT,
    EventLine,
    HeaderLine,
    Line,
    SchemaLine,
    TrancheLine,
    read_lines,
)
from ledger.maintenance.schema_files import stage
from ledger.progress import Progress, silent
from ledger.rows import row_id
from ledger.schema import Schema
from ledger.store.connection import Connection, json_table, scalar
from ledger.workspace import Workspace

_BATCH = 10_000
_EVENTS = json_table(id="BIGINT", tranche="INTEGER", **EVENT_COLUMNS)
_TRANCHES = json_table(
    id="INTEGER",
    **dict.fromkeys(("uid", "kind", "who"), "VARCHAR"),
    made_at="TIMESTAMP",
    reason="VARCHAR",
    target="INTEGER",
    first_event="BIGINT",
    last_event="BIGINT",
)
_SIGHTINGS = json_table(
    **dict.fromkeys(("pool", "row_id", "source"), "VARCHAR"),
    line="BIGINT",
    split="VARCHAR",
    meta="JSON",
    n="BIGINT",
)


@dataclass(frozen=True)
class Merged:
    """What `import_events` added, or would have added if not `merged`."""

    merged: bool
    tranches: int
    events: int
    rows: int
    conflicts: tuple[MergeConflict, ...]


def import_events(
    workspace: Workspace,
    path: str | Path,
    *,
    prefer: Literal["ours", "theirs"] | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Merged:
    """Append the tranches of an `export_events` file that this ledger lacks, all or nothing.

    Where both sides decided one thing differently, nothing is merged unless `prefer` says whose decision
    stands. That choice is a tranche of its own, so the other side gets it with the next exchange.
    """
    if prefer not in (None, "ours", "theirs"):
        raise unknown("side", str(prefer), ("ours", "theirs"))
    with editing(workspace) as db:
        merge = _Merge(db, workspace.schema)
        own, before = set(merge.known), len(merge.known)
        number = 0
        for number, line in read_lines(Path(path).expanduser()):
            if number % 1000 == 1:
                progress("Merging the events", number, 0)
            try:
                merge.take(line)
            except SeamsError as error:
                raise SeamsError(f"{path}, line {number}: {error}") from error
        if merge.awaited or merge.theirs is None:
            raise SeamsError(f"{path} is cut short after line {number}.")
        merge.flush()
        missing = scalar(
            db,
            "SELECT unnest([row_id, link]) AS id FROM event_log EXCEPT SELECT id FROM rows "
            "EXCEPT SELECT NULL",
        )
        if missing:
            raise SeamsError(f"{path} has events on row {missing[:12]}, but not the row.")
        ours = [merge.known[uid][0] for uid in own - merge.listed]
        conflicts, settling = disagreements(db, ours, first_theirs=before + 1, prefer=prefer)
        merged = not dry_run and (prefer is not None or not conflicts)
        result = Merged(merged, len(merge.known) - before, merge.event - merge.start, merge.rows, conflicts)
        if not merged:
            db.rollback()
            db.begin()
            return result
        append(
            db, Header("merge", f"Conflicts with {Path(path).name}: {prefer} kept"), settling, derive=False
        )
        if result.events:
            refresh(db)
        if merge.schema != workspace.schema:
            document = merge.schema.model_dump(mode="json", exclude_defaults=True)
            stage(workspace, document, merge.schema, renames_since(db, merge.start))
    with editing(workspace):  # Puts the staged files in place.
        return result


class _Merge:
    """Reads an event file line by line, and appends what is new in batches."""

    def __init__(self, db: Connection, schema: Schema) -> None:
        self.db, self.schema = db, schema
        self.theirs: Schema | None = None  # The file's schema at the line being read.
        self.renames = renames_since(db)
        self.their_renames: dict[str, str] = {}
        lines = db.execute("SELECT uid, id, first_event, last_event FROM tranches").fetchall()
        self.known: dict[str, tuple[int, ...]] = {line[0]: line[1:] for line in lines}
        self.listed: set[str] = set()
        self.start = self.event = newest_event(db)
        self.rows = self.awaited = 0
        self._new = False
        self._labelings: dict[str, int | None] = {}
        self._tranches: list[dict[str, Any]] = []
        self._events: list[dict[str, Any]] = []
        self._imports: dict[str, EventLine] = {}

    def take(self, line: Line) -> None:
        if isinstance(line, HeaderLine):
            if line.format > FILE_FORMAT:
                raise SeamsError("a newer Seam Workbench wrote this file. Upgrade seam-workbench.")
            self.theirs, self.their_renames = line.first_schema, line.renames
        elif self.theirs is None:
            raise SeamsError("the header line is missing.")
        elif isinstance(line, TrancheLine):
            self._begin(line)
        elif not self.awaited:
            raise SeamsError("this event belongs to no tranche.")
        else:
            self.awaited -= 1
            if isinstance(line, SchemaLine):
                self._change_schema(line, self.theirs)
            else:
                self._event(line, self.theirs)
        if max(len(self._events), len(self._imports)) >= _BATCH:
            self.flush()

    def _begin(self, line: TrancheLine) -> None:
        if self.awaited:
            raise SeamsError("the tranche before this one lacks some of its events.")
        self.listed.add(line.uid)
        self.awaited, self._new = line.events, line.uid not in self.known
        if self._new:
            place = (len(self.known) + 1, self.event + 1, self.event + line.events)
            self._tranches.append(
                line.model_dump(include={"uid", "kind", "who", "reason"})
                | dict(zip(("id", "first_event", "last_event"), place, strict=True))
                | {"made_at": line.when.isoformat(), "target": line.target and self._place(line.target)[0]}
            )
            self.known[line.uid] = place

    def _place(self, uid: str) -> tuple[int, ...]:
        if uid not in self.known:
            raise SeamsError(f"it reverts tranche {uid}, which is in neither ledger.")
        return self.known[uid]

    def _append(self, **fields: Any) -> None:
        self.event += 1
        self._events.append({"id": self.event, "tranche": len(self.known), **fields})

    def _event(self, line: EventLine, theirs: Schema) -> None:
        if row := line.row:
            response = row.response if row.raw_response is None else row.raw_response
            if not line.id == row.id == row_id(row.context, row.prompt, response, row.raw_thought):
                raise SeamsError("the row's text does not match its id. Correct text with `seams supersede`.")
            self._imports.setdefault(line.id, line)
        if not self._new:
            return
        if (line.type in ("revert", "restore")) != (line.target is not None):
            raise SeamsError("a revert or restore, and no other event, names a target.")
        target = None
        if line.target:
            _, first, last = self._place(line.target[0])
            if not first <= (target := first + line.target[1]) <= min(last, self.event):
                raise SeamsError("it reverts an event that is not there.")
        wording = repr((line.yes, line.no, line.unknown, line.origin))
        if wording not in self._labelings:
            self._labelings[wording] = self._labeling(line, theirs)
        labeling = self._labelings[wording]
        self._append(
            row_id=line.id,
            kind=line.type,
            labeling=labeling,
            anchor=line.anchor,
            link=line.link,
            target=target,
        )

    def _our_key(self, key: str) -> str | None:
        later = self.their_renames.get(key, key)
        keys = self.schema.label_keys()
        return next(
            (k for k in (key, self.renames.get(key), later, self.renames.get(later)) if k in keys), None
        )

    def _labeling(self, line: EventLine, theirs: Schema) -> int | None:
        said = dict.fromkeys(line.unknown) | dict.fromkeys(line.no, False) | dict.fromkeys(line.yes, True)
        if not said:
            return None
        if line.origin is None:
            raise SeamsError("labels need an origin.")
        keys = {key: self._our_key(key) for key in (*theirs.label_keys(), *said)}
        values: dict[str, bool | None] = {}
        for key in said:
            if (ours := keys[key]) is None:
                raise SeamsError(f"this workspace has no label {key}. Add it with `seams labels add`.")
            # Of labels that are merged here, one yes is a yes, but one no says nothing.
            parts = [part for part in keys if keys[part] == ours]
            if any(said.get(part) for part in parts):
                values[ours] = True
            elif all(part in said for part in parts):
                values[ours] = None if any(said[part] is None for part in parts) else False
        return store_labelings(self.db, [Labeling(values, line.origin)])[0]

    def _change_schema(self, line: SchemaLine, before: Schema) -> None:
        self.theirs = line.new_schema
        self._labelings.clear()
        if not self._new:
            return
        renames: dict[str, str] = {}
        if before.fingerprint() == self.schema.fingerprint():
            self.schema, renames = line.new_schema, line.renames
        else:
            lacking = [f"add {key}" for key in line.new_schema.label_keys() if not self._our_key(key)]
            kept = [
                f"turn {old} into {new}" for old, new in line.renames.items() if self._our_key(old) == old
            ]
            if steps := kept or lacking:
                raise SeamsError(
                    f"both sides changed the labels. With `seams labels`, {' and '.join(steps)} first."
                )
        self._append(kind="schema")
        values = [self.event, self.schema.model_dump_json(), json.dumps(renames)]
        self.db.execute("INSERT INTO schemas VALUES (?, ?, ?)", values)
        self.renames = renames_since(self.db)

    def flush(self) -> None:
        imports = list(self._imports.values())
        self.rows += insert_rows(self.db, [x.row for x in imports if x.row], [x.rules for x in imports])
        self.db.execute(f"INSERT INTO tranches FROM {_TRANCHES}", [json.dumps(self._tranches)])
        self.db.execute(f"INSERT INTO event_log FROM {_EVENTS}", [json.dumps(self._events)])
        seen = [each.model_dump() | {"row_id": line.id} for line in imports for each in line.sightings]
        self.db.execute(
            f"""INSERT INTO sightings
                SELECT a.* EXCLUDE (n), (SELECT coalesce(max(seq), 0) FROM sightings) + n, {self.event}
                FROM {_SIGHTINGS} a ANTI JOIN sightings s ON s.pool = a.pool AND s.row_id = a.row_id
                    AND s.source = a.source AND s.line IS NOT DISTINCT FROM a.line""",
            [json.dumps([line | {"n": n} for n, line in enumerate(seen, 1)])],
        )
        self._tranches, self._events, self._imports = [], [], {}
