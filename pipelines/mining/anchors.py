"""Mining the pools for the few rows that support one boundary."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ledger.building import get_build
from ledger.building.folder import read_split
from ledger.candidates import candidate_numbers, scored_numbers
from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.curation import list_rows
from ledger.errors import SeamsError
from ledger.held_out import held_out
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.audit import audit
from pipelines.audit.scoring import Scored, already_scored, score_rows
from pipelines.audit.seams import NONE, Seam, find_seam
from pipelines.mining.readings import decoded, listed, log_odds, unsealed
from pipelines.mining.sifting import Search, is_large, sifted, worded_like
from pipelines.mining.space import placed, score_from_vectors, shortlisted
from pipelines.mining.suggesting import model_labels, suggested
from pipelines.model.decoding import HeadReading

COLUMNS = ["id", "why", "likeness", "margin", "suggested", "model", "prompt", "response", "version"]

_BOUNDARY_EVERY = 4  # One row in so many comes from the boundary, so that the seam is not just reversed.
_VARIETY = 1.0  # Standard deviations of merit that a row loses for being just like one already chosen.
_PER_PROMPT = 2
_SURE = 3.0  # A row with this margin in logits teaches the model little.
_RIDGE = 1.0
_FEW = 12  # Training rows of a label.


@dataclass(frozen=True)
class Anchors:
    """A review queue for one seam. Nothing changes until its rows go to `accept_rows`."""

    seam: Seam
    checkpoint: str
    candidates: int
    # Candidates passed over because they share a prompt group with val, test or a probe. In a large pool
    # few are checked, and they are not counted.
    held_out: int
    summary: str
    # Best first: id, why, mean `likeness` to the misses, source-minus-target `margin`, the `suggested`
    # labels and the `model`'s own, both by head, prompt, response and version.
    queue: pd.DataFrame


def mine_anchors(
    workspace: Workspace,
    source: str,
    target: str,
    *,
    head: str | None = None,
    checkpoint: str | None = None,
    pools: Sequence[str] | None = None,
    misses: Sequence[str] | None = None,
    count: int = 30,
    shortlist: int = 1000,
    reads: int | None = None,
    progress: Progress = silent,
) -> Anchors:
    """Varied candidates near a seam's misses or its boundary, that may be trained on.

    `misses` are by default those of the checkpoint's audit. At most `shortlist` rows are ranked, chosen by
    their wording. In a large pool a quarter of them are instead the nearest to the boundary, which the model
    finds by reading `reads` rows. Labels that a candidate came with are suggested, but play no part in
    its rank.
    """
    if count < 1 or shortlist < 1:
        raise SeamsError("The count and the shortlist must be at least 1.")
    schema, model = workspace.schema, get_checkpoint(workspace, checkpoint)
    seam = find_seam(schema, source, target, head=head)
    stream = schema.head(seam.head).stream
    missed = _misses(workspace, seam, model, misses, progress)
    numbers = candidate_numbers(workspace, pools)
    total = len(numbers)
    if is_large(numbers) and total > shortlist:
        if model.kind == "predictions":
            numbers = np.intersect1d(numbers, scored_numbers(workspace, model.id))
        search, share = seam_search(workspace, seam), shortlist // _BOUNDARY_EVERY
        close = sifted(workspace, model, numbers, search, share, reads, progress)
        alike = worded_like(
            workspace, model, numbers, missed, stream, shortlist - share, search.allowed, progress
        )
        numbers = np.union1d(close, alike)
    every = listed(workspace, numbers)
    rows = _trainable(workspace, every)
    about = (seam, model.id, total, len(every) - len(rows))
    rows = _readable(workspace, seam, rows)
    if model.kind == "predictions":
        rows = already_scored(workspace, model, rows)
    rows = shortlisted(rows.reset_index(drop=True), missed, stream, shortlist)
    passed_over = f" {about[3]:,} share a prompt with val, test or a probe." if about[3] else ""
    if rows.empty:
        summary = f"None of {total:,} candidates can be an anchor.{passed_over} Import or roll out more."
        return Anchors(*about, summary, pd.DataFrame(columns=COLUMNS))

    train = read_split(get_build(workspace).folder, "train")
    at_rows, at_misses, at_train = placed(workspace, model, [rows, missed, train], stream, progress)
    score_from_vectors(workspace, model, rows, progress)
    readings = decoded(workspace, score_rows(workspace, model, rows, progress=progress))
    ends = _ends(readings[seam.head], seam)
    own, rival = ends.T
    margin, likeness = own - rival, at_rows @ at_misses.mean(0)
    belongs = _belongs(seam, train, at_train, at_misses, at_rows)
    near = 2 * _standard(belongs) + _standard(likeness) / 2
    # A logit that was learnt from a few rows would only bring more rows like those.
    if seam.source == NONE or sum(f"{seam.head}/{seam.source}" in yes for yes in train["labels_yes"]) >= _FEW:
        near += _standard(own)
    near -= np.clip(np.minimum(own, margin) - _SURE, 0, 2)
    boundary = _standard(_nearness(ends)) + _standard(belongs)
    cut_off = np.array([bool(flags) for flags in rows["flags"]])
    merits = {"like the misses": near, "on the boundary": boundary}
    chosen = _varied({why: _standard(x) - cut_off for why, x in merits.items()}, at_rows, rows, count)

    records: list[Any] = rows.to_dict("records")
    said = model_labels(schema, readings, records)
    lines = []
    for at, why in chosen:
        likely = (seam.head, seam.source) if seam.source != NONE and belongs[at] > 0.5 else None
        labels = suggested(schema, records[at], said[at], likely)
        found = {"why": why, "likeness": float(likeness[at]), "margin": float(margin[at])}
        lines.append(records[at] | found | {"suggested": labels, "model": said[at]})
    summary = f"{len(lines)} of {total:,} candidates are queued for {seam}.{passed_over}"
    return Anchors(*about, summary, pd.DataFrame(lines, columns=COLUMNS))


def seam_search(workspace: Workspace, seam: Seam) -> Search:
    """The search for rows on a seam's boundary that may be trained on."""

    def margins(scored: Scored) -> np.ndarray:
        return _ends(decoded(workspace, scored)[seam.head], seam)

    def allowed(rows: pd.DataFrame) -> pd.DataFrame:
        return _trainable(workspace, fits(rows))

    fits = partial(_readable, workspace, seam)
    return Search(seam, workspace.schema.head(seam.head).stream, margins, _nearness, allowed, fits)


def nearest_prompts(
    workspace: Workspace,
    source: str,
    target: str,
    *,
    head: str | None = None,
    checkpoint: str | None = None,
    misses: Sequence[str] | None = None,
    count: int = 16,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """The distinct training prompts nearest a seam's misses, as `rollout` takes them.

    More answers to them can be anchors, since their groups are in train already.
    """
    model, seam = (
        get_checkpoint(workspace, checkpoint),
        find_seam(workspace.schema, source, target, head=head),
    )
    missed = _misses(workspace, seam, model, misses, progress)
    train = read_split(get_build(workspace).folder, "train")
    stream = workspace.schema.head(seam.head).stream
    at_train, at_misses = placed(workspace, model, [train, missed], stream, progress)
    # Each miss names its nearest row in turn, so that one cluster of misses does not take every place.
    turns = np.argsort(-(at_train @ at_misses.T), axis=0, kind="stable").ravel()
    ranked = train.iloc[pd.unique(turns)]
    nearest = ranked[ranked["prompt"].str.strip() != ""].drop_duplicates("group_id")[:count]
    return [
        {"id": row.id[:12], "prompt": row.prompt, "context": json.loads(row.context or "[]")}
        for row in nearest.itertuples()
    ]


def _misses(
    workspace: Workspace, seam: Seam, model: Checkpoint, given: Sequence[str] | None, progress: Progress
) -> pd.DataFrame:
    """The rows to mine around. A seam that no row is on yet has those with a thin margin."""
    if given is None:
        result = audit(workspace, checkpoint=model.id, progress=progress)
        thin = result.thin_margins(seam.head)
        thin = thin[(thin["source"] == seam.source) & (thin["target"] == seam.target)]
        given = list(result.seam_rows(*seam)["id"]) or list(thin["id"])
    rows = unsealed(workspace, list_rows(workspace, ids=given, status="promoted"))
    if rows.empty:
        raise SeamsError(f"No val row is on or near {seam}, so there is nothing to mine around.")
    return rows


def _trainable(workspace: Workspace, rows: pd.DataFrame) -> pd.DataFrame:
    sides = held_out(workspace, list(rows["id"]))
    return rows.assign(group_id=sides["group_id"].to_numpy())[sides["trainable"].to_numpy()]


def _readable(workspace: Workspace, seam: Seam, rows: pd.DataFrame) -> pd.DataFrame:
    """Only a row with a thought can support a label that is read from the thought."""
    head = workspace.schema.head(seam.head)
    if head.stream == "thought" and seam.source != NONE and not head.labels[seam.source].rule:
        return rows[rows["thought"].astype(bool)]
    return rows


def _ends(reading: HeadReading, seam: Seam) -> np.ndarray:
    """Rows by two: the log odds of the source and of the target. `(none)` stands at even odds."""
    odds, labels = log_odds(reading), reading.head.labels
    return np.stack(
        [np.zeros(len(odds)) if end == NONE else odds[:, labels.index(end)] for end in seam[1:]], 1
    )


def _nearness(ends: np.ndarray) -> np.ndarray:
    """0 for a row that has the two labels level and likely, and less the further it is from that."""
    own, rival = ends[..., 0], ends[..., 1]
    return np.minimum(np.maximum(own, rival), 0) - np.abs(own - rival)


def _belongs(
    seam: Seam, train: pd.DataFrame, at_train: np.ndarray, at_misses: np.ndarray, at_rows: np.ndarray
) -> np.ndarray:
    """About 1 for a row of the misses' kind and 0 for another, by ridge regression.

    The model's own logit is what fails here, so this is fitted afresh, with the misses as examples and with
    both classes weighing the same however few rows the source has.
    """
    key = f"{seam.head}/{seam.target if seam.source == NONE else seam.source}"
    yes, no = (np.array([key in keys for keys in train[name]], bool) for name in ("labels_yes", "labels_no"))
    like, unlike = (at_train[:0], at_train[yes]) if seam.source == NONE else (at_train[yes], at_train[no])
    parts = [(at_misses, 1.0), (like, 1.0), (unlike, 0.0)]
    weights = [0.25 if len(like) else 0.5, 0.25, 0.5]
    width = at_rows.shape[1] + 1
    gram, moment = np.eye(width) * _RIDGE / (len(like) + len(unlike) + len(at_misses)), np.zeros(width)
    for (vectors, value), weight in zip(parts, weights, strict=True):
        padded = np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)
        gram += weight / max(len(padded), 1) * (padded.T @ padded)
        moment += weight / max(len(padded), 1) * value * padded.sum(0)
    fitted = np.linalg.solve(gram, moment)
    return at_rows @ fitted[:-1] + fitted[-1]


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


def _varied(
    merits: dict[str, np.ndarray], vectors: np.ndarray, rows: pd.DataFrame, count: int
) -> list[tuple[int, str]]:
    """Maximal marginal relevance, taking the second of the two merits now and then."""
    usual, occasional = merits
    groups, taken = rows["group_id"].to_numpy(), Counter[str]()
    free, overlap = np.ones(len(rows), bool), np.zeros(len(rows))
    chosen: list[tuple[int, str]] = []
    while len(chosen) < count and free.any():
        why = occasional if (len(chosen) + 1) % _BOUNDARY_EVERY == 0 else usual
        at = int(np.where(free, merits[why] - _VARIETY * overlap, -np.inf).argmax())
        chosen.append((at, why))
        overlap = np.maximum(overlap, vectors @ vectors[at])
        taken[groups[at]] += 1
        free[at] = False
        if taken[groups[at]] == _PER_PROMPT:
            free &= groups != groups[at]
    return chosen
