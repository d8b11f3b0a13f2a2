"""Labels and decoders from an earlier day, under the names that labels have now."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ledger.building import get_build
from ledger.building.folder import read_split
from ledger.maintenance import label_renames
from ledger.schema import Schema, split_key
from ledger.workspace import Workspace
from pipelines.audit.decoder import Decoder


def val_rows(workspace: Workspace, build: str | None, ids: Sequence[str] | None = None) -> pd.DataFrame:
    """The val rows of a build, by default the newest, with the labels that they had in it."""
    rows = read_split(get_build(workspace, build).folder, "val", ids=ids)
    return renamed(workspace, rows, workspace.schema)


def renamed(workspace: Workspace, rows: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Built rows, with their labels as `schema` names them."""
    if renames := _renames(workspace, schema):
        for column in ("labels_yes", "labels_no"):
            rows[column] = [[renames.get(key, key) for key in keys] for keys in rows[column]]
    return rows


def stored_decoder(workspace: Workspace, data: Mapping[str, Any]) -> Decoder:
    """A decoder that was kept with a case or a release. After a merge, the survivor's threshold stands."""
    renames = _renames(workspace, workspace.schema)

    def now(head: str, label: str) -> str:
        return split_key(renames.get(f"{head}/{label}", f"{head}/{label}"))[1]

    thresholds = {
        head: {now(head, label): values.get(now(head, label), value) for label, value in values.items()}
        for head, values in data["thresholds"].items()
    }
    rules = [
        rule
        | {key: [now(rule["head"], x) for x in rule[key]] for key in {"labels", "when", "over"} & set(rule)}
        for rule in data["rules"]
    ]
    return Decoder.model_validate({**data, "thresholds": thresholds, "rules": rules})


def _renames(workspace: Workspace, schema: Schema) -> dict[str, str]:
    current = set(schema.label_keys())
    return {old: new for old, new in label_renames(workspace).items() if old not in current}
