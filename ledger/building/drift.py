"""Which rows of a build are no longer as they were in it."""

from ledger.building.folder import Build, split_table
from ledger.store.connection import reading
from ledger.workspace import Workspace


def changed_since(workspace: Workspace, build: Build, split: str) -> list[str]:
    """The rows of a split that have other labels now, or are no longer promoted."""
    query = """SELECT b.id FROM built b JOIN row_status s ON s.row_id = b.id
               JOIN (SELECT id, hash(labels_yes, labels_no) AS labels FROM label_states) l
                   ON l.id = s.label_state
               WHERE status <> 'promoted' OR l.labels <> hash(b.labels_yes, b.labels_no)"""
    built = split_table(build.folder, split, ["id", "labels_yes", "labels_no"])
    with reading(workspace.database) as db:
        db.register("built", built)
        return [id for (id,) in db.execute(query).fetchall()]
