"""What a build holds, from its manifest alone: the funnel, and the rows that have each label."""

import pandas as pd

from ledger.building.catalog import get_build
from ledger.building.folder import REASONS, SCHEMA, SPLITS, read_manifest
from ledger.schema import load_schema, split_key
from ledger.workspace import Workspace

# Each stage, with the reasons by which a row fails to reach it. Any other reason sets a row aside.
_USABLE = "Not set aside"
_STAGES = {
    "In the ledger": (),
    "Promoted": ("candidate", "removed", "superseded", "sent_to_edge"),
    _USABLE: (),
    "No duplicate": ("exact_duplicate", "near_duplicate"),
    "Within the caps": ("over_cap",),
}
_KEPT = ("anchor", "kept")


def funnel_reasons(workspace: Workspace, *, build: str | None = None) -> pd.DataFrame:
    """Every row counted once: `reason`, `rows`, `explanation`, and the `stage` that the reason bars."""
    stages = {reason: stage for stage, reasons in _STAGES.items() for reason in reasons} | dict.fromkeys(
        _KEPT
    )
    lines = [
        (reason, rows, REASONS[reason], stages.get(reason, _USABLE))
        for reason, rows in get_build(workspace, build).funnel.items()
    ]
    return pd.DataFrame(lines, columns=["reason", "rows", "explanation", "stage"])


def funnel_stages(reasons: pd.DataFrame) -> pd.DataFrame:
    """`funnel_reasons` by `stage`: the `rows` that reach it and those `lost` since the one before.

    The rows of the last stage are train, val and test.
    """
    lost = reasons.groupby("stage")["rows"].sum().reindex(list(_STAGES), fill_value=0)
    rows = reasons["rows"].sum() - lost.cumsum()
    return pd.DataFrame({"stage": list(_STAGES), "rows": list(rows), "lost": list(lost)})


def label_counts(workspace: Workspace, *, build: str | None = None) -> pd.DataFrame:
    """`head`, `label`, its rows in each split, and its `cap` if train had more rows than that."""
    folder = get_build(workspace, build).folder
    manifest = read_manifest(folder)
    lines = [
        (
            *split_key(key),
            *(manifest["labels"][split].get(key, 0) for split in SPLITS),
            manifest["caps"].get(key),
        )
        for key in load_schema(folder / SCHEMA).label_keys()
    ]
    return pd.DataFrame(lines, columns=["head", "label", *SPLITS, "cap"]).astype({"cap": "Int64"})
