"""Where a row went in a build, and how two builds differ."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import duckdb

from ledger.building.catalog import get_build, list_builds
from ledger.building.folder import FATES, REASONS, SPLITS, read_fates
from ledger.curation.log import resolve_ids
from ledger.errors import SeamsError, unknown
from ledger.store.connection import reading, records, scalar
from ledger.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Fate:
    """Where one row went in one build."""

    row_id: str
    build: str
    reason: str  # A key of the build's funnel.
    explanation: str
    edited_since: bool  # The row has events that this build has not seen.
    split: str | None = None  # None if the row was left out.
    group_id: str | None = None
    other_row: str | None = None  # The duplicate kept instead, or the one whose labels conflict.
    similarity: float | None = None


@dataclass(frozen=True)
class BuildDiff:
    """What changed from one build to another."""

    old: str
    new: str
    train_changed: bool  # Between these two builds.
    splits: "pd.DataFrame"  # split, before, after, added, removed, relabelled.
    labels: "pd.DataFrame"  # split, head, label, before, after, gained, lost; where any row changed.
    rows: "pd.DataFrame"  # id, before, after (its splits), gained, lost (its yes labels); changed rows.


def why(workspace: Workspace, id: str, *, build: str | None = None) -> Fate:
    """Where a row went in a build, the newest by default, and why."""
    made = get_build(workspace, build)
    with reading(workspace.database) as db:
        (row,) = resolve_ids(db, id).values()
        found = records(db, "FROM read_parquet(?) WHERE row_id = ?", str(made.folder / FATES), row)
        edited = scalar(db, "SELECT version > ? FROM row_state WHERE row_id = ?", made.event, row)
    fate = found[0] if found else {"row_id": row, "reason": "candidate"}
    return Fate(**fate, build=made.id, explanation=REASONS[fate["reason"]], edited_since=edited)


def list_fates(
    workspace: Workspace, *, build: str | None = None, reason: str | None = None, limit: int | None = None
) -> "pd.DataFrame":
    """The fate of every row but the candidates: row_id, split, reason, group_id, other_row, similarity."""
    if reason == "candidate":
        raise SeamsError("A build does not list candidates. Use `seams rows --status candidate`.")
    if reason is not None and reason not in REASONS:
        raise unknown("reason", reason, REASONS)
    return read_fates(get_build(workspace, build).folder, reason=reason, limit=limit)


def diff_builds(
    workspace: Workspace, *, old: str | None = None, new: str | None = None, limit: int | None = None
) -> BuildDiff:
    """Compare two builds by split, label and row. By default, the newest with the one before it.

    `limit` cuts the list of changed rows short. The counts are of them all.
    """
    from ledger.building.frames import plain_frame

    after = get_build(workspace, new)
    if old is None:
        ids = list(list_builds(workspace)["id"])
        if after.id == ids[-1]:
            raise SeamsError(f"There is no build before {after.id} to compare it with.")
        old = ids[ids.index(after.id) + 1]
    before = get_build(workspace, old)
    with duckdb.connect() as db:
        for name, made in (("old", before), ("new", after)):
            db.execute(
                f"""CREATE TABLE {name} AS SELECT id, parse_filename(filename, true) AS split, labels_yes,
                    hash(labels_yes, labels_no) AS labeling FROM read_parquet(?, filename = true)""",
                [[f"{made.folder / split}.parquet" for split in SPLITS]],
            )
        db.execute(_PAIRED)
        by_row = _BY_ROW if limit is None else f"{_BY_ROW} LIMIT {int(limit)}"
        frames = [plain_frame(db.sql(query).to_arrow_table()) for query in (_BY_SPLIT, _BY_LABEL, by_row)]
    return BuildDiff(before.id, after.id, before.train_fingerprint != after.train_fingerprint, *frames)


_PAIRED = f"""
    CREATE TABLE splits AS SELECT unnest({list(SPLITS)}) AS split, unnest(range({len(SPLITS)})) AS place;
    CREATE TABLE paired AS
    SELECT id, split, old.split IS NOT NULL AS was, new.split IS NOT NULL AS stays,
           old.labeling <> new.labeling AS relabelled,
           coalesce(old.labels_yes, []) AS had, coalesce(new.labels_yes, []) AS has
    FROM old FULL JOIN new USING (id, split)"""
_BY_SPLIT = """
    SELECT split, count(id) FILTER (was) AS before, count(id) FILTER (stays) AS after,
           count(id) FILTER (NOT was) AS added, count(id) FILTER (NOT stays) AS removed,
           count(id) FILTER (relabelled) AS relabelled
    FROM splits LEFT JOIN paired USING (split) GROUP BY split, place ORDER BY place"""
_BY_LABEL = """
    SELECT split, split_part(key, '/', 1) AS head, split_part(key, '/', 2) AS label,
           sum(if(key IN had, size, 0))::BIGINT AS before, sum(if(key IN has, size, 0))::BIGINT AS after,
           sum(if(key IN had, 0, size))::BIGINT AS gained, sum(if(key IN has, 0, size))::BIGINT AS lost
    FROM (SELECT *, unnest(list_distinct(had || has)) AS key
          FROM (SELECT split, had, has, count(*) AS size FROM paired GROUP BY ALL))
    JOIN splits USING (split) GROUP BY split, place, key HAVING gained + lost > 0 ORDER BY place, key"""
_BY_ROW = """
    SELECT id, old.split AS before, new.split AS after,
           [k FOR k IN coalesce(new.labels_yes, []) IF k NOT IN coalesce(old.labels_yes, [])] AS gained,
           [k FOR k IN coalesce(old.labels_yes, []) IF k NOT IN coalesce(new.labels_yes, [])] AS lost
    FROM old FULL JOIN new USING (id)
    WHERE old.split IS DISTINCT FROM new.split OR old.labeling <> new.labeling ORDER BY id"""
