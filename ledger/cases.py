"""Stored cases: a seam's frozen audit, and what was found and done since."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ledger.curation.log import listed, whoami
from ledger.curation.state import newest_event, renames_since
from ledger.errors import unknown
from ledger.schema import split_key
from ledger.store.connection import Connection, reading, records, scalar, writing
from ledger.workspace import Workspace

Kind = Literal["note", "evidence", "diagnosis", "tranche", "status"]

_WHEN = """strftime(made_at, '%Y-%m-%d %H:%M:%S') AS "when" """


@dataclass(frozen=True)
class Entry:
    kind: Kind
    text: str
    data: dict[str, Any]
    who: str
    when: str  # UTC.


@dataclass(frozen=True)
class Case:
    """A seam under work. `source` and `target` follow labels that were renamed since it was opened."""

    id: int
    head: str
    source: str
    target: str
    checkpoint: str
    build: str
    decoder: dict[str, Any] | None  # None if the raw heads were audited.
    misses: list[str]  # By falling loss.
    loss: float
    event: int
    who: str
    when: str  # UTC.
    status: Literal["open", "closed", "dropped"]
    diagnosis: str | None  # The failure type that the user named.
    entries: list[Entry]

    @property
    def title(self) -> str:
        """Also the reason to give an edit, which links its tranche to the case."""
        return f"Case {self.id}: {self.source} → {self.target}"

    def latest(self, kind: Kind) -> Entry | None:
        return next((entry for entry in reversed(self.entries) if entry.kind == kind), None)


def add_case(
    workspace: Workspace,
    seam: Sequence[str],
    checkpoint: str,
    build: str,
    decoder: Mapping[str, Any] | None,
    misses: Sequence[str],
    loss: float,
) -> int:
    """Store a frozen audit of (head, source, target), and return the case's id."""
    with writing(workspace.database) as db:
        id = int(scalar(db, "SELECT coalesce(max(id), 0) + 1 FROM cases"))
        frozen = [checkpoint, build, None if decoder is None else json.dumps(decoder), list(misses), loss]
        db.execute(
            "INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, now() AT TIME ZONE 'UTC')",
            [id, *seam, *frozen, newest_event(db), whoami()],
        )
    return id


def add_entry(workspace: Workspace, case: int, kind: Kind, text: str, **data: Any) -> None:
    with writing(workspace.database) as db:
        if kind == "tranche" and not scalar(db, "SELECT 1 FROM tranches WHERE id = ?", data["tranche"]):
            known = [str(id) for (id,) in db.execute("SELECT id FROM tranches ORDER BY 1 DESC").fetchall()]
            raise unknown("tranche", str(data["tranche"]), known)
        db.execute(
            """INSERT INTO case_entries
               SELECT ?, count(*) + 1, ?, ?, ?, ?, now() AT TIME ZONE 'UTC' FROM case_entries""",
            [case, kind, text.encode(errors="replace").decode(), json.dumps(data), whoami()],
        )


def list_cases(workspace: Workspace, *, status: str | None = None) -> list[Case]:
    """The cases, oldest first. `status` is open, closed or dropped."""
    with reading(workspace.database) as db:
        entries: dict[int, list[Entry]] = {}
        for line in records(db, f"SELECT * EXCLUDE (seq, made_at), {_WHEN} FROM case_entries ORDER BY seq"):
            case, data = line.pop("case_id"), json.loads(line.pop("data"))
            entries.setdefault(case, []).append(Entry(**line, data=data))
        lines = records(db, f"SELECT * EXCLUDE (made_at), {_WHEN} FROM cases ORDER BY id")
        cases = [_case(db, line, entries.get(line["id"], [])) for line in lines]
    return [case for case in cases if status in (None, case.status)]


def get_case(workspace: Workspace, case: int | None = None) -> Case:
    """The case with this id. By default the newest that is open, else the newest."""
    cases = list_cases(workspace)
    found = [each for each in cases if (each.status == "open" if case is None else each.id == case)]
    if case is None and cases:
        return (found or cases)[-1]
    if not found:
        raise unknown("case", "newest" if case is None else str(case), (str(each.id) for each in cases))
    return found[0]


def linked_tranches(workspace: Workspace, case: Case) -> list[int]:
    """Those linked by hand, and those made while it was open that name it or its seam, or edit a miss."""
    ended = case.latest("status") if case.status != "open" else None
    with reading(workspace.database) as db:
        found = db.execute(
            f"""SELECT id FROM tranches WHERE first_event > ?
                AND date_trunc('second', made_at) <= ?::TIMESTAMP
                AND (regexp_matches(reason, ?) OR contains(reason, ?) OR id IN (
                    SELECT tranche FROM event_log WHERE row_id IN {listed(case.misses)}))""",
            [
                case.event,
                ended.when if ended else "infinity",
                rf"(?i)\bcase {case.id}\b",
                f"{case.source} → {case.target}",
            ],
        ).fetchall()
    by_hand = {entry.data["tranche"] for entry in case.entries if entry.kind == "tranche"}
    return sorted(by_hand | {id for (id,) in found})


def _case(db: Connection, line: dict[str, Any], entries: list[Entry]) -> Case:
    renames = renames_since(db, line["event"])
    for end in ("source", "target"):
        key = f"{line['head']}/{line[end]}"
        line[end] = split_key(renames.get(key, key))[1]
    last = {entry.kind: entry.data for entry in entries}
    return Case(
        **line | {"decoder": line["decoder"] and json.loads(line["decoder"])},
        status=last.get("status", {}).get("status", "open"),
        diagnosis=last.get("diagnosis", {}).get("type"),
        entries=entries,
    )
