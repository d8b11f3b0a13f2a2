"""The checkpoints and their training curves, as tables."""

import pandas as pd

from ledger.checkpoints import get_checkpoint, list_checkpoints, released_checkpoint
from ledger.workspace import Workspace


def checkpoint_table(workspace: Workspace) -> pd.DataFrame:
    """A line for each checkpoint, oldest first. `val_loss` is on the build that it was trained on."""
    released = released_checkpoint(workspace)
    shown = ["id", "name", "kind", "profile", "parent", "build", "created", "seconds"]
    lines = [
        [
            *(getattr(each, name) for name in shown),
            each.kept_epoch.get("val_loss"),
            each == released,
        ]
        for each in list_checkpoints(workspace)
    ]
    return pd.DataFrame(lines, columns=[*shown, "val_loss", "released"])


def epoch_metrics(workspace: Workspace, *, checkpoint: str | None = None) -> pd.DataFrame:
    """`epoch`, `head`, `metric` and `value`: each head's raw figures on val after each epoch."""
    lines = [
        (epoch["epoch"], head, metric, value)
        for epoch in get_checkpoint(workspace, checkpoint).epochs
        for head, metrics in epoch["heads"].items()
        for metric, value in metrics.items()
        if value is not None
    ]
    return pd.DataFrame(lines, columns=["epoch", "head", "metric", "value"])
