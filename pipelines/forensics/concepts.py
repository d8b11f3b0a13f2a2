"""Reading the lens: does the encoder represent a label's concept on this row?"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ledger.building import get_build
from ledger.building.folder import read_split
from ledger.checkpoints import get_checkpoint
from ledger.progress import Progress, silent
from ledger.schema import split_key
from ledger.workspace import Workspace
from pipelines.forensics.health import MlmHealth, mlm_health
from pipelines.forensics.lens import Look, Mode, look_at
from pipelines.forensics.subject import Row, unsealed_row

PRESENT = "concept present: boundary problem"
ABSENT = "concept absent: representation problem"
INCONCLUSIVE = "inconclusive"

_CONTROLS, _LEAST_CONTROLS = 8, 4  # Rows with the label, and as many without.
_LEAST_SEPARATION = 0.8


@dataclass(frozen=True)
class ConceptReading:
    """The probability on a label's concept tokens, in one row and in training rows with and without it."""

    id: str
    label: str
    reading: str  # PRESENT, ABSENT or INCONCLUSIVE.
    why: str
    health: MlmHealth
    mass: float | None = None
    with_label: tuple[float, ...] = ()
    without_label: tuple[float, ...] = ()


def read_concept(
    workspace: Workspace,
    id: str,
    label: str,
    *,
    head: str | None = None,
    mode: Mode = "prefix_mask",
    checkpoint: str | None = None,
    progress: Progress = silent,
) -> ConceptReading:
    """Compare the lens's probability on a label's concept words, over a row's text, with control rows."""
    model, row = get_checkpoint(workspace, checkpoint), unsealed_row(workspace, id)
    key = workspace.schema.resolve(label, head)
    head, label = split_key(key)
    spec, health = workspace.schema.head(head), mlm_health(workspace, checkpoint=model.id, progress=progress)

    def inconclusive(why: str) -> ConceptReading:
        return ConceptReading(row["id"], label, INCONCLUSIVE, why, health)

    if not spec.labels[label].concepts:
        return inconclusive(f"{label} has no `concepts` in schema.yaml.")
    if health.verdict == "meaningless":
        return inconclusive(health.summary)
    look = Look(head, spec.stream, mode, words_only=True, with_base=False)
    if label not in (labels := look_at(workspace, model, row, look, progress)["labels"].tolist()):
        return inconclusive(f"None of the `concepts` of {label} is a single token.")
    having, lacking = _controls(workspace, row, key, spec.stream)
    if min(len(having), len(lacking)) < _LEAST_CONTROLS:
        return inconclusive(f"It takes {_LEAST_CONTROLS} training rows with {label}, and as many without.")
    masses = []
    for done, each in enumerate([row, *having, *lacking]):
        progress("Reading control rows", done, 1 + len(having) + len(lacking))
        masses.append(_mass(look_at(workspace, model, each, look)["tuned_mass"][:, labels.index(label)]))
    mass, high, low = masses[0], masses[1 : 1 + len(having)], masses[1 + len(having) :]
    return ConceptReading(row["id"], label, *compare(mass, high, low), health, mass, tuple(high), tuple(low))


def compare(mass: float, with_label: list[float], without_label: list[float]) -> tuple[str, str]:
    """The reading, and the reason for it."""
    high, low = np.sort(with_label), np.sort(without_label)
    figures = (
        f"The concept tokens get {mass:.3%} here; the median is {np.median(high):.3%} in {len(high)} rows "
        f"with the label and {np.median(low):.3%} in {len(low)} without."
    )
    if (high[:, None] > low).mean() < _LEAST_SEPARATION:
        return INCONCLUSIVE, f"{figures} These concept words do not tell the control rows apart."
    # One control on each side may be an outlier.
    if mass > low[-2] and mass >= high[1]:
        return PRESENT, figures
    if mass <= low[-2] and mass < high[1]:
        return ABSENT, figures
    return INCONCLUSIVE, f"{figures} This row lies between the two."


def _mass(by_place: np.ndarray) -> float:
    """A geometric mean, so that no single place decides."""
    return float(np.exp(np.log(by_place.clip(1e-12)).mean()))


def _controls(workspace: Workspace, row: Row, key: str, field: str) -> tuple[list[Row], list[Row]]:
    """The first training rows by id, which is a hash, with and without the label."""
    train = read_split(get_build(workspace).folder, "train")
    usable: Any = train[train[field].fillna("").str.strip().ne("") & (train["id"] != row["id"])]
    having, lacking = (
        usable[[key in keys for keys in usable[column]]][:_CONTROLS].to_dict("records")
        for column in ("labels_yes", "labels_no")
    )
    return having, lacking
