"""Stored model output: logits by checkpoint and row, losses by audit, and looks at the test split."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ledger.store.connection import reading, records, scalar, writing
from ledger.workspace import Workspace

_EXACT = "regexp_full_match(path, '[a-z]+-fp32')"


def read_scores(workspace: Workspace, checkpoint: str, ids: Sequence[str]) -> dict[str, np.ndarray]:
    """The stored logits of those of `ids` that have any."""
    with reading(workspace.database) as db:
        db.register("wanted", pa.table({"row_id": pa.array(ids, pa.string())}))
        query = "SELECT row_id, logits FROM scores SEMI JOIN wanted USING (row_id) WHERE checkpoint = ?"
        found = db.execute(query, [checkpoint]).fetchnumpy()
    return dict(zip(found["row_id"], found["logits"], strict=True))


def write_scores(
    workspace: Workspace,
    checkpoint: str,
    ids: Sequence[str],
    logits: np.ndarray,
    path: str,
    *,
    replace: bool = False,
) -> None:
    """Store logits, rows by labels. A row that has a score keeps it, unless `replace`."""
    lists = pa.array(list(logits.astype(np.float32)), pa.list_(pa.float32()))
    with writing(workspace.database) as db:
        db.register("fresh", pa.table({"row_id": pa.array(ids, pa.string()), "logits": lists}))
        if replace:
            db.execute("DELETE FROM losses WHERE checkpoint = ?", [checkpoint])  # The next audit stores them.
            db.execute(
                "DELETE FROM scores WHERE checkpoint = ? AND row_id IN (SELECT row_id FROM fresh)",
                [checkpoint],
            )
        db.execute(
            """INSERT INTO scores SELECT DISTINCT ON (row_id) $1, row_id, logits, $2 FROM fresh
               WHERE row_id NOT IN (SELECT row_id FROM scores WHERE checkpoint = $1)""",
            [checkpoint, path],
        )


def score_stamp(
    workspace: Workspace, checkpoint: str, ids: Sequence[str] | pa.ChunkedArray
) -> tuple[int, int]:
    """How many of `ids` have a score, and a hash of those scores."""
    query = """SELECT count(*), coalesce(bit_xor(hash(row_id, logits)), 0)
               FROM scores SEMI JOIN wanted USING (row_id) WHERE checkpoint = ?"""
    with reading(workspace.database) as db:
        db.register("wanted", pa.table({"row_id": pa.array(ids, pa.string())}))
        return db.execute(query, [checkpoint]).fetchall()[0]


def count_exact(workspace: Workspace) -> int:
    """How many scores were computed wholly in fp32. It rises when one replaces a lossy score."""
    with reading(workspace.database) as db:
        return int(scalar(db, f"SELECT count(*) FROM scores WHERE {_EXACT}"))


def lossy_rows(workspace: Workspace, checkpoint: str, ids: Sequence[str]) -> list[str]:
    """Those of `ids` that have no score computed wholly in fp32."""
    query = f"SELECT row_id FROM scores WHERE checkpoint = ? AND {_EXACT}"
    with reading(workspace.database) as db:
        db.register("wanted", pa.table({"row_id": pa.array(ids, pa.string())}))
        return [id for (id,) in db.execute(f"FROM wanted EXCEPT {query}", [checkpoint]).fetchall()]


def known_rows(workspace: Workspace, ids: Sequence[str]) -> list[str]:
    """Those of these full ids that the ledger has a row for."""
    with reading(workspace.database) as db:
        db.register("wanted", pa.table({"row_id": pa.array(ids, pa.string())}))
        found = db.execute("SELECT row_id FROM row_status SEMI JOIN wanted USING (row_id)").fetchall()
    return [id for (id,) in found]


def count_unmatched(workspace: Workspace, checkpoint: str) -> int:
    """How many of a checkpoint's scores are for rows that the ledger does not have."""
    query = "SELECT count(*) FROM scores ANTI JOIN rows ON id = row_id WHERE checkpoint = ?"
    with reading(workspace.database) as db:
        return int(scalar(db, query, checkpoint))


def write_losses(workspace: Workspace, checkpoint: str, build: str, losses: pd.DataFrame) -> None:
    """Store an audit's `id`, `head` and `loss` columns, unless they are there already."""
    query = "SELECT 1 FROM losses WHERE checkpoint = $1 AND build = $2 LIMIT 1"
    with reading(workspace.database) as db:
        if losses.empty or db.execute(query, [checkpoint, build]).fetchall():
            return
    with writing(workspace.database) as db:
        db.register("fresh", losses[["id", "head", "loss"]])
        db.execute(
            f"INSERT INTO losses SELECT $1, $2, * FROM fresh WHERE NOT EXISTS ({query})", [checkpoint, build]
        )


def log_test_look(workspace: Workspace, checkpoint: str, build: str, kind: str) -> None:
    with writing(workspace.database) as db:
        db.execute(
            "INSERT INTO test_looks VALUES (?, ?, ?, now() AT TIME ZONE 'UTC')", [checkpoint, build, kind]
        )


def list_test_looks(workspace: Workspace) -> list[dict[str, Any]]:
    with reading(workspace.database) as db:
        return records(db, "FROM test_looks ORDER BY made_at")
