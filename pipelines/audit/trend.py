"""Seam loss across checkpoints, on the val rows that are fair to all of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ledger.building import get_build
from ledger.building.folder import read_split
from ledger.checkpoints import Checkpoint, get_checkpoint, list_checkpoints
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.audit import audit_scored
from pipelines.audit.decoder import load_decoder
from pipelines.audit.renaming import val_rows
from pipelines.audit.scoring import score_rows
from pipelines.audit.seams import SEAM
from pipelines.audit.unscored import count_unscored, fair_rows

RECENT = 5


@dataclass(frozen=True)
class SeamTrend:
    checkpoints: list[str]  # Oldest first.
    build: str
    rows: int
    left_out: int  # Val rows that some lineage trained on, or that some checkpoint has no prediction for.
    seams: pd.DataFrame  # head, source, target, checkpoint, rows, loss; every seam for every checkpoint.

    @property
    def summary(self) -> str:
        return f"Scored {', '.join(self.checkpoints)} on {self.rows:,} val rows."

    def losses(self) -> pd.DataFrame:
        """A line for each seam and a column for each checkpoint, by the newest one's falling loss."""
        wide = self.seams.pivot(index=SEAM, columns="checkpoint", values="loss")
        wide = wide.reindex(columns=self.checkpoints).rename_axis(columns=None)
        return wide.sort_values(self.checkpoints[-1], ascending=False, kind="stable").reset_index()


def seam_trend(
    workspace: Workspace,
    checkpoints: Sequence[str] | None = None,
    *,
    decoded: bool = True,
    progress: Progress = silent,
) -> SeamTrend:
    """Audit checkpoints, by default the five newest, on the same rows of the newest build."""
    chosen, build = _chosen(workspace, checkpoints), get_build(workspace).id
    every = val_rows(workspace, build)
    rows, decoder = fair_rows(workspace, chosen, every), load_decoder(workspace) if decoded else None
    found = []
    for number, checkpoint in enumerate(chosen):
        progress("Auditing the checkpoints", number, len(chosen))
        seams = audit_scored(score_rows(workspace, checkpoint, rows, progress=progress), decoder).seams
        found.append(seams.assign(checkpoint=checkpoint.id))
    ids, lines = [each.id for each in chosen], pd.concat(found)
    grid = lines[SEAM].drop_duplicates().merge(pd.DataFrame({"checkpoint": ids}), how="cross")
    seams = grid.merge(lines, "left").fillna({"rows": 0, "loss": 0.0}).astype({"rows": int})
    return SeamTrend(ids, build, len(rows), len(every) - len(rows), seams)


def missing_scores(workspace: Workspace, checkpoints: Sequence[str] | None = None) -> int:
    """How many rows `seam_trend` would have to put through a model."""
    chosen = _chosen(workspace, checkpoints)
    rows = read_split(get_build(workspace).folder, "val", columns=["id", "group_id"])
    return count_unscored(workspace, chosen, rows)


def _chosen(workspace: Workspace, names: Sequence[str] | None) -> list[Checkpoint]:
    found = (
        [get_checkpoint(workspace, name) for name in names]
        if names
        else list_checkpoints(workspace)[-RECENT:]
    )
    if not found:
        raise SeamsError("There is no checkpoint yet. Make one with `seams train`.")
    return sorted({each.id: each for each in found}.values(), key=lambda each: each.number)
