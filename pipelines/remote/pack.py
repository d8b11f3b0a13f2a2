"""What a pack holds beside a build's files, and what a result holds beside a checkpoint's."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from ledger.checkpoints import Checkpoint
from ledger.errors import SeamsError
from ledger.files import Settings, validated
from pipelines.training.config import TrainConfig

ORDER = "order.json"
PARENT = "parent"  # The checkpoint that training starts from.
CHECKPOINT = "checkpoint"  # The checkpoint that scores, in a pack that does not train.
BASE = "base"  # The base model, if it is a local folder. Records in the pack name it by this relative path.
ROWS = "rows"
SCORES = "scores"


class PackedOrder(Settings):
    """The run that the workspace asked for."""

    profile: str
    config: TrainConfig
    about: dict[str, Any] = Field(default_factory=dict)  # For the checkpoint's record.
    renames: dict[str, str] = Field(default_factory=dict)
    has_parent: bool = False
    base_home: str | None = None  # Where the workspace's machine has the packed base model.


def read_order(folder: Path) -> PackedOrder | None:
    """None for a plain build folder."""
    if not (path := folder / ORDER).exists():
        return None
    try:
        return validated(PackedOrder, json.loads(path.read_bytes()), path)
    except ValueError as error:
        raise SeamsError(f"{path} is damaged: {error}.") from error


def away(record: Checkpoint, home: str) -> Checkpoint:
    """The record as it reads inside a pack that holds its base model."""
    return _rebased(record, record.base | {"name": BASE, "home": home})


def at_home(record: Checkpoint) -> Checkpoint:
    """The inverse of `away`."""
    base = dict(record.base)
    return _rebased(record, base | {"name": home}) if (home := base.pop("home", None)) else record


def _rebased(record: Checkpoint, base: dict[str, Any]) -> Checkpoint:
    model = record.config.get("model", {}) | {"name": base["name"]}
    return replace(record, base=base, config=record.config | {"model": model})
