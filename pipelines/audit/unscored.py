"""How much a model would have to run before an analysis can be made from stored scores."""

from collections.abc import Sequence

import pandas as pd

from ledger.checkpoints import Checkpoint
from ledger.scores import score_stamp
from ledger.workspace import Workspace
from pipelines.audit.scoring import already_scored, unseen


def fair_rows(workspace: Workspace, checkpoints: Sequence[Checkpoint], rows: pd.DataFrame) -> pd.DataFrame:
    """Those of `rows` that no lineage trained on, and that every imported prediction covers."""
    for checkpoint in checkpoints:
        rows = unseen(checkpoint, rows)
        if checkpoint.kind == "predictions":
            rows = already_scored(workspace, checkpoint, rows)
    return rows


def count_unscored(workspace: Workspace, checkpoints: Sequence[Checkpoint], rows: pd.DataFrame) -> int:
    """The scores that are missing on the fair ones of `rows`, which need only `id` and `group_id`."""
    ids = list(set(fair_rows(workspace, checkpoints, rows)["id"]))
    return sum(len(ids) - score_stamp(workspace, each.id, ids)[0] for each in checkpoints)
