"""The audit: a checkpoint's errors on val, as seams sorted by head loss."""

from pathlib import Path

import numpy as np

from ledger.building import get_build
from ledger.building.folder import Build, split_ids
from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.maintenance import label_renames
from ledger.progress import Progress, silent
from ledger.scores import score_stamp, write_losses
from ledger.workspace import Workspace
from pipelines.audit.cache import cache_path, read_arrays, write_arrays
from pipelines.audit.decoder import Decoder, load_decoder
from pipelines.audit.metrics import Metrics, head_metrics
from pipelines.audit.result import Audit, as_arrays, from_arrays
from pipelines.audit.scoring import Scored, score_split
from pipelines.audit.seams import collapse, outcomes
from pipelines.model.decoding import THRESHOLD, HeadReading

_FORM = 1  # Raise it when the same scores would give another audit, so that cached ones are not read.
_HARMED_ROWS = 5


def audit(
    workspace: Workspace,
    *,
    checkpoint: str | None = None,
    build: str | None = None,
    decoded: bool = True,
    progress: Progress = silent,
) -> Audit:
    """Audit val. It scores only rows that have no score yet, so an audit after a relabel runs no model."""
    made, model = get_build(workspace, build), get_checkpoint(workspace, checkpoint)
    result = audit_val(
        workspace, model, made, load_decoder(workspace) if decoded else None, progress=progress
    )
    write_losses(workspace, result.checkpoint, made.id, result.outcomes)
    return result


def audit_val(
    workspace: Workspace,
    checkpoint: Checkpoint,
    build: Build,
    decoder: Decoder | None,
    *,
    progress: Progress = silent,
) -> Audit:
    """The audit of a build's val rows, under the names that labels have now. It is cached."""
    ids, labels = split_ids(build.folder, "val"), workspace.schema.fingerprint()
    basis = [build.id, labels, label_renames(workspace), decoder and decoder.as_data()]

    def place() -> Path:
        stamp = score_stamp(workspace, checkpoint.id, ids)
        return cache_path(workspace, checkpoint, ["audit", _FORM, *basis, stamp])

    if (arrays := read_arrays(path := place())) is None:
        scored = score_split(workspace, checkpoint, build, "val", progress)
        if path != (path := place()):  # Scores were written meanwhile, perhaps after these were read.
            scored = score_split(workspace, checkpoint, build, "val", progress)
        progress("Auditing", 0, 0)
        write_arrays(path, arrays := as_arrays(audit_scored(scored, decoder, build.id)))
    return from_arrays(arrays)


def audit_scored(scored: Scored, decoder: Decoder | None, build: str = "") -> Audit:
    """The audit of any scored rows. It reads and writes nothing."""
    readings = scored.read(decoder)
    lines, misses = outcomes(scored, readings)
    return Audit(
        checkpoint=scored.checkpoint.id,
        build=build,
        decoded=decoder is not None,
        rows=len(scored.rows),
        left_out=scored.left_out,
        seams=collapse(misses),
        misses=misses.sort_values("loss", ascending=False, kind="stable", ignore_index=True),
        outcomes=lines,
        metrics=metrics_by_head(readings, scored.targets),
        notes=[note for each in readings.values() for note in _threshold_notes(each, scored.targets)],
        ids=scored.rows["id"].tolist(),
    )


def metrics_by_head(readings: dict[str, HeadReading], targets: np.ndarray) -> dict[str, Metrics]:
    return {name: head_metrics(each, targets[:, each.head.columns]) for name, each in readings.items()}


def _threshold_notes(reading: HeadReading, targets: np.ndarray) -> list[str]:
    if (changed := reading.changes.get(THRESHOLD)) is None:
        return []
    gold = targets[:, reading.head.columns]
    own = (reading.probabilities >= 0.5).astype(float)
    broke, fixed = ((changed & (gold == each)).sum(0) for each in (own, 1 - own))
    return [
        f"The threshold of {label} puts {bad} val rows wrong and {good} right. Their loss is small, so their "
        "seams rank low. Fit the thresholds again."
        for label, bad, good in zip(reading.head.labels, broke, fixed, strict=True)
        if bad >= max(_HARMED_ROWS, 2 * good)
    ]
