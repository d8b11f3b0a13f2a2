"""The row that is examined, and the seam that it is examined on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ledger.building import prompt_sides
from ledger.checkpoints import Checkpoint
from ledger.curation import list_rows
from ledger.errors import SeamsError, unknown
from ledger.workspace import Workspace
from pipelines.audit.decoder import load_decoder
from pipelines.audit.scoring import score_rows
from pipelines.audit.seams import NONE, Seam, find_seam, outcomes
from pipelines.model.decoding import HeadReading
from pipelines.model.layout import HeadLayout

Row = Mapping[str, Any]

TEXTS = ("prompt", "response", "thought")


def unsealed_rows(workspace: Workspace, ids: Sequence[str]) -> pd.DataFrame:
    """The rows with these ids or prefixes, unless one is in the test split or shares its prompt with it."""
    rows = list_rows(workspace, ids=ids)
    sealed = list(rows["id"][rows["split"] == "test"])
    if unplaced := list(rows["id"][~rows["split"].isin(["train", "val", "test"])]):
        sealed += list(prompt_sides(workspace, unplaced).query("split == 'test'")["id"])
    if sealed:
        raise SeamsError(f"Row {sealed[0][:12]} belongs to the sealed test split: no model output is shown.")
    return rows


def unsealed_row(workspace: Workspace, id: str) -> dict[str, Any]:
    return dict(unsealed_rows(workspace, [id]).iloc[0])


def read_fields(workspace: Workspace, head: str, field: str | None = None) -> list[str]:
    """The texts that a head reads, its main one last; or `field`, if that is one of them."""
    fields: list[str] = list(dict.fromkeys(["prompt", workspace.schema.head(head).stream]))
    if field is None:
        return fields
    if field not in TEXTS:
        raise unknown("field", field, TEXTS)
    if field not in fields:
        raise SeamsError(f"Head '{head}' reads only the {' and the '.join(fields)}, not the {field}.")
    return [field]


def row_seam(
    workspace: Workspace,
    checkpoint: Checkpoint,
    row: Row,
    ends: tuple[str | None, str | None] = (None, None),
    head: str | None = None,
    field: str | None = None,
) -> Seam:
    """The seam between `ends`. Without them, the row's costliest, else the boundary that it is nearest to."""
    schema = workspace.schema
    if any(ends):
        return find_seam(schema, ends[0] or NONE, ends[1] or NONE, head=head)
    heads = [head] if head else list(schema.heads)
    # Of the heads that read the field, one that names a bank comes first.
    heads = [name for name in heads if field in (None, *read_fields(workspace, name))] or heads
    heads.sort(key=lambda name: schema.head(name).top_key is None)
    scored = score_rows(workspace, checkpoint, pd.DataFrame([row]))
    readings = scored.read(load_decoder(workspace))
    # Where a rule sets the label, the row's wording has nothing to explain.
    ruled = [
        name for each in heads for name, label in schema.head(each).labels.items() if label.rule and not head
    ]
    lines, misses = (
        each[~each["source"].isin(ruled) & ~each["target"].isin(ruled)]
        for each in outcomes(scored, {name: readings[name] for name in heads})
    )
    if len(misses):
        return Seam(*misses.loc[misses["loss"].idxmax(), list(Seam._fields)])
    reading = readings[heads[0]]
    if len(nearest := lines[lines["head"] == heads[0]]):
        return Seam(*nearest.iloc[0][list(Seam._fields)])
    ranked = [reading.head.labels[at] for at in np.argsort(-reading.rank[0]) if reading.head.supported[at]]
    return Seam(heads[0], *[*ranked, NONE, NONE][:2])


def seam_columns(head: HeadLayout, seam: Seam) -> dict[int, int]:
    """By index among the head's labels, the sign of each named end: 1 for the source, -1 for the target."""
    ends = {
        head.labels.index(label): sign for label, sign in zip(seam[1:], (1, -1), strict=True) if label != NONE
    }
    if untrained := [head.labels[index] for index in ends if not head.supported[index]]:
        raise SeamsError(f"This checkpoint saw no training row of '{untrained[0]}', so it has no such seam.")
    return ends


def margins(reading: HeadReading, seam: Seam) -> np.ndarray:
    """Per row, the source's logit minus the target's, after any blend. `(none)` counts as 0."""
    ends, chances = seam_columns(reading.head, seam), reading.probabilities.clip(1e-30, None)
    odds = np.log(chances)
    if not reading.head.single or len(ends) == 1:
        odds = odds - np.log((1 - chances).clip(1e-16, None))
    return odds[:, list(ends)] @ np.array(list(ends.values()))


def on_source_side(reading: HeadReading, seam: Seam) -> np.ndarray:
    """Per row, whether the source fires and the target does not outrank it."""
    index = {sign: at for at, sign in seam_columns(reading.head, seam).items()}
    if len(index) == 1:
        return reading.fired[:, index[1]] if 1 in index else ~reading.fired[:, index[-1]]
    outranked = reading.fired[:, index[-1]] & (reading.rank[:, index[-1]] > reading.rank[:, index[1]])
    return reading.fired[:, index[1]] & ~outranked
