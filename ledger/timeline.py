"""The ledger a page at a time: counts, tranches and their events."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ledger.curation.listing import frame
from ledger.curation.log import listed
from ledger.errors import SeamsError
from ledger.schema import split_key
from ledger.store.connection import Connection, reading, records, scalar
from ledger.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TrancheInfo:
    id: int
    kind: str
    who: str
    when: datetime  # UTC.
    reason: str
    events: int
    target: int | None  # The tranche that a revert, undo or redo took back.
    reverted_by: int | None  # None while it stands.


def status_counts(workspace: Workspace) -> dict[str, int]:
    """How many rows have each status. A status that no row has is left out."""
    with reading(workspace.database) as db:
        return dict(db.execute("SELECT status, count(*) FROM row_status GROUP BY status").fetchall())


def pool_size(workspace: Workspace, pool: str) -> int:
    """The rows of a pool; 0 if there is no such pool yet."""
    with reading(workspace.database) as db:
        return int(scalar(db, "SELECT count(DISTINCT row_id) FROM sightings WHERE pool = ?", pool))


def tranche_counts(workspace: Workspace, *, text: str = "") -> dict[str, int]:
    """How many tranches of each kind have `text` in their reason or author."""
    with reading(workspace.database) as db:
        query = f"SELECT kind, count(*) FROM tranches WHERE {_MENTIONS} GROUP BY kind ORDER BY kind"
        return dict(db.execute(query, [text]).fetchall())


def find_tranches(
    workspace: Workspace, *, kind: str | None = None, text: str = "", limit: int = 20, offset: int = 0
) -> list[TrancheInfo]:
    """Tranches of one kind or all, with `text` in their reason or author, newest first."""
    window = f"ORDER BY id DESC LIMIT {int(limit)} OFFSET {int(offset)}"
    with reading(workspace.database) as db:
        return _tranches(db, f"{_MENTIONS} AND kind = coalesce(?, kind) {window}", text, kind)


def get_tranche(workspace: Workspace, tranche: int) -> TrancheInfo:
    with reading(workspace.database) as db:
        return _tranche(db, tranche)


def tranche_changes(workspace: Workspace, tranche: int, *, limit: int = 8) -> "pd.DataFrame":
    """What a tranche did, the commonest first: each `change` in words, and its count of `events`."""
    with reading(workspace.database) as db:
        lines = records(
            db,
            f"""WITH counted AS (
                    SELECT kind, acted, labeling, anchor, count(*) AS events FROM ({_events(db, tranche)})
                    GROUP BY ALL ORDER BY events DESC, kind, acted, labeling LIMIT {int(limit)})
                SELECT * EXCLUDE (id) FROM counted LEFT JOIN labelings ON id = labeling
                ORDER BY events DESC, kind, acted, labeling""",
        )
    return frame([line | {"change": _words(line)} for line in lines], ["change", "events"], events=int)


def tranche_events(workspace: Workspace, tranche: int, *, limit: int = 50, offset: int = 0) -> "pd.DataFrame":
    """A tranche's events in order: `event`, the row's `id` and `prompt`, and the `change` in words."""
    with reading(workspace.database) as db:
        events = _events(db, tranche, max(0, offset), max(0, limit))
        lines = records(db, f"FROM ({events}) LEFT JOIN labelings ON id = labeling ORDER BY event")
        ids = listed({line["row_id"] for line in lines if line["row_id"]})
        # By `seq` in a second step, so that only the prompts of this page are read.
        seqs = [seq for (seq,) in db.execute(f"SELECT seq FROM rows WHERE id IN {ids}").fetchall()]
        wanted = ", ".join(map(str, seqs)) or "NULL"
        prompts = dict(db.execute(f"SELECT id, prompt FROM rows WHERE seq IN ({wanted})").fetchall())
    for line in lines:
        line |= {"id": line["row_id"], "change": _words(line), "prompt": prompts.get(line["row_id"])}
    return frame(lines, ["event", "id", "change", "prompt"], event=int)


_MENTIONS = "contains(lower(who || ' ' || reason), lower(?))"


def _tranches(db: Connection, condition: str, *parameters: object) -> list[TrancheInfo]:
    lines = records(
        db,
        f"""SELECT id, kind, who, made_at AS "when", reason, last_event - first_event + 1 AS events, target,
                   first_event
            FROM tranches WHERE {condition}""",
        *parameters,
    )
    if not lines:
        return []
    # A tranche's events are switched together, so its first one speaks for them all.
    firsts = ", ".join(str(line["first_event"]) for line in lines)
    reverted_by = dict(
        db.execute(
            f"""WITH first AS MATERIALIZED (
                    SELECT id, kind, coalesce(target, id) AS subject FROM event_log WHERE id IN ({firsts}))
                SELECT first.id, arg_max(switch.tranche, switch.id)
                FROM first JOIN event_log switch ON switch.target = first.subject
                GROUP BY first.id, first.kind
                HAVING (arg_max(switch.kind, switch.id) = 'revert') != (first.kind = 'revert')"""
        ).fetchall()
    )
    return [TrancheInfo(reverted_by=reverted_by.get(line.pop("first_event")), **line) for line in lines]


def _tranche(db: Connection, tranche: int) -> TrancheInfo:
    if not (0 < tranche < 2**31 and (found := _tranches(db, "id = ?", tranche))):
        raise SeamsError(f"There is no tranche {tranche}. `seams tranches` lists them.")
    return found[0]


def _events(db: Connection, tranche: int, offset: int = 0, limit: int | None = None) -> str:
    """A query for some of a tranche's events. One that switches another has that one's kind as `acted`."""
    about = _tranche(db, tranche)
    first = scalar(db, "SELECT first_event FROM tranches WHERE id = ?", tranche)
    end = first + (about.events if limit is None else min(about.events, offset + limit))
    span = f"e.id >= {first + offset} AND e.id < {end}"
    if about.target is None:
        return f"""SELECT id AS event, row_id, kind, NULL::VARCHAR AS acted, labeling, anchor
                   FROM event_log e WHERE {span}"""
    return f"""SELECT e.id AS event, e.row_id, e.kind, old.kind AS acted, old.labeling, old.anchor
               FROM event_log e JOIN event_log old ON old.id = e.target WHERE {span}"""


def _words(event: dict[str, Any]) -> str:
    yes, no, unknown = (event[f"labels_{value}"] or [] for value in ("yes", "no", "unknown"))
    closed = {split_key(key)[0] for key in yes}
    if len(no) > 3:  # The rest of a closed head goes without saying.
        no = [key for key in no if split_key(key)[0] not in closed]
    words = [event["kind"], event["acted"]]
    words += [
        sign + split_key(key)[1] for sign, keys in (("+", yes), ("-", no), ("?", unknown)) for key in keys
    ]
    if event["anchor"] is not None:
        words.append("anchor" if event["anchor"] else "no anchor")
    return " ".join(filter(None, words))
