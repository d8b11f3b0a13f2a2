"""Rows and their labels come into the ledger: spooled to disk first, then taken in one transaction."""

import json
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_args

from ledger.curation.labels import Labeling
from ledger.curation.log import Header, Tranche, append_query, editing, store_labelings
from ledger.curation.state import epochs, load_labelings, newest_event, renames_since, switched_off
from ledger.errors import SeamsError, unknown
from ledger.progress import Progress, silent
from ledger.rows import Origin, Row, Sighting
from ledger.schema import Rule, Schema
from ledger.store.connection import Connection, json_table, scalar, storage_errors
from ledger.text_rules import holds
from ledger.workspace import Workspace

ROW_TEXTS = (
    "id",
    "prompt",
    "response",
    "thought",
    "thought_state",
    "context",
    "raw_response",
    "raw_thought",
    "thought_form",
)
_RULES = [rule for rule in get_args(Rule) if not rule.startswith("not_")]
_NEGATED = [rule for rule in _RULES if f"not_{rule}" in get_args(Rule)]
_BATCH_ROWS = 10_000
_BATCH_CHARACTERS = 30_000_000


@dataclass(frozen=True)
class Intake:
    """What an import did. `added` and `known` sum to the number of sightings."""

    added: int
    known: int  # Already in the ledger, or earlier in the same input.
    tranche: int | None  # None if nothing was new.
    conflicts: int  # Rows that it gave labels and whose labels are now at odds; see `list_conflicts`.
    events: int = 0
    promoted: int = 0


def rule_verdicts(row: Row) -> str:
    """The column `rules` of a row."""
    verdicts = {rule: holds(rule, row.response, row.thought_state) for rule in _RULES}
    for rule in _NEGATED:  # Spares a second pass over the text.
        verdicts[f"not_{rule}"] = None if verdicts[rule] is None else not verdicts[rule]
    return ",".join([rule if yes else f"!{rule}" for rule, yes in verdicts.items() if yes is not None])


def add_sightings(
    workspace: Workspace,
    sightings: Iterable[Sighting],
    *,
    pool: str,
    promote: bool = False,
    reason: str = "",
    progress: Progress = silent,
) -> Intake:
    """Put rows in a pool, with their labels, all or nothing. Doing it twice changes nothing.

    Labels fill in unknown ones; those that differ from the row's become conflicts. `promote` admits the
    rows that are candidates, and leaves removed, edge and superseded ones as they are.
    """
    if not pool.strip():
        raise SeamsError("A pool needs a name.")
    claims = _Claims(workspace.schema)
    with _scratch(workspace) as folder:
        spool = folder / "sightings.parquet"
        total = _spool(sightings, claims, spool)
        progress("Saving", 0, 0)
        with editing(workspace) as db:
            db.execute(
                """CREATE TEMP TABLE arrived AS
                   SELECT n, id AS row_id, claim, source, line FROM read_parquet(?)""",
                [str(spool)],
            )
            added = _add_rows(db, spool)
            made = _add_events(db, claims, Header("import", reason or f"Import into {pool}"), promote)
            _add_sightings(db, spool, pool)
            return _summary(db, made, added, total - added)


def insert_rows(db: Connection, rows: Sequence[Row], rules: Sequence[str]) -> int:
    """Store those of a few thousand distinct rows that are new. The caller appends their events."""
    lines = [asdict(row) | {"rules": rules[n], "n": n} for n, row in enumerate(rows)]
    table = json_table(**dict.fromkeys((*ROW_TEXTS, "rules"), "VARCHAR"), flags="VARCHAR[]", n="BIGINT")
    query = f"""INSERT INTO rows BY NAME
                SELECT * EXCLUDE (n),
                       (SELECT coalesce(max(seq), 0) FROM rows) + row_number() OVER (ORDER BY n) AS seq
                FROM {table} ANTI JOIN rows USING (id)"""
    return int(scalar(db, query, json.dumps(lines)))


class _Claims:
    """Numbers the distinct labelings of an input."""

    def __init__(self, schema: Schema) -> None:
        self.keys = schema.label_keys()
        self.labelings: list[Labeling] = []
        self._numbers: dict[tuple[Any, ...], int] = {}

    def number(self, labels: Mapping[str, bool], origin: str) -> int | None:
        if not labels:
            return None
        key = (origin, *labels, *labels.values())
        if (number := self._numbers.get(key)) is None:
            for name in labels:
                if name not in self.keys:
                    raise unknown("label", name, self.keys)
            if origin not in get_args(Origin):
                raise unknown("origin", origin, get_args(Origin))
            number = self._numbers[key] = len(self.labelings)
            self.labelings.append(Labeling({name: bool(value) for name, value in labels.items()}, origin))
        return number


@contextmanager
def _scratch(workspace: Workspace) -> Iterator[Path]:
    with storage_errors(workspace.root):
        workspace.cache.mkdir(exist_ok=True)
        for left in (*workspace.cache.glob("intake-*"), *workspace.cache.glob("spill-*")):  # By a kill.
            with suppress(FileNotFoundError):
                if time.time() - left.stat().st_mtime > 24 * 3600:
                    shutil.rmtree(left)
        with tempfile.TemporaryDirectory(prefix="intake-", dir=workspace.cache) as folder:
            yield Path(folder)


def _spool(sightings: Iterable[Sighting], claims: _Claims, path: Path) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    text = pa.large_string()
    layout = pa.schema(
        [(name, text) for name in (*ROW_TEXTS, "rules", "source", "split", "meta")]
        + [("flags", pa.list_(pa.string())), ("line", pa.int64()), ("claim", pa.int32()), ("n", pa.int64())]
    )
    batch: list[tuple[Any, ...]] = []
    total = size = 0
    with pq.ParquetWriter(path, layout, use_dictionary=False, write_statistics=False) as writer:

        def flush() -> None:
            columns = zip(zip(*batch, strict=True), layout.types, strict=True)
            writer.write_batch(pa.record_batch([pa.array(*column) for column in columns], schema=layout))
            batch.clear()

        for total, seen in enumerate(sightings, 1):
            row = seen.row
            batch.append(
                (
                    *[getattr(row, name) for name in ROW_TEXTS],
                    rule_verdicts(row),
                    seen.source,
                    seen.split,
                    json.dumps(dict(seen.meta), default=str) if seen.meta else "{}",
                    row.flags,
                    seen.line,
                    claims.number(seen.labels, seen.origin),
                    total,
                )
            )
            size += len(row.prompt) + len(row.raw_response or row.response or "") + len(row.context or "")
            if len(batch) >= _BATCH_ROWS or size >= _BATCH_CHARACTERS:
                flush()
                size = 0
        if batch:
            flush()
    return total


def _add_rows(db: Connection, spool: Path) -> int:
    added = scalar(
        db,
        """CREATE TEMP TABLE fresh AS
           SELECT n, (SELECT coalesce(max(seq), 0) FROM rows) + row_number() OVER (ORDER BY n) AS seq
           FROM (SELECT min(n) AS n FROM arrived ANTI JOIN row_status USING (row_id) GROUP BY row_id)""",
    )
    if added:
        db.execute(
            f"""INSERT INTO rows BY NAME
                SELECT {", ".join(ROW_TEXTS)}, flags, rules, seq FROM read_parquet(?) JOIN fresh USING (n)""",
            [str(spool)],
        )
    return int(added)


def _add_events(db: Connection, claims: _Claims, header: Header, promote: bool) -> Tranche:
    ids = store_labelings(db, claims.labelings)
    query = f"""
        WITH said AS (
            SELECT row_id, labeling, min(n) AS n
            FROM arrived LEFT JOIN {json_table(claim="INTEGER", labeling="BIGINT")} USING (claim)
            GROUP BY row_id, labeling
        ), heard AS (
            SELECT row_id, coalesce(now, labeling) AS labeling
            FROM event_log LEFT JOIN {json_table(labeling="BIGINT", now="BIGINT")} USING (labeling)
            WHERE kind IN ('import', 'label') AND id NOT IN {switched_off()}
        )
        SELECT *, NULL AS anchor, NULL AS link, NULL AS target FROM (
            SELECT 2 * n AS place, row_id, if(n IN (FROM fresh SELECT n), 'import', 'label') AS kind, labeling
            FROM said ANTI JOIN heard USING (row_id, labeling)
            WHERE kind = 'import' OR labeling IS NOT NULL
            UNION ALL
            SELECT 2 * min(n) + 1, row_id, 'promote', NULL FROM arrived
            WHERE {promote} AND row_id NOT IN (SELECT row_id FROM row_status WHERE status != 'candidate')
            GROUP BY row_id
        )"""
    numbered = [{"claim": number, "labeling": labeling} for number, labeling in enumerate(ids)]
    return append_query(db, header, query, json.dumps(numbered), json.dumps(_renamed_labelings(db)))


def _renamed_labelings(db: Connection) -> list[dict[str, int]]:
    """The id that each stored labeling would have under today's label names."""
    if not any(epoch.renames for epoch in epochs(db)):
        return []
    renames, lines = renames_since(db), []
    stored = [labeling for (labeling,) in db.execute("SELECT id FROM labelings").fetchall()]
    for labeling, said in load_labelings(db, stored).items():
        lines.append({"labeling": labeling, "now": said.renamed(renames).record()["id"]})
    return lines


def _add_sightings(db: Connection, spool: Path, pool: str) -> None:
    db.execute(
        """INSERT INTO sightings
           WITH new AS (
               SELECT min(n) AS n FROM arrived a
               ANTI JOIN (FROM sightings WHERE pool = $pool) s
                   ON s.row_id = a.row_id AND s.source = a.source AND s.line IS NOT DISTINCT FROM a.line
               GROUP BY row_id, source, line
           )
           SELECT $pool, id, source, line, split, meta,
                  (SELECT coalesce(max(seq), 0) FROM sightings) + n, $event
           FROM read_parquet($spool) SEMI JOIN new USING (n)""",
        {"pool": pool, "spool": str(spool), "event": newest_event(db)},
    )


def _summary(db: Connection, made: Tranche, added: int, known: int) -> Intake:
    ((promoted, conflicts),) = db.execute(
        """SELECT count(*) FILTER (kind = 'promote'),
                  count(DISTINCT row_id) FILTER (labeling IS NOT NULL AND row_id IN (
                      SELECT row_id FROM row_state WHERE len(conflicts) > 0))
           FROM event_log WHERE tranche = ?""",
        [made.tranche],
    ).fetchall()
    return Intake(added, known, made.tranche, conflicts, made.events, promoted)
