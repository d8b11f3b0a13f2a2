"""Recording which rows are copies of each other. This depends on text alone, so it is done once a row."""

import hashlib
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ledger.building.settings import LOWEST_SIMILARITY
from ledger.building.similarity import candidates, comparer, fold
from ledger.building.wordings import wording_of
from ledger.building.writing import empty_draft
from ledger.progress import Progress
from ledger.store.connection import reading, scalar, writing
from ledger.workspace import Workspace

_STOCK_ANSWER = 300  # Bytes. An answer this short says little about which question it answers.
_PART_ROWS = 50_000


class _Streams(NamedTuple):
    group_id: str
    context: bytes
    prompt: bytes
    response: bytes
    thought: bytes
    thought_state: bytes

    def key(self) -> str:
        # Folded text holds no line break, so joining on one is unambiguous.
        return hashlib.sha256(b"\n".join((self.group_id.encode(), *self[1:]))).hexdigest()[:32]


def record_copies(workspace: Workspace, reads_response: bool, progress: Progress) -> None:
    """Give every placed row a text key, and record the near copies within each group that has a new row."""
    parts = _spool(workspace, reads_response)
    for done, path in enumerate(parts):
        progress("Finding duplicates", done, len(parts))
        with pa.OSFile(str(path)) as file:
            keys, pairs = _compare(pa.ipc.open_stream(file), reads_response)
        path.unlink()
        with writing(workspace.database) as db:
            db.register("new_keys", keys)
            db.register("new_pairs", pairs)
            db.execute("INSERT INTO text_keys SELECT row_id, ?, key FROM new_keys", [reads_response])
            db.execute("INSERT INTO near_copies FROM new_pairs")


def _spool(workspace: Workspace, reads_response: bool) -> list[Path]:
    """Deal the groups that have a new row into files that each fit in memory, in one pass over the text."""
    answer = ("response", "thought", "thought_state")
    columns = ", ".join(name if reads_response else f"NULL::VARCHAR AS {name}" for name in answer)
    with reading(workspace.database) as db, ExitStack() as files:
        total = scalar(
            db,
            """CREATE OR REPLACE TEMP TABLE wanted AS
               SELECT row_id, key, group_id FROM placements
               LEFT JOIN (FROM text_keys WHERE reads_response = ?) USING (row_id)
               QUALIFY bool_or(key IS NULL) OVER (PARTITION BY group_id)""",
            reads_response,
        )
        if not total:
            return []
        folder = empty_draft(workspace.builds)
        paths = [folder / f"{part}.arrow" for part in range(math.ceil(total / _PART_ROWS))]
        rows = db.sql(
            f"""SELECT hash(group_id) % {len(paths)}, row_id, key, group_id, context, prompt, {columns}
                FROM rows JOIN wanted ON id = row_id"""
        ).to_arrow_reader(8192)
        layout = rows.schema.remove(0)
        writers = [files.enter_context(pa.ipc.new_stream(str(path), layout)) for path in paths]
        for batch in rows:
            parts = batch.column(0).to_numpy()
            for part, writer in enumerate(writers):
                writer.write_batch(batch.remove_column(0).filter(parts == part))
    return paths


def _compare(batches: Iterable[pa.RecordBatch], reads_response: bool) -> tuple[pa.Table, pa.Table]:
    streams: dict[str, _Streams] = {}
    old: set[str] = set()
    new: dict[str, str] = {}
    for batch in batches:
        for row_id, key, group, *texts in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            row = _Streams(group, *map(fold, texts))
            if key is None:
                key = new[row_id] = row.key()
            else:
                old.add(key)
            streams[key] = row
    keys = sorted(streams)
    rows = [streams[key] for key in keys]
    fresh = np.array([key not in old for key in keys], bool)
    found = _near_copies(rows, fresh, reads_response)
    return (
        pa.table({"row_id": pa.array(new, pa.string()), "key": pa.array(new.values(), pa.string())}),
        pa.table(
            {
                "first_key": pa.array([keys[a] for a, _, _ in found], pa.string()),
                "second_key": pa.array([keys[b] for _, b, _ in found], pa.string()),
                "similarity": pa.array([similarity for _, _, similarity in found], pa.float64()),
            }
        ),
    )


def _near_copies(
    rows: Sequence[_Streams], fresh: np.ndarray, reads_response: bool
) -> list[tuple[int, int, float]]:
    _, groups, sizes = np.unique([row.group_id for row in rows], return_inverse=True, return_counts=True)
    shared = np.flatnonzero(sizes[groups] > 1)
    texts = [
        rows[n].response + rows[n].thought if reads_response else rows[n].prompt for n in shared.tolist()
    ]
    compare = comparer()
    found = []
    for first, second in candidates(texts, LOWEST_SIMILARITY, scopes=groups[shared], fresh=fresh[shared]):
        a, b = int(shared[first]), int(shared[second])
        similarity = _similarity(rows[a], rows[b], reads_response, compare)
        if similarity >= LOWEST_SIMILARITY:
            found.append((a, b, similarity))
    return found


def _similarity(
    a: _Streams, b: _Streams, reads_response: bool, compare: Callable[[bytes, bytes], float]
) -> float:
    """That of the least similar stream, so that a long shared part cannot hide a short different one."""
    if a.thought_state != b.thought_state:
        return 0.0
    stock = reads_response and min(len(a.response), len(b.response)) < _STOCK_ANSWER
    if stock and a.prompt != b.prompt and wording_of(a.prompt.decode()) != wording_of(b.prompt.decode()):
        return 0.0
    return min(map(compare, a[1:5], b[1:5]))
