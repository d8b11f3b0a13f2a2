"""One edit of many rows, with a preview that is the edit itself, rolled back."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from ledger.curation.edits import Action, Decision, StaleView, label_values, refuse_contradictions
from ledger.curation.labels import Labeling
from ledger.curation.log import Header, Tranche, append_query, editing, store_labelings
from ledger.curation.state import newest_event
from ledger.errors import SeamsError, unknown
from ledger.schema import split_key
from ledger.store.connection import Connection, json_list, scalar
from ledger.workspace import Workspace

_STATUS_AFTER = {"promote": "promoted", "remove": "removed", "edge": "edge"}


@dataclass(frozen=True)
class BulkEdit:
    """What a bulk edit did, or under `dry_run` would do."""

    tranche: int | None
    events: int
    rows: int  # Those that were named.
    changed: int  # Those whose status or labels differ afterwards.
    effects: dict[str, int]  # Rows by change, such as 'candidate → promoted' or 'gain legal_refusal'.
    splits: dict[str, int]  # The changed rows by their split in the newest build.
    as_of: int  # The newest event before it.

    @property
    def summary(self) -> str:
        if not self.changed:
            return "No row changes."
        effects = "; ".join(f"{count:,} {effect}" for effect, count in self.effects.items())
        splits = ", ".join(f"{count:,} in {split}" for split, count in self.splits.items())
        return f"Changes {self.changed:,} of {self.rows:,}: {effects}." + f" Of them, {splits}." * bool(
            splits
        )


def bulk_edit(
    workspace: Workspace,
    numbers: Iterable[int],
    action: Action | None = None,
    *,
    set: Mapping[str, str | Sequence[str]] | None = None,
    add: Sequence[str] = (),
    drop: Sequence[str] = (),
    clear: Sequence[str] = (),
    reason: str = "",
    dry_run: bool = False,
    as_of: int | None = None,
) -> BulkEdit:
    """Promote, remove, send to edge or relabel the rows with these `row_numbers`, as one tranche.

    Superseded rows are passed over. With the `as_of` of a dry run, the edit is refused if one of its rows
    has changed since.
    """
    if action and action not in get_args(Action):
        raise unknown("action", action, get_args(Action))
    values = label_values(workspace.schema, Decision("", None, set or {}, add, drop, clear))
    if not (action or values):
        raise SeamsError("Nothing to change: give an action, or a label to set, add, drop or clear.")
    numbers = [int(number) for number in numbers]
    with editing(workspace) as db:
        before = newest_event(db)
        db.execute(
            f"""CREATE TEMP TABLE chosen AS
                SELECT row_id, seq, status, label_state, version FROM rows JOIN row_status ON row_id = id
                WHERE seq IN {json_list("BIGINT")} AND status != 'superseded'""",
            [json.dumps(numbers)],
        )
        if as_of is not None and (
            stale := scalar(db, "SELECT count(*) FROM chosen WHERE version > ?", as_of)
        ):
            raise StaleView(
                f"{stale:,} of the rows changed since the preview. Nothing was saved. Look again."
            )
        made = _append(db, Header(action or "relabel", reason), action, values)
        refuse_contradictions(db, workspace.schema, made)
        changed, effects, splits = _differences(db)
        if dry_run:
            db.rollback()
            db.begin()
    tranche = None if dry_run else made.tranche
    return BulkEdit(tranche, made.events, len(numbers), changed, effects, splits, before)


def _append(db: Connection, header: Header, action: str | None, values: dict[str, bool | None]) -> Tranche:
    rest = "NULL AS anchor, NULL AS link, NULL AS target FROM chosen"
    parts = []
    if values:
        (labeling,) = store_labelings(db, [Labeling(values, "person")])
        parts.append(f"SELECT 2 * seq AS place, row_id, 'relabel' AS kind, {labeling} AS labeling, {rest}")
    if action:
        parts.append(
            f"""SELECT 2 * seq + 1 AS place, row_id, '{action}' AS kind, NULL AS labeling, {rest}
                WHERE status != '{_STATUS_AFTER[action]}'"""
        )
    return append_query(db, header, " UNION ALL ".join(parts))


def _differences(db: Connection) -> tuple[int, dict[str, int], dict[str, int]]:
    groups = db.execute(
        """SELECT old.status, new.status, was.labels_yes, was.labels_no, new.labels_yes, new.labels_no,
                  split, count(*)
           FROM chosen old JOIN label_states was ON was.id = old.label_state
           JOIN row_state new USING (row_id) LEFT JOIN newest_build_rows USING (row_id)
           GROUP BY ALL ORDER BY ALL"""
    ).fetchall()
    changed, effects, splits = 0, Counter[str](), Counter[str]()
    for old, new, was_yes, was_no, yes, no, split, count in groups:
        found = [f"{old} → {new}"] * (old != new)
        found += [f"gain {split_key(key)[1]}" for key in yes if key not in was_yes]
        found += [f"lose {split_key(key)[1]}" for key in was_yes if key not in yes]
        if not found and was_no != no:
            found = ["change only in which labels are known to be no"]
        if found:
            changed += count
            effects.update(dict.fromkeys(found, count))
            splits.update({split: count} if split else {})
    return changed, dict(effects.most_common()), dict(splits.most_common())
