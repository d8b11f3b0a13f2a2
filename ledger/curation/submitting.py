"""Edits from a sender that may have to send them again, and that does not wait for one before the next.

Each has a `token` of the sender's choice, which becomes its tranche's uid. So an edit is applied once,
however often it arrives and whatever restarts in between.
"""

import uuid
from collections.abc import Mapping, Sequence

from ledger.curation.edits import Decision, append_decisions, require_editable
from ledger.curation.log import Header, Tranche, editing, listed
from ledger.curation.reverting import append_revert
from ledger.store.connection import Connection
from ledger.workspace import Workspace


def submit(
    workspace: Workspace,
    token: str,
    decisions: Sequence[Decision],
    *,
    seen: Mapping[str, int],
    after: Sequence[str] = (),
    reason: str = "",
) -> Tranche:
    """Like `decide`. `after` names the sender's own earlier edits, which do not make `seen` stale."""
    with editing(workspace) as db:
        if made := _tranche_of(db, token):
            return made
        header = Header("review", reason, uid=_uid(token))
        return append_decisions(db, workspace.schema, decisions, header, "person", _known(db, seen, after))


def withdraw(
    workspace: Workspace,
    token: str,
    target: str,
    *,
    seen: Mapping[str, int],
    after: Sequence[str] = (),
    reason: str = "",
) -> Tranche:
    """Undo the edit whose token is `target`. If that one appended nothing, neither does this."""
    with editing(workspace) as db:
        if made := _tranche_of(db, token):
            return made
        if not (taken := _tranche_of(db, target)):
            return Tranche(None, 0)
        require_editable(db, seen, _known(db, seen, [*after, target]))
        done = append_revert(db, Header("undo", reason, taken.tranche, uid=_uid(token)))
        return Tranche(done.tranche, done.events)


def _uid(token: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_OID, token).hex


def _tranche_of(db: Connection, token: str) -> Tranche | None:
    query = "SELECT id, last_event - first_event + 1 FROM tranches WHERE uid = ?"
    return next((Tranche(*line) for line in db.execute(query, [_uid(token)]).fetchall()), None)


def _known(db: Connection, seen: Mapping[str, int], after: Sequence[str]) -> dict[str, int]:
    """The newest version of each row that the sender has seen or made."""
    made = {}
    if after:
        query = f"""SELECT row_id, max(id) FROM event_log
                    WHERE tranche IN (SELECT id FROM tranches WHERE uid IN {listed(map(_uid, after))})
                    GROUP BY row_id"""
        made = dict(db.execute(query).fetchall())
    return {row: max(version, made.get(row, 0)) for row, version in seen.items()}
