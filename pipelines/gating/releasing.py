"""Making a checkpoint the current one, and taking that back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ledger.checkpoints import get_checkpoint, log_release, release_log
from ledger.curation.log import whoami
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.decoder import load_decoder
from pipelines.audit.renaming import stored_decoder
from pipelines.gating.gates import GateRun, run_gates


class GatesFailed(SeamsError):
    """A release was refused. `run` has each gate's outcome."""

    def __init__(self, run: GateRun) -> None:
        super().__init__(f"{run.summary} Nothing was released. An override needs a reason.")
        self.run = run


@dataclass(frozen=True)
class Release:
    checkpoint: str | None  # The released one from now on. None once the first release is rolled back.
    previous: str | None
    overridden: bool
    summary: str
    run: GateRun | None = None


def release(
    workspace: Workspace,
    *,
    checkpoint: str | None = None,
    cases: Sequence[int] | None = None,
    strict: bool = False,
    override: str | None = None,
    progress: Progress = silent,
) -> Release:
    """Run the gates, and release the checkpoint if they pass. Otherwise raise `GatesFailed`.

    `override` is the reason to release in spite of them. It is recorded with each gate's outcome.
    """
    model = get_checkpoint(workspace, checkpoint)
    if model.kind == "predictions":
        raise SeamsError(f"Checkpoint {model.id} holds imported predictions and no model to release.")
    if override is not None and not override.strip():
        raise SeamsError("An override needs a reason.")
    standing, decoder = _standing(workspace), load_decoder(workspace).as_data()
    previous = standing[-1]["checkpoint"] if standing else None
    if previous == model.id and standing[-1].get("decoder") == decoder:
        return Release(model.id, previous, False, f"{model.id} is the released checkpoint already.")
    run = run_gates(workspace, checkpoint=model.id, cases=cases, strict=strict, progress=progress)
    if not run.passed and override is None:
        raise GatesFailed(run)
    log_release(
        workspace,
        model.id,
        action="release" if run.passed else "override",
        who=whoami(),
        reason=(override or "").strip(),
        build=run.build,
        gates=[{"name": gate.name, "outcome": gate.outcome, "detail": gate.detail} for gate in run.gates],
        decoder=decoder,
    )
    summary = f"Released {model.id}{'' if run.passed else ' by override'}."
    return Release(model.id, previous, not run.passed, summary, run)


def roll_back(workspace: Workspace, *, reason: str = "") -> Release:
    """Take back the last release that still stands. The decoder file is left as it is."""
    if not (standing := _standing(workspace)):
        raise SeamsError("No checkpoint is released, so there is nothing to roll back.")
    undone, earlier = standing[-1]["checkpoint"], standing[-2] if len(standing) > 1 else {}
    current, decoder = earlier.get("checkpoint"), earlier.get("decoder")
    if current:
        get_checkpoint(workspace, current)  # It may have been deleted since.
    summary = f"Rolled {undone} back. " + (
        f"{current} is the released checkpoint." if current else "None is released, so the newest is in use."
    )
    if decoder and stored_decoder(workspace, decoder) != load_decoder(workspace):
        summary += " The decoder has changed since that release, and stays as it is now."
    log_release(workspace, current, action="rollback", who=whoami(), reason=reason.strip(), decoder=decoder)
    return Release(current, undone, False, summary)


def list_releases(workspace: Workspace) -> pd.DataFrame:
    """The log, newest first: `when`, `action`, `checkpoint`, `who`, `reason` and the `failed` gates."""
    lines = [
        entry | {"failed": [gate["name"] for gate in entry.get("gates", ()) if gate["outcome"] == "fail"]}
        for entry in reversed(release_log(workspace))
    ]
    return pd.DataFrame(
        lines, columns=["when", "action", "checkpoint", "who", "reason", "failed"], dtype=object
    )


def _standing(workspace: Workspace) -> list[dict[str, Any]]:
    """The releases that were not rolled back, oldest first."""
    stack: list[dict[str, Any]] = []
    for entry in release_log(workspace):
        stack = stack[:-1] if entry.get("action") == "rollback" else [*stack, entry]
    return stack
