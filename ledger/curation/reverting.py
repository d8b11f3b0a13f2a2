"""Revert, undo and redo. They append events that switch earlier ones off or on; nothing is erased."""

from dataclasses import dataclass
from typing import Any

from ledger.curation.labels import Labeling
from ledger.curation.log import Header, append_query, editing, rows_of, whoami
from ledger.curation.state import renames_since, switched_off
from ledger.errors import SeamsError
from ledger.schema import split_key
from ledger.store.connection import Connection, records, scalar
from ledger.workspace import Workspace

_VERDICTS = "('promote', 'remove', 'edge', 'supersede')"


@dataclass(frozen=True)
class RevertConflict:
    """A row that the revert does not simply take back to how it was."""

    id: str
    tranche: int | None  # The later tranche whose edit is kept; None if the labels end up at odds.
    cause: str


@dataclass(frozen=True)
class Reverted:
    """What a revert, undo or redo appended, or under `dry_run` would append."""

    tranche: int | None
    events: int
    reverted: int  # The tranche that was taken back.
    conflicts: tuple[RevertConflict, ...]


def revert(workspace: Workspace, tranche: int, *, reason: str = "", dry_run: bool = False) -> Reverted:
    """Make the ledger as if a tranche had never been, keeping later edits. A revert can be reverted.

    `dry_run` gives the conflicts and changes nothing. The rows of a reverted import stay, as candidates.
    """
    with editing(workspace) as db:
        done = append_revert(db, Header("revert", reason, int(tranche)))
        if dry_run:
            db.rollback()
            db.begin()
            return Reverted(None, done.events, done.reverted, done.conflicts)
        return done


def undo(workspace: Workspace) -> Reverted:
    """Take back your newest tranche that still stands. Other people's are passed over."""
    return _step(workspace, "undo")


def redo(workspace: Workspace) -> Reverted:
    """Bring back what your last undo took, unless you have edited since."""
    return _step(workspace, "redo")


def _step(workspace: Workspace, kind: str) -> Reverted:
    with editing(workspace) as db:
        stacks: dict[str, list[int]] = {"undo": [], "redo": []}
        query = "SELECT id, kind, target FROM tranches WHERE who = ? AND kind != 'schema' ORDER BY id"
        for tranche, made_by, target in db.execute(query, [whoami()]).fetchall():
            if made_by not in stacks:
                stacks["redo"].clear()
            elif target in stacks[made_by]:
                stacks[made_by].remove(target)
            stacks["redo" if made_by == "undo" else "undo"].append(tranche)
        for tranche in reversed(stacks[kind]):
            if scalar(db, f"SELECT count(*) FROM ({_switches(tranche)})"):
                reason = scalar(db, "SELECT reason FROM tranches WHERE id = ?", tranche)
                return append_revert(db, Header(kind, reason, tranche))
        raise SeamsError(f"There is nothing to {kind}.")


def _switches(tranche: int) -> str:
    """A query for the events that take back what still stands of a tranche."""
    return f"""
        SELECT id AS place, row_id, if(e.kind = 'revert', 'restore', 'revert') AS kind, NULL AS labeling,
               NULL AS anchor, NULL AS link, coalesce(e.target, id) AS target
        FROM event_log e
        WHERE tranche = {tranche} AND (coalesce(e.target, id) IN {switched_off()}) = (e.kind = 'revert')"""


def append_revert(db: Connection, header: Header) -> Reverted:
    tranche = header.target or 0
    kind = scalar(db, "SELECT kind FROM tranches WHERE id = ?", tranche)
    if kind is None:
        raise SeamsError(f"There is no tranche {tranche}. `seams tranches` lists them.")
    if kind == "schema":
        raise SeamsError(f"Tranche {tranche} changed the label schema. Change it back with `seams labels`.")
    db.execute(
        f"""CREATE TEMP TABLE at_odds AS
            SELECT row_id, conflicts FROM row_state
            WHERE len(conflicts) > 0 AND row_id IN {rows_of(tranche)}"""
    )
    made = append_query(db, header, _switches(tranche))
    if made.tranche is None:
        raise SeamsError(f"Tranche {tranche} is already reverted.")
    conflicts = _overlaps(db, made.tranche)
    for row, heads in db.execute(
        f"""SELECT row_id, s.conflicts FROM row_state s LEFT JOIN at_odds a USING (row_id)
            WHERE row_id IN {rows_of(made.tranche)}
              AND NOT list_has_all(coalesce(a.conflicts, []), s.conflicts)
            ORDER BY row_id"""
    ).fetchall():
        conflicts.append(RevertConflict(row, None, f"its labels are then at odds on {', '.join(heads)}"))
    return Reverted(made.tranche, made.events, tranche, tuple(conflicts))


def _overlaps(db: Connection, reverting: int) -> list[RevertConflict]:
    """Later events that decide the same thing as an event that the tranche `reverting` switches."""
    lists = "{0}.labels_yes || {0}.labels_no || {0}.labels_unknown"
    pairs = records(
        db,
        f"""WITH switched AS (SELECT target FROM event_log WHERE tranche = {reverting})
            SELECT old.row_id, old.id AS old_event, new.id AS new_event, new.tranche, new.kind, t.who,
                   {lists.format("a")} AS old_keys, b.labels_yes, b.labels_no, b.labels_unknown, b.origin
            FROM event_log old
            JOIN event_log new ON new.row_id = old.row_id AND new.tranche > old.tranche
            JOIN tranches t ON t.id = new.tranche
            LEFT JOIN labelings a ON a.id = old.labeling LEFT JOIN labelings b ON b.id = new.labeling
            WHERE old.id IN (FROM switched) AND new.id NOT IN (FROM switched)
              AND new.id NOT IN {switched_off()}
              AND ((old.kind IN {_VERDICTS} AND new.kind IN {_VERDICTS})
                   OR (old.labeling IS NOT NULL AND new.labeling IS NOT NULL))
            ORDER BY new.id""",
    )
    renames = renames_since(db) if pairs else {}
    found = (RevertConflict(pair["row_id"], pair["tranche"], _cause(pair, renames)) for pair in pairs)
    return [conflict for conflict in dict.fromkeys(found) if conflict.cause]


def _cause(pair: dict[str, Any], renames: dict[str, str]) -> str:
    if pair["origin"] is None:
        return f"a later {pair['kind']} by {pair['who']} is kept"
    later = Labeling.from_record(pair).renamed(renames).values
    heads = sorted({split_key(key)[0] for key in pair["old_keys"] if renames.get(key, key) in later})
    return f"a later edit of {', '.join(heads)} by {pair['who']} is kept" if heads else ""
