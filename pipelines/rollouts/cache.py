"""Finished requests on disk, a file each, named after all that decides the answer."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ledger.files import write_atomically
from ledger.workspace import Workspace
from pipelines.rollouts.adapters import Completion, Request

_KEY_VERSION = 1


def request_key(identity: Mapping[str, Any], request: Request) -> str:
    described = [_KEY_VERSION, identity, request.messages, request.max_tokens, request.seed]
    temperature = None if request.temperature is None else float(request.temperature)
    return hashlib.sha256(json.dumps([*described, temperature], sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class ResponseCache:
    folder: Path

    @classmethod
    def of(cls, workspace: Workspace) -> "ResponseCache":
        return cls(workspace.cache / "responses")

    def get(self, key: str) -> Completion | None:
        """The stored answer. A damaged file counts as none, and is asked for again."""
        try:
            found = Completion(**json.loads(self._path(key).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
        return found if isinstance(found.text, str) else None

    def put(self, key: str, completion: Completion) -> None:
        write_atomically(self._path(key), json.dumps(asdict(completion)))

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.json"
