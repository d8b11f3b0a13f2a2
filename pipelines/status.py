"""Where a workspace stands in the loop."""

from dataclasses import dataclass

from ledger.building import Build, get_build, list_builds, unbuilt_events
from ledger.checkpoints import Checkpoint, list_checkpoints
from ledger.curation import count_rows
from ledger.workspace import Workspace
from pipelines.training.train import needs_retrain


@dataclass(frozen=True)
class Status:
    rows: int
    promoted: int
    unbuilt: int  # Events that the newest build lacks.
    build: Build | None
    checkpoints: list[Checkpoint]  # Oldest first.
    needs_retrain: bool  # The newest build, trained as last time, would give another model.

    @property
    def is_rough(self) -> bool:
        return bool(self.checkpoints) and self.checkpoints[-1].kind == "rough"


def status(workspace: Workspace) -> Status:
    """The counts of rows, the newest build, the checkpoints, and what is out of date."""
    build = get_build(workspace) if len(list_builds(workspace)) else None
    return Status(
        rows=count_rows(workspace),
        promoted=count_rows(workspace, status="promoted"),
        unbuilt=unbuilt_events(workspace),
        build=build,
        checkpoints=list_checkpoints(workspace),
        needs_retrain=build is not None and needs_retrain(workspace, build),
    )
