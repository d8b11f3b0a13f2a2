"""Files that wait in the workspace to be imported, so that a reload or a restart does not lose them."""

import json
import re
import shutil
import time
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Unpack

from filelock import FileLock, Timeout

from ledger.errors import SeamsError
from ledger.files import write_atomically
from ledger.importing import ReadOptions, import_files
from ledger.progress import Progress, silent
from ledger.workspace import Workspace

_LIST = "paths.json"
_LARGE_BYTES = 10 * 2**20
_KEPT_SECONDS = 30 * 86400


@dataclass(frozen=True)
class Imported:
    pool: str
    summary: str
    rejected: int
    notes: list[str]  # The guard's warnings, if the promoted rows look mixed.


def keep_upload(workspace: Workspace, files: Iterable[tuple[str, bytes]] = (), *, place: str = "") -> str:
    """Store files given by name and content, or note a path or `hf:NAME`. Returns the upload's id."""
    _sweep(workspace)
    upload = uuid.uuid4().hex[:12]
    folder, paths = _folder(workspace, upload), []
    if place:
        paths.append(place if place.startswith("hf:") else str(Path(place).expanduser().absolute()))
    try:
        for number, (name, content) in enumerate(files):
            name = Path(name).name
            # Files lie side by side, since a batch's results look for their requests there.
            paths.append(f"files/{name}" if f"files/{name}" not in paths else f"files/{number}/{name}")
            (folder / paths[-1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / paths[-1]).write_bytes(content)
        write_atomically(folder / _LIST, json.dumps(paths))
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise SeamsError(f"The upload could not be stored in {workspace.cache}: {error.strerror}.") from error
    return upload


def upload_paths(workspace: Workspace, upload: str) -> list[str]:
    folder = _folder(workspace, upload)
    if not (folder / _LIST).exists():
        raise SeamsError("That upload was imported or discarded. Choose the files again.")
    paths = json.loads((folder / _LIST).read_bytes())
    return [path if path.startswith("hf:") else str(folder / path) for path in paths]


def is_large(paths: Sequence[str]) -> bool:
    """Whether importing these may take longer than anyone would wait at a page."""
    files = list(map(Path, paths))
    return not all(map(Path.is_file, files)) or sum(file.stat().st_size for file in files) > _LARGE_BYTES


def discard_upload(workspace: Workspace, upload: str) -> None:
    """Let an upload go. One that is being imported goes when that is done."""
    folder = _folder(workspace, upload)
    with suppress(Timeout), FileLock(folder.with_suffix(".lock"), timeout=0):
        shutil.rmtree(folder, ignore_errors=True)


def import_upload(
    workspace: Workspace,
    upload: str,
    *,
    pool: str | None = None,
    promote: bool = False,
    progress: Progress = silent,
    **options: Unpack[ReadOptions],
) -> Imported:
    """Import an upload and let it go. Asked again, as by a double click, it gives the first result."""
    folder = _folder(workspace, upload)
    with FileLock(folder.with_suffix(".lock")):
        if (receipt := folder.with_suffix(".json")).exists():
            return Imported(**json.loads(receipt.read_bytes()))
        paths = upload_paths(workspace, upload)
        done = import_files(workspace, paths, pool=pool, promote=promote, progress=progress, **options)
        summary = f"Pool {done.pool}: {done.added:,} added, {done.known:,} known, {done.rejected:,} rejected."
        summary += f" {done.promoted:,} promoted." * promote
        if done.rejected_file:
            summary += f" The rejected records, with line and cause, are in {done.rejected_file}"
        result = Imported(done.pool, summary, done.rejected, [])
        try:
            if done.promoted:
                from pipelines.mining.guard import quick_guard

                result.notes.extend(quick_guard(workspace, tranche=done.tranche, progress=progress))
        finally:  # The rows are in, whatever becomes of the guard.
            write_atomically(receipt, json.dumps(asdict(result)))
            shutil.rmtree(folder, ignore_errors=True)
    return result


def _sweep(workspace: Workspace) -> None:
    for path in (workspace.cache / "uploads").glob("*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def _folder(workspace: Workspace, upload: str) -> Path:
    if not re.fullmatch(r"[0-9a-f]{12}", upload):
        raise SeamsError("That link names no upload. Choose the files again.")
    return workspace.cache / "uploads" / upload
