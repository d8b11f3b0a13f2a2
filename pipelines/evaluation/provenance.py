"""Where a result came from. Nothing here varies between two equal runs but the time, which can be pinned."""

import hashlib
import os
import platform
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from ledger.errors import SeamsError
from ledger.workspace import Workspace
from pipelines.evaluation.results import SCHEMA_VERSION
from pipelines.judges import Judge
from pipelines.rollouts.corpus import Corpus
from pipelines.rollouts.options import Run
from pipelines.rollouts.rollout import Answer

_LIBRARIES = ("anthropic", "datasets", "numpy", "openai", "tokenizers", "torch", "transformers")
_SOURCE = Path(__file__).parents[2]


def environment() -> dict[str, Any]:
    """The versions, the machine, the commit of this package's own checkout, and the time."""
    commit, changes = _git("rev-parse", "HEAD"), _git("status", "--porcelain", "--untracked-files=no")
    return {
        "schema_version": SCHEMA_VERSION,
        "package_version": _version("seam-workbench"),
        "python_version": platform.python_version(),
        "library_versions": {name: found for name in _LIBRARIES if (found := _version(name))},
        "platform": platform.platform(),
        "hostname_hash": hashlib.sha256(platform.node().encode()).hexdigest()[:16],
        "git_sha": commit,
        "git_dirty": None if changes is None else bool(changes),
        "run_timestamp_utc": _timestamp(),
    }


def run_inputs(run: Run) -> dict[str, Any]:
    """The arguments that give this result again. Where things are written and cached is not among them."""
    spec = run.spec.model_dump(exclude_defaults=True)
    return {"model": run.model} | spec | run.settings.model_dump(exclude={"max_requests"})


def described(run: Run, corpus: Corpus, answers: list[Answer], judges: list[Judge]) -> dict[str, Any]:
    """What answered, to which prompts, and what judged."""
    replies = [answer.completion for answer in answers if not answer.completion.error]
    temperatures = {reply.temperature for reply in replies}
    return run.adapter.identity | {
        "suite_hash": corpus.hash,
        "seed": run.settings.seed,
        "sample_n": run.settings.sample,
        "max_tokens": run.settings.max_tokens,
        "temperature": temperatures.pop() if len(temperatures) == 1 else None,
        "served_by": sorted({reply.served_by for reply in replies if reply.served_by}),
        "fingerprints": sorted({reply.fingerprint for reply in replies if reply.fingerprint}),
        "judge_kind": judges[0].kind,
        "judge": judges[0].identity,
        "second_judge": judges[1].identity if len(judges) > 1 else None,
    }


def portable(workspace: Workspace, suite: str | Path) -> str:
    """A suite kept in the workspace is named from its root, where `read_corpus` also looks."""
    path = Path(suite).expanduser()
    if path.is_absolute() and path.resolve().is_relative_to(workspace.root):
        return path.resolve().relative_to(workspace.root).as_posix()
    return str(suite)


def _timestamp() -> str:
    pinned = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    try:
        moment = datetime.fromtimestamp(int(pinned) if pinned else time.time(), UTC)
    except (ValueError, OverflowError, OSError):
        raise SeamsError(f"SOURCE_DATE_EPOCH must be whole seconds since 1970, not '{pinned}'.") from None
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def _version(package: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return None


def _git(*words: str) -> str | None:
    # An installed copy may lie inside someone else's repository, whose commit says nothing about it.
    if (_SOURCE / ".git").exists():
        with suppress(OSError, subprocess.SubprocessError):
            command = ["git", "--no-optional-locks", "-C", str(_SOURCE), *words]
            return subprocess.run(
                command, capture_output=True, text=True, check=True, timeout=20
            ).stdout.strip()
    return None
