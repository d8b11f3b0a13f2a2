"""Checking that builds are intact, and that the ledger still gives them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ledger.building.catalog import list_builds, recorded, select_again
from ledger.building.folder import CHECKSUMS, FATES, SPLITS, checksums, read_manifest
from ledger.building.leakage import leaks_in
from ledger.building.writing import FATE_COLUMNS, is_whole, split_query
from ledger.errors import SeamsError
from ledger.probes import active_probes
from ledger.progress import Progress, silent
from ledger.store.connection import Connection, reading, scalar
from ledger.workspace import Workspace

_REMADE = 5  # Making a build again replays the ledger, and a workspace may hold hundreds.
_ONCE = {
    "wordings": "key",
    "group_splits": "group_id",
    "placements": "row_id",
    "text_keys": "(row_id, reads_response)",
    "builds": "id",
}


def verify_builds(workspace: Workspace, *, every: bool = False, progress: Progress = silent) -> list[str]:
    """One line for each problem. A missing folder is none, since it is made again when it is needed.

    Every folder is checked against its checksums, and the newest for leaks. The five newest builds, or
    with `every` all of them, are also made again from the ledger and compared with their files.
    """
    with reading(workspace.database) as db:
        problems = [
            f"The table {table} holds a line twice. Restore a backup."
            for table, key in _ONCE.items()
            if scalar(db, f"SELECT count(*) > count(DISTINCT {key}) FROM {table}")
        ]
    ids = list(list_builds(workspace)["id"])
    for age, id in enumerate(ids):
        progress("Checking builds", age, len(ids))
        try:
            found = list(_problems(workspace, id, remake=every or age < _REMADE, newest=not age))
        except SeamsError as error:
            found = [str(error)]
        problems += [f"Build {id}: {problem}" for problem in found]
    return problems


def _problems(workspace: Workspace, id: str, *, remake: bool, newest: bool) -> Iterator[str]:
    folder = workspace.builds / id
    remedy = f"Delete {folder}, and the workspace makes it again."
    with reading(workspace.database) as db:
        record = recorded(db, id)
        probes = active_probes(db, workspace.schema)
    assert record, "the id came from the same table"
    readable = is_whole(folder)
    if readable and (changed := _changed_files(folder, record[0])):
        readable = False
        yield f"{', '.join(changed)} changed after it was written. {remedy}"
    if not remake:
        return
    with reading(workspace.database) as db:
        select_again(db, *record)
        files = {f"{split}.parquet": split_query(split) for split in SPLITS}
        files[FATES] = f"SELECT {FATE_COLUMNS} FROM fates"
        if readable and (wrong := [name for name in files if _differs(db, folder / name, files[name])]):
            yield f"{', '.join(wrong)} is not what the ledger gives. {remedy}"
    if newest and readable:
        leaks = leaks_in(
            workspace, folder, [probe for probe in probes if probe.id in record[0]["probe_rows"]]
        )
        if count := leaks.loc[~leaks["template"], "row_id"].nunique():
            yield f"{count:,} train rows share a prompt with val, test or a probe. See `seams leaks`."


def _changed_files(folder: Path, manifest: dict[str, Any]) -> list[str]:
    written = (folder / CHECKSUMS).read_text(encoding="utf-8", errors="replace").splitlines()
    changed = [line.split()[1] for line in checksums(folder).splitlines() if line not in written]
    return changed or ([] if read_manifest(folder) == manifest else ["The manifest"])


def _differs(db: Connection, path: Path, query: str) -> bool:
    summary = "SELECT count(*), bit_xor(hash(line)) FROM ({}) line"
    stored = db.execute(summary.format("FROM read_parquet(?)"), [str(path)]).fetchall()
    return stored != db.execute(summary.format(query)).fetchall()
