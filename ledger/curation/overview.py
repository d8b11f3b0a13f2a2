"""What happened so far: pools and their yield, tranches, a row's history, open conflicts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ledger.curation.labels import contradictions
from ledger.curation.listing import frame
from ledger.curation.log import listed, resolve_ids
from ledger.curation.state import recorded_schema, replays, switched_off
from ledger.schema import split_key
from ledger.store.connection import reading, records, scalar
from ledger.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


def _query(workspace: Workspace, sql: str, *parameters: object, **kinds: type) -> "pd.DataFrame":
    with reading(workspace.database) as db:
        lines = records(db, sql, *parameters)
        return frame(lines, [column[0] for column in db.description], **kinds)


def list_pools(workspace: Workspace) -> "pd.DataFrame":
    """Each pool with its count of `rows`, of those `reviewed` (decided on or relabelled), and by status.

    `yield` is the promoted share of the reviewed rows.
    """
    counts = dict.fromkeys(("rows", "reviewed", "candidates", "promoted", "removed", "edge"), int)
    return _query(
        workspace,
        f"""WITH members AS (SELECT pool, row_id, min(seq) AS seq FROM sightings GROUP BY ALL)
            SELECT pool, count(*) AS rows,
                   count(*) FILTER (status != 'candidate' OR row_id IN (
                       SELECT row_id FROM event_log WHERE kind = 'relabel' AND id NOT IN {switched_off()}
                   )) AS reviewed,
                   count(*) FILTER (status = 'candidate') AS candidates,
                   count(*) FILTER (status = 'promoted') AS promoted,
                   count(*) FILTER (status = 'removed') AS removed,
                   count(*) FILTER (status = 'edge') AS edge,
                   promoted / nullif(reviewed, 0) AS yield
            FROM members JOIN row_status USING (row_id) GROUP BY pool ORDER BY min(seq)""",
        **counts,
        **{"yield": float},
    )


def pool_names(workspace: Workspace) -> list[str]:
    """The pools, oldest first, without the cost of counting their rows."""
    with reading(workspace.database) as db:
        query = "SELECT pool FROM sightings GROUP BY pool ORDER BY min(seq)"
        return [name for (name,) in db.execute(query).fetchall()]


def newest_tranche(workspace: Workspace) -> int:
    """The id of the last tranche, or 0. No row has changed while it stays the same."""
    with reading(workspace.database) as db:
        return int(scalar(db, "SELECT coalesce(max(id), 0) FROM tranches"))


def list_tranches(workspace: Workspace, *, limit: int | None = None) -> "pd.DataFrame":
    """Tranches, newest first: `id`, `kind`, `who`, `when` (UTC), `reason`, `events`, `rows`, `reverted`.

    `target` is the tranche that a revert, undo or redo took back.
    """
    return _query(
        workspace,
        f"""WITH shown AS (FROM tranches ORDER BY id DESC LIMIT ?), counts AS (
                SELECT tranche AS id, count(*) AS events, count(DISTINCT row_id) AS rows,
                       bool_and((coalesce(target, e.id) IN {switched_off()}) != (kind = 'revert')) AS reverted
                FROM event_log e WHERE tranche IN (SELECT id FROM shown) GROUP BY tranche
            )
            SELECT id, kind, who, made_at AS "when", reason, events, rows, reverted, target
            FROM shown JOIN counts USING (id) ORDER BY id DESC""",
        limit,
        id=int,
        events=int,
        rows=int,
        reverted=bool,
    )


def history(workspace: Workspace, id: str) -> "pd.DataFrame":
    """Every event on a row and on the rows that it corrects, oldest first. `change` puts each in words."""
    with reading(workspace.database) as db:
        (row,) = resolve_ids(db, id).values()
        lines = records(
            db,
            f"""WITH RECURSIVE lineage(row_id) AS (
                    SELECT ?
                    UNION SELECT link FROM event_log JOIN lineage USING (row_id) WHERE kind = 'inherit'
                )
                SELECT e.id AS event, e.tranche, e.row_id AS id, e.kind, e.who, e.made_at AS "when", e.reason,
                       e.id IN {switched_off()} AS reverted, e.* EXCLUDE (
                           id, tranche, row_id, kind, who, made_at, reason)
                FROM events e WHERE row_id IN (FROM lineage) ORDER BY event""",
            row,
        )
        columns = [column[0] for column in db.description]
    for line in lines:
        yes, no = line["labels_yes"] or [], line["labels_no"] or []
        closed = {split_key(key)[0] for key in yes}
        if len(no) > 3:  # The rest of a closed head goes without saying.
            no = [key for key in no if split_key(key)[0] not in closed]
        signed = (("+", yes), ("-", no), ("?", line["labels_unknown"] or []))
        words = [sign + split_key(key)[1] for sign, keys in signed for key in keys]
        if line["anchor"] is not None:
            words.append("anchor" if line["anchor"] else "no anchor")
        if line["link"]:
            words.append(f"{'by' if line['kind'] == 'supersede' else 'from'} {line['link'][:12]}")
        if line["target"]:
            words.append(f"event {line['target']}")
        line["change"] = " ".join(words)
    return frame(lines, [*columns, "change"], event=int, tranche=int, reverted=bool)


def list_conflicts(
    workspace: Workspace, *, limit: int | None = None, ids: Sequence[str] | None = None
) -> "pd.DataFrame":
    """Rows whose labels are at odds, a line for each row and head. A relabel of the labels named settles it.

    `kind` is `dispute` if a source says otherwise, and `contradiction` if two labels exclude each other.
    """
    with reading(workspace.database) as db:
        schema = recorded_schema(db)
        among = "true" if ids is None else f"id IN {listed(resolve_ids(db, ids).values())}"
        found = records(
            db,
            f"""SELECT id, status, version, prompt, response, labels_yes
               FROM rows JOIN row_state ON row_id = id
               WHERE len(conflicts) > 0 AND status NOT IN ('removed', 'superseded') AND {among}
               ORDER BY seq LIMIT ?""",
            limit,
        )
        played = replays(db, listed(line["id"] for line in found))
    lines = []
    for row in found:
        for first, second in contradictions(schema, row["labels_yes"]):
            cause = f"{split_key(first)[1]} and {split_key(second)[1]} exclude each other"
            about = {"head": split_key(first)[0], "labels": [first, second], "cause": cause}
            lines.append(row | about | {"kind": "contradiction"})
        disputes = played[row["id"]].disputes()
        for head in schema.heads:
            if said := {key: claim for key, claim in disputes.items() if split_key(key)[0] == head}:
                words = [("" if value else "not ") + split_key(key)[1] for key, (value, _) in said.items()]
                origins = " or ".join(sorted({origin for _, origin in said.values()}))
                cause = f"another source ({origins}) says {', '.join(words)}"
                lines.append(row | {"head": head, "labels": list(said), "cause": cause, "kind": "dispute"})
    columns = ["id", "head", "kind", "cause", "labels", "status", "version", "prompt", "response"]
    return frame(lines, columns, version=int)
