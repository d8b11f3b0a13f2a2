"""Another model's predictions as a checkpoint, so that its seams can be studied without training."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np

from ledger.checkpoints import Checkpoint, draft_folder, register, write_record
from ledger.errors import SeamsError
from ledger.importing import ReadOptions, read_sightings
from ledger.importing.sources import Inputs
from ledger.rows import Sighting
from ledger.schema import Schema, split_key
from ledger.scores import count_unmatched, write_scores
from ledger.workspace import Workspace

_SURE = 0.95  # The probability given to a label that comes without one.


@dataclass(frozen=True)
class ImportedPredictions:
    checkpoint: str
    rows: int
    unmatched: int  # Predictions for texts that are not in the ledger yet. They count once those are.
    rejected: list[str]


def import_predictions(
    workspace: Workspace,
    rows: Inputs,
    *,
    name: str = "",
    **options: Unpack[ReadOptions],
) -> ImportedPredictions:
    """Read a file or a table whose label columns hold a model's answers. No row or label changes.

    Probabilities come from a `probabilities` column (`{head: {label: p}}`) or from columns `p_<label>`.
    """
    options["keep_columns"] = True
    schema = workspace.schema
    found: dict[str, dict[str, float]] = {}
    rejected = []
    for record in read_sightings(schema, rows, **options):
        if not isinstance(record, Sighting):
            rejected.append(f"line {record.line}: {record.cause}")
            continue
        try:
            found[record.row.id] = _chances(schema, record)
        except SeamsError as error:
            rejected.append(f"line {record.line}: {error}")
    supported = [key for key in schema.label_keys() if any(key in chances for chances in found.values())]
    if not supported:
        cause = f" First rejected: {rejected[0]}" if rejected else ""
        raise SeamsError(
            f"The rows hold no prediction: name their label columns with --map HEAD=COLUMN.{cause}"
        )

    logits = np.array([_logits(schema, chances) for chances in found.values()])
    with draft_folder(workspace) as draft:
        name = name or (Path(rows).stem if isinstance(rows, str | Path) else "")
        about = Checkpoint("predictions", schema.model_dump(mode="json"), supported, name=name)
        write_record(draft, about)
        made = register(workspace, draft)
    write_scores(workspace, made.id, list(found), logits, "imported")
    return ImportedPredictions(made.id, len(found), count_unmatched(workspace, made.id), rejected)


def _chances(schema: Schema, record: Sighting) -> dict[str, float]:
    chances = {key: _SURE if value else 1 - _SURE for key, value in record.labels.items()}
    given = {name[2:]: value for name, value in record.meta.items() if name.startswith("p_")}
    nested = record.meta.get("probabilities") or {}
    try:
        for head, values in (json.loads(nested) if isinstance(nested, str) else nested).items():
            given |= {f"{head}/{label}": value for label, value in (values or {}).items()}
        for label, value in given.items():
            if value not in (None, ""):
                if not 0 <= float(value) <= 1:
                    raise ValueError(f"{value} is not between 0 and 1")
                key = schema.resolve(label)
                chances[key] = float(value)
                rivals = [other for other in schema.label_keys(split_key(key)[0]) if other != key]
                if schema.head(split_key(key)[0]).kind == "single" and len(rivals) == 1:
                    chances[rivals[0]] = 1 - float(value)
    except (ValueError, TypeError, AttributeError) as error:
        raise SeamsError(f"its probabilities cannot be read: {error}") from error
    for key in list(chances):
        if schema.head(split_key(key)[0]).kind == "single":
            chances = dict.fromkeys(schema.label_keys(split_key(key)[0]), 1 - _SURE) | chances
    return chances


def _logits(schema: Schema, chances: dict[str, float]) -> list[float]:
    logits = []
    for key in schema.label_keys():
        chance = min(max(chances.get(key, 1 - _SURE), 1e-6), 1 - 1e-6)
        single = schema.head(split_key(key)[0]).kind == "single"
        logits.append(math.log(chance if single else chance / (1 - chance)))
    return logits
