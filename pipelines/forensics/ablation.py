"""Phrase ablation: which part of a row holds it on its side of a seam."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.errors import SeamsError
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.cache import Arrays, cached
from pipelines.audit.decoder import load_decoder
from pipelines.audit.scoring import Scored, score_rows
from pipelines.audit.seams import NONE, Seam
from pipelines.forensics.spans import Range, split_spans, without, words
from pipelines.forensics.subject import (
    TEXTS,
    Row,
    margins,
    on_source_side,
    read_fields,
    row_seam,
    unsealed_row,
)
from pipelines.forensics.vectors import require_model
from pipelines.model.streams import parse_row

_CONTROLLED_SPANS = 4  # Of the strongest; the smallest flipping span gets controls too.
_CONTROLS = 4
_BATCH = 64


@dataclass(frozen=True)
class WhatIf:
    """How a checkpoint reads one text on one seam."""

    margin: float  # The source's logit minus the target's.
    bank: str  # The head's leading label, decoded.
    labels: list[str]
    on_source_side: bool


@dataclass(frozen=True)
class Ablation:
    """A row's reading, and what removing each span does to it.

    `spans` has `field`, `kind`, `start`, `end`, `text`, `leaf`, the `change` of the margin, the `bank` that
    results, whether that `flips` it, and whether the row `crosses` the seam. The strongest spans also have
    `control`, the mean change for random spans of the same length, and `beyond_length`: stronger than each.
    """

    id: str
    checkpoint: str
    seam: Seam
    whole: WhatIf
    texts: dict[str, str]  # By field.
    unread: dict[str, Range]  # By field: the middle that the token limit keeps from the model.
    spans: pd.DataFrame  # First those whose removal moves the row furthest toward the other side.
    smallest_flip: dict[str, Any] | None  # The shortest span that crosses the seam, else that flips the bank.

    @property
    def named_span(self) -> dict[str, Any]:
        """The smallest flipping span, else the strongest."""
        return self.smallest_flip or _first(self.spans)

    @property
    def summary(self) -> str:
        span = self.named_span
        effect = (
            f"takes the row across the seam (bank: {span['bank']})"
            if span["crosses"]
            else f"flips the bank to {span['bank']}"
            if span["flips"]
            else "moves the row most, though no removal flips it"
        )
        length = "" if span["beyond_length"] else " A random span of that length can do as much."
        quoted = span["text"] if len(span["text"]) <= 80 else f"{span['text'][:50]}…{span['text'][-25:]}"
        change = f"The margin changes by {span['change']:+.1f}."
        return f"Removing “{quoted}” ({span['field']}, {span['kind']}) {effect}. {change}{length}"


def ablate(
    workspace: Workspace,
    id: str,
    *,
    source: str | None = None,
    target: str | None = None,
    head: str | None = None,
    field: str | None = None,
    checkpoint: str | None = None,
    progress: Progress = silent,
) -> Ablation:
    """Remove each sentence, clause, opener and tail of a row, and see how the seam's margin changes.

    Without `source` and `target`, it takes the seam that the row is on or nearest to.
    """
    model, row = get_checkpoint(workspace, checkpoint), unsealed_row(workspace, id)
    require_model(model)
    seam = row_seam(workspace, model, row, (source, target), head, field)
    stream = workspace.schema.head(seam.head).stream
    fields = read_fields(workspace, seam.head, field)
    texts = {name: row[name] for name in fields if (row[name] or "").strip()}
    if not texts or (stream == "thought" and not (row["thought"] or "").strip()):
        raise SeamsError(f"Row {row['id'][:12]} has no {fields[-1]} to take apart.")

    wholes = []  # The row is read with each batch, so that an unread cut changes exactly nothing.

    def removing(cuts: Sequence[tuple[str, int, int]]) -> pd.DataFrame:
        variants = [row | {name: without(row[name], start, end)} for name, start, end in cuts]
        read = _read(workspace, model, seam, [row, *variants], progress)
        wholes.append(WhatIf(**_first(read)))
        return pd.DataFrame(
            {
                "change": read["margin"] - read["margin"][0],
                "bank": read["bank"],
                "flips": read["bank"] != read["bank"][0],
                "crosses": read["on_source_side"] != read["on_source_side"][0],
            }
        )[1:].reset_index(drop=True)

    def measured(lines: list[tuple[Any, ...]]) -> pd.DataFrame:
        found = pd.DataFrame(lines, columns=["field", "start", "end", "kind", "leaf"])
        found["text"] = [row[name][start:end] for name, start, end, *_ in lines]
        return found.join(removing([line[:3] for line in lines]))

    spans = measured([(name, *span) for name, text in texts.items() for span in split_spans(text)])
    whole = wholes[0]
    if (at := _smallest_flip(spans)) is not None:
        name, start, end = spans.loc[at, ["field", "start", "end"]]
        known = set(zip(spans["field"], spans["start"], spans["end"], strict=True))
        halves = [(name, *half) for half in _halves(row[name], start, end)]
        if halves := [half for half in halves if half not in known]:
            spans = pd.concat([spans, measured([(*half, "words", False) for half in halves])])
    away = -1 if whole.on_source_side else 1
    spans = spans.sort_values("change", ascending=away < 0, kind="stable", ignore_index=True)

    smallest = _smallest_flip(spans)
    tested = spans[(spans.index < _CONTROLLED_SPANS) | (spans.index == smallest)]
    windows = [
        (each.Index, (each.field, *window))
        for each in tested.itertuples()
        for window in _random_windows(row[each.field], each.start, each.end)
    ]
    controls = removing([cut for _, cut in windows])["change"].groupby(np.array([at for at, _ in windows]))
    spans["control"] = controls.mean()
    rising = spans["change"] > 0
    stronger = spans["change"].gt(controls.max()).where(rising, spans["change"].lt(controls.min()))
    spans["beyond_length"] = stronger.astype(bool)
    unread = cached(
        workspace, model, ["unread", texts, row["id"], stream], lambda: _unread(model, row, stream)
    )
    return Ablation(
        id=row["id"],
        checkpoint=model.id,
        seam=seam,
        whole=whole,
        texts=texts,
        unread={name: (int(unread[name][0]), int(unread[name][1])) for name in texts},
        spans=spans,
        smallest_flip=None if smallest is None else _first(spans.loc[[smallest]]),
    )


def what_if(
    workspace: Workspace,
    id: str,
    *,
    prompt: str | None = None,
    response: str | None = None,
    thought: str | None = None,
    source: str | None = None,
    target: str | None = None,
    head: str | None = None,
    checkpoint: str | None = None,
) -> WhatIf:
    """Rescore a row with some of its texts replaced. The ledger is not changed."""
    model, row = get_checkpoint(workspace, checkpoint), unsealed_row(workspace, id)
    require_model(model)
    seam = row_seam(workspace, model, row, (source, target), head)
    edits = {
        name: text for name, text in zip(TEXTS, (prompt, response, thought), strict=True) if text is not None
    }
    edited = parse_row(row | edits) if "response" in edits else row | edits
    return WhatIf(**_first(_read(workspace, model, seam, [edited], silent)))


def _read(
    workspace: Workspace, checkpoint: Checkpoint, seam: Seam, variants: Sequence[Row], progress: Progress
) -> pd.DataFrame:
    """The fields of `WhatIf` for each variant. Logits are cached; the decoder is today's."""
    texts = [[each[name] for name in TEXTS] for each in variants]
    rows = pd.DataFrame(texts, columns=list(TEXTS), dtype=object).assign(id=list(map(str, range(len(texts)))))
    layout = score_rows(workspace, checkpoint, rows[:0]).layout
    # A stream that neither this head nor its parent or children read is given nothing to read.
    own = layout.heads[seam.head]
    kin = [
        each
        for each in layout.heads.values()
        if own.name in (each.name, each.parent) or each.name == own.parent
    ]
    unread = sorted({"response", "thought"} - {each.stream for each in kin})
    inputs = rows.assign(**dict.fromkeys(unread))

    def run() -> Arrays:
        parts = []
        for start in range(0, len(rows), _BATCH):
            progress("Removing spans", start, len(rows))
            parts.append(
                score_rows(workspace, checkpoint, inputs[start : start + _BATCH], store=False).logits
            )
        return {"logits": np.concatenate(parts)}

    logits = cached(workspace, checkpoint, ["variants", layout.keys, unread, texts], run)["logits"]
    reading = Scored(checkpoint, layout, rows, logits).read(load_decoder(workspace))[seam.head]
    names = (*reading.head.labels, reading.head.fallback or NONE)
    return pd.DataFrame(
        {
            "margin": margins(reading, seam),
            "bank": [names[at] for at in reading.top],
            "labels": [
                [names[at] for at in np.argsort(-rank) if fired[at]]
                for fired, rank in zip(reading.fired, reading.rank, strict=True)
            ],
            "on_source_side": on_source_side(reading, seam),
        }
    )


def _first(lines: pd.DataFrame) -> dict[str, Any]:
    return {
        str(name): None if value != value else value for name, value in lines.to_dict("records")[0].items()
    }


def _smallest_flip(spans: pd.DataFrame) -> int | None:
    flipping = spans[spans["crosses"]] if spans["crosses"].any() else spans[spans["flips"]]
    return int((flipping["end"] - flipping["start"]).idxmin()) if len(flipping) else None


def _halves(text: str, start: int, end: int) -> list[Range]:
    """The first, middle and last half of a span, which may be enough to flip the row."""
    found = words(text, start, end)
    size = len(found) // 2
    firsts = sorted({0, size // 2, len(found) - size}) if size >= 2 else []
    return [(found[first][0], found[first + size - 1][1]) for first in firsts]


def _random_windows(text: str, start: int, end: int) -> list[Range]:
    """Seeded spans with as many words as the given one, clear of it as far as the text has room."""
    found, size = words(text), len(words(text, start, end))
    windows = [(found[at][0], found[at + size - 1][1]) for at in range(len(found) - size + 1)]
    windows = [windows[at] for at in np.random.default_rng([start, end]).permutation(len(windows))]
    windows.sort(key=lambda window: max(0, min(window[1], end) - max(window[0], start)))
    return windows[:_CONTROLS] or [(start, end)]


def _unread(checkpoint: Checkpoint, row: Row, stream: str) -> Arrays:
    from pipelines.forensics.tokens import read_text
    from pipelines.model.loading import load_classifier

    classifier = load_classifier(checkpoint)
    return {name: np.array(read_text(classifier, row, stream, name).unread) for name in ("prompt", stream)}
