"""Where a workspace stands in the loop."""

from dataclasses import dataclass

from ledger.building import Build, BuildSettings, count_builds, get_build, unbuilt_events
from ledger.building.folder import read_manifest
from ledger.checkpoints import Checkpoint, list_checkpoints
from ledger.errors import SeamsError
from ledger.timeline import status_counts
from ledger.workspace import Workspace
from pipelines.training.train import needs_retrain


@dataclass(frozen=True)
class Status:
    rows: int
    promoted: int
    candidates: int
    unbuilt: int  # Events that the newest build lacks.
    settings_changed: bool  # The newest build was made under other caps or splits.
    build: Build | None
    checkpoints: list[Checkpoint]  # Oldest first.
    needs_retrain: bool  # The newest build, trained as last time, would give another model.

    @property
    def needs_build(self) -> bool:
        return bool(self.unbuilt or self.settings_changed)

    @property
    def is_rough(self) -> bool:
        return bool(self.checkpoints) and self.checkpoints[-1].kind == "rough"


def status(workspace: Workspace) -> Status:
    """The counts of rows, the newest build, the checkpoints, and what is out of date."""
    build, counts = get_build(workspace) if count_builds(workspace) else None, status_counts(workspace)
    return Status(
        rows=sum(counts.values()),
        promoted=counts.get("promoted", 0),
        candidates=counts.get("candidate", 0),
        unbuilt=unbuilt_events(workspace),
        settings_changed=build is not None and _settings_changed(workspace, build),
        build=build,
        checkpoints=list_checkpoints(workspace),
        needs_retrain=build is not None and needs_retrain(workspace, build),
    )


def _settings_changed(workspace: Workspace, build: Build) -> bool:
    try:
        now = workspace.settings("build", BuildSettings)
    except SeamsError:  # The next build reports the cause. Until then the rows can still be worked on.
        return True
    return now.model_dump(mode="json") != read_manifest(build.folder)["settings"]
