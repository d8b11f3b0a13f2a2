"""Optional logging to Weights & Biases."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import environ
from pathlib import Path
from typing import Any

from ledger.errors import SeamsError
from pipelines.training.config import TrainConfig


@contextmanager
def tracker(report_to: str, config: TrainConfig, folder: Path) -> Iterator[Callable[[dict[str, Any]], None]]:
    """A function that logs figures. It is given no row text. The `WANDB_*` variables apply."""
    if report_to != "wandb":
        yield lambda values: None
        return

    import wandb

    folder.mkdir(parents=True, exist_ok=True)
    try:
        run = wandb.init(
            project=environ.get("WANDB_PROJECT", "seam-workbench"),
            dir=environ.get("WANDB_DIR", str(folder)),
            config=config.recipe(),
            settings=wandb.Settings(console="off", quiet=True),
        )
    except wandb.Error as error:
        raise SeamsError(f"Cannot log to Weights & Biases: {error} Or set WANDB_MODE=offline.") from error
    with run:
        yield lambda values: run.log({key: value for key, value in values.items() if value is not None})
