"""The audit: a checkpoint's errors on val, as seams sorted by head loss."""

import hashlib
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ledger.building import get_build
from ledger.checkpoints import get_checkpoint
from ledger.progress import Progress, silent
from ledger.scores import write_losses
from ledger.workspace import Workspace
from pipelines.audit.decoder import Decoder, load_decoder
from pipelines.audit.metrics import Metrics, head_metrics
from pipelines.audit.scoring import Scored, score_split
from pipelines.audit.seams import collapse, outcomes
from pipelines.model.decoding import HeadReading


@dataclass(frozen=True)
class Audit:
    """One checkpoint on the val rows of one build."""

    checkpoint: str
    build: str
    decoded: bool
    rows: int
    left_out: int  # Val rows that the checkpoint's lineage trained on, or that it has no prediction for.
    seams: pd.DataFrame  # head, source, target, rows, loss; by falling loss.
    misses: pd.DataFrame  # head, source, target, id, and the row's share of the loss; by falling loss.
    outcomes: pd.DataFrame  # For each row and head: id, head, loss, right, gold, predicted, margin.
    metrics: dict[str, Metrics]  # By head.

    def seam_rows(self, head: str, source: str, target: str) -> pd.DataFrame:
        """The `id` and `loss` of the rows on one seam, by falling loss."""
        return self.misses[_on_seam(self.misses, head, source, target)][["id", "loss"]].reset_index(drop=True)

    def thin_margins(self, head: str | None = None, *, below: float = 2.0) -> pd.DataFrame:
        """Right rows within `below` logits of going wrong, thinnest first, with the seam they are near."""
        lines = self.outcomes
        thin = lines[((lines["head"] == head) | (head is None)) & lines["right"] & (lines["margin"] < below)]
        return thin.sort_values("margin", ignore_index=True)[
            ["head", "source", "target", "id", "loss", "margin"]
        ]


def audit(
    workspace: Workspace,
    *,
    checkpoint: str | None = None,
    build: str | None = None,
    decoded: bool = True,
    progress: Progress = silent,
) -> Audit:
    """Audit val. It scores only rows that have no score yet, so an audit after a relabel runs no model."""
    made = get_build(workspace, build)
    scored = score_split(workspace, get_checkpoint(workspace, checkpoint), made, "val", progress)
    result = audit_scored(scored, load_decoder(workspace) if decoded else None, made.id)
    write_losses(workspace, result.checkpoint, made.id, result.outcomes)
    return result


def audit_scored(scored: Scored, decoder: Decoder | None, build: str = "") -> Audit:
    """The audit of any scored rows. It reads and writes nothing, and remembers its latest results."""
    found = _remembered(_Question(_fingerprint(scored, decoder), scored, decoder))
    tables = {name: getattr(found, name).copy() for name in ("seams", "misses", "outcomes")}
    about: dict[str, Any] = {"checkpoint": scored.checkpoint.id, "build": build, "left_out": scored.left_out}
    return replace(found, **about, **tables, metrics=deepcopy(found.metrics))


@dataclass(frozen=True)
class _Question:
    fingerprint: bytes
    scored: Scored = field(compare=False)
    decoder: Decoder | None = field(compare=False)


def _fingerprint(scored: Scored, decoder: Decoder | None) -> bytes:
    """Of all that an audit depends on. A row's id stands for its texts."""
    heads = [(name, vars(head)) for name, head in scored.layout.heads.items()]
    digest = hashlib.sha256(repr((heads, decoder and decoder.as_data())).encode())
    for part in (
        " ".join(scored.rows["id"].tolist()).encode(),
        scored.logits.tobytes(),
        scored.targets.tobytes(),
    ):
        digest.update(part)
    return digest.digest()


@lru_cache(maxsize=6)
def _remembered(question: _Question) -> Audit:
    scored, decoder = question.scored, question.decoder
    readings = scored.read(decoder)
    lines, misses = outcomes(scored, readings)
    return Audit(
        checkpoint=scored.checkpoint.id,
        build="",
        decoded=decoder is not None,
        rows=len(scored.rows),
        left_out=scored.left_out,
        seams=collapse(misses),
        misses=misses.sort_values("loss", ascending=False, kind="stable", ignore_index=True),
        outcomes=lines,
        metrics=metrics_by_head(readings, scored.targets),
    )


def metrics_by_head(readings: dict[str, HeadReading], targets: np.ndarray) -> dict[str, Metrics]:
    return {name: head_metrics(each, targets[:, each.head.columns]) for name, each in readings.items()}


def _on_seam(lines: pd.DataFrame, head: str, source: str, target: str) -> pd.Series:
    return (lines["head"] == head) & (lines["source"] == source) & (lines["target"] == target)
