"""Which tranche last edited a row's labels."""

from ledger.curation.state import switched_off
from ledger.store.connection import reading
from ledger.workspace import Workspace


def last_relabels(workspace: Workspace, head: str, event: int) -> dict[str, int]:
    """By row id, the newest tranche that relabelled it on `head` and still stood at `event`."""
    with reading(workspace.database) as db:
        return dict(
            db.execute(
                f"""SELECT row_id, max(tranche) FROM event_log
                    WHERE kind = 'relabel' AND id <= ? AND id NOT IN {switched_off(event)} AND labeling IN (
                        SELECT id FROM (SELECT id, unnest(labels_yes || labels_no) AS key FROM labelings)
                        WHERE split_part(key, '/', 1) = ?)
                    GROUP BY row_id""",
                [event, head],
            ).fetchall()
        )
