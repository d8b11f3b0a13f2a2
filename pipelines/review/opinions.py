"""What a checkpoint says of the rows under review. It says nothing of a row in a test group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from ledger.checkpoints import Checkpoint
from ledger.workspace import Workspace
from pipelines.audit.scoring import already_scored, score_rows
from pipelines.mining.readings import decoded, unsealed
from pipelines.mining.suggesting import Labels, model_labels


@dataclass(frozen=True)
class Said:
    """The decoded labels, and each label's probability, by head. Both are empty for a sealed row."""

    labels: Labels = field(default_factory=dict)
    chances: dict[str, dict[str, float]] = field(default_factory=dict)
    sealed: bool = False


def opinions(
    workspace: Workspace, model: Checkpoint, rows: Sequence[Mapping[str, Any]], *, run_model: bool = False
) -> dict[str, Said]:
    """By id, for lines of `list_rows`. Rows without a stored score are left out, unless `run_model`."""
    if not rows:
        return {}
    asked = pd.DataFrame(list(rows), dtype=object)
    if not run_model:
        asked = already_scored(workspace, model, asked)
    # Finding a prompt's group is slow, and a build has done that for its own rows.
    placed = asked["split"].isin(["train", "val"])
    others = asked[~placed & (asked["split"] != "test")]
    free = pd.concat([asked[placed], unsealed(workspace, others)]) if len(others) else asked[placed]
    found = dict.fromkeys(set(asked["id"]) - set(free["id"]), Said(sealed=True))
    if free.empty:
        return found
    scored = score_rows(workspace, model, free)
    readings = decoded(workspace, scored)
    labels = model_labels(workspace.schema, readings, scored.rows.to_dict("records"))
    for at, id in enumerate(scored.rows["id"]):
        chances = {
            name: {
                label: round(float(reading.probabilities[at, column]), 3)
                for column, label in enumerate(reading.head.labels)
                if reading.head.supported[column]
            }
            for name, reading in readings.items()
        }
        found[id] = Said(labels[at], chances)
    return found
