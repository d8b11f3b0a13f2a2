"""Downloading a public set's files at a pinned commit, each checked against its SHA-256."""

import hashlib
import http.client
import os
import posixpath
import urllib.request
import uuid
from dataclasses import dataclass
from pathlib import Path

from ledger.errors import SeamsError, unknown
from ledger.importing.presets import all_presets
from ledger.progress import Progress, silent
from ledger.workspace import Workspace

GITHUB = "https://raw.githubusercontent.com"
_MAX_BYTES = 2**28  # Far above any pinned file.


@dataclass(frozen=True)
class Fetched:
    name: str
    title: str
    credit: str
    licence: str
    folder: Path
    files: list[Path]
    downloaded: int  # The others were already there, intact.


def fetchable() -> list[str]:
    """The names that `fetch_dataset` takes."""
    return [name for name, preset in all_presets().items() if preset.download]


def fetch_dataset(
    workspace: Workspace,
    name: str,
    *,
    folder: str | Path | None = None,
    mirror: str | None = None,
    progress: Progress = silent,
) -> Fetched:
    """Download a public set into `folder`, by default `downloads/NAME` in the workspace.

    `mirror`, or else `SEAMS_MIRROR`, is a server with the paths of raw.githubusercontent.com.
    """
    preset = all_presets().get(name)
    if preset is None or preset.download is None:
        raise unknown("data set", name, fetchable())
    server = (mirror or os.environ.get("SEAMS_MIRROR") or GITHUB).rstrip("/")
    if not server.startswith(("http://", "https://")):
        raise SeamsError(f"The mirror '{server}' must begin with http:// or https://.")
    pinned = preset.download
    folder = Path(folder) if folder else workspace.root / "downloads" / name
    above = posixpath.commonpath([posixpath.dirname(path) for path in pinned.files])
    files, downloaded = [], 0
    for done, (path, checksum) in enumerate(pinned.files.items()):
        progress("Downloading", done, len(pinned.files))
        target = folder / path.removeprefix(above).lstrip("/")
        if not target.exists() or hashlib.sha256(target.read_bytes()).hexdigest() != checksum:
            _download(f"{server}/{pinned.repository}/{pinned.commit}/{path}", checksum, target)
            downloaded += 1
        files.append(target)
    return Fetched(name, preset.title, preset.credit, preset.licence, folder, files, downloaded)


def _download(url: str, checksum: str, target: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=60) as reply:
            content = reply.read(_MAX_BYTES)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise SeamsError(f"Cannot download {url}: {getattr(error, 'reason', error)}.") from error
    if hashlib.sha256(content).hexdigest() != checksum:
        raise SeamsError(f"{url} does not match its pinned checksum, and was not saved.")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}")
    try:
        draft.write_bytes(content)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
