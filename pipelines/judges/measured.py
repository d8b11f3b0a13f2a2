"""A judge's measured error, kept in the workspace so that a rate can be corrected for it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ledger.errors import SeamsError
from ledger.files import write_atomically
from ledger.workspace import Workspace


@dataclass(frozen=True)
class Confusion:
    """Verdicts against known labels. Positive is the first head's `positive` label."""

    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int
    source: str = ""  # The names of the labelled files.


def judge_error(workspace: Workspace | None, identity: Mapping[str, Any]) -> Confusion | None:
    """The counts from the last validation of the judge with this identity, if there was one."""
    if workspace is None or not (path := _path(workspace, identity)).exists():
        return None
    try:
        return Confusion(**json.loads(path.read_bytes())["confusion"])
    except (ValueError, TypeError, KeyError):
        raise SeamsError(f"{path} is damaged. Run `seams judge --validate` again, or delete it.") from None


def save_error(workspace: Workspace, identity: Mapping[str, Any], confusion: Confusion) -> None:
    record = {"judge": dict(identity), "confusion": asdict(confusion)}
    write_atomically(_path(workspace, identity), json.dumps(record, indent=1) + "\n")


def digest(value: Any) -> str:
    """A short hash of something JSON-able, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _path(workspace: Workspace, identity: Mapping[str, Any]) -> Path:
    return workspace.root / "judges" / f"{digest(dict(identity))}.json"
