"""The MLM lens: what a checkpoint's encoder expects at a masked place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from ledger.checkpoints import Checkpoint, get_checkpoint
from ledger.errors import SeamsError, unknown
from ledger.progress import Progress, silent
from ledger.workspace import Workspace
from pipelines.audit.cache import Arrays, cached
from pipelines.forensics.health import mlm_health as mlm_health
from pipelines.forensics.spans import Range
from pipelines.forensics.subject import Row, read_fields, unsealed_row
from pipelines.forensics.vectors import require_model

Mode = Literal["prefix_mask", "in_place"]
MODES = get_args(Mode)
POSITIONS = 16


@dataclass(frozen=True)
class Lens:
    """The tokens that the tuned and the base encoder put in place of a mask."""

    id: str
    checkpoint: str
    head: str
    field: str
    mode: Mode
    # A line for each position, encoder and layer: `start` and `end` in the field, the `token` that is
    # there, `encoder` (tuned or base), `layer`, and the `top` tokens with their `probabilities`.
    tokens: pd.DataFrame
    concepts: pd.DataFrame  # label, and for `tuned` and `base` the mean probability on its concept tokens.

    def side_by_side(self) -> pd.DataFrame:
        """`start`, `token`, `layer`, and the top tokens of the `tuned` and the `base` encoder as text."""
        worded = [
            " · ".join(
                f"{token.strip() or repr(token)} {chance:.0%}" for token, chance in zip(*each, strict=True)
            )
            for each in zip(self.tokens["top"], self.tokens["probabilities"], strict=True)
        ]
        lines = self.tokens.assign(tuned=worded)
        tuned, base = (lines[lines["encoder"] == name].reset_index(drop=True) for name in ("tuned", "base"))
        return tuned[["start", "token", "layer", "tuned"]].assign(base=base["tuned"])


@dataclass(frozen=True)
class Look:
    """What to mask in a row, and what to read there."""

    head: str
    field: str
    mode: Mode = "prefix_mask"
    span: Range | None = None
    positions: int = POSITIONS
    top: int = 5
    by_layer: bool = False
    words_only: bool = False
    with_base: bool = True


def lens(
    workspace: Workspace,
    id: str,
    *,
    head: str | None = None,
    field: str | None = None,
    span: str | Range | None = None,
    mode: Mode = "prefix_mask",
    positions: int = POSITIONS,
    top: int = 5,
    by_layer: bool = False,
    words_only: bool = False,
    checkpoint: str | None = None,
    progress: Progress = silent,
) -> Lens:
    """Read a row through the base model's MLM head, at up to `positions` places spread over a span.

    `span` is a piece of the field's text, or its character offsets; by default all of it. `prefix_mask`
    shows the encoder the text up to the place and one mask; `in_place` masks it and leaves the rest visible.
    At the end of a prefix the model mostly expects punctuation, which `words_only` leaves out.
    """
    model, row = get_checkpoint(workspace, checkpoint), unsealed_row(workspace, id)
    head = head or _concept_head(workspace, field)
    field = read_fields(workspace, head, field)[-1]
    if mode not in MODES:
        raise unknown("mode", mode, MODES)
    if positions < 1 or not 1 <= top <= 100:
        raise SeamsError("The lens needs at least one position, and shows from 1 to 100 tokens.")
    look = Look(head, field, mode, _offsets(row, field, span), positions, top, by_layer, words_only)
    seen = look_at(workspace, model, row, look, progress)
    lines = [
        (int(start), int(end), row[field][start:end], name, int(layer), tops.tolist(), chances.tolist())
        for at, (start, end) in enumerate(seen["places"])
        for name in ("tuned", "base")
        for layer, tops, chances in zip(
            seen["layers"], seen[f"{name}_top"][:, at], seen[f"{name}_chances"][:, at], strict=True
        )
    ]
    columns = ["start", "end", "token", "encoder", "layer", "top", "probabilities"]
    masses = {name: seen[f"{name}_mass"].mean(0).astype(float) for name in ("tuned", "base")}
    concepts = pd.DataFrame({"label": seen["labels"].tolist(), **masses})
    concepts = concepts.sort_values("tuned", ascending=False, ignore_index=True)
    return Lens(row["id"], model.id, head, field, mode, pd.DataFrame(lines, columns=columns), concepts)


def look_at(
    workspace: Workspace, checkpoint: Checkpoint, row: Row, look: Look, progress: Progress = silent
) -> Arrays:
    """`places`, `layers`, the `labels` that have concept tokens, and for each encoder its `_top` tokens and
    `_chances` (layers by places by rank) and the `_mass` on each label's concepts (places by labels)."""
    require_model(checkpoint)
    head = workspace.schema.head(look.head)
    concepts = {name: label.concepts for name, label in head.labels.items() if label.concepts}
    if not (row[look.field] or "").strip() or (
        head.stream == "thought" and not (row["thought"] or "").strip()
    ):
        raise SeamsError(
            f"Row {row['id'][:12]} has no {look.field if head.stream != 'thought' else 'thought'} to read."
        )
    key = ["lens", row["id"], head.stream, vars(look), concepts]
    return cached(
        workspace, checkpoint, key, lambda: _run(checkpoint, row, head.stream, look, concepts, progress)
    )


def _concept_head(workspace: Workspace, field: str | None) -> str:
    """The first head that reads the field and has concept words, failing that any that reads it."""
    schema = workspace.schema
    heads = [name for name in schema.heads if field in (None, *read_fields(workspace, name))]
    worded = (name for name in heads if any(label.concepts for label in schema.head(name).labels.values()))
    return next(worded, heads[0] if heads else schema.main_head)


def _offsets(row: Row, field: str, span: str | Range | None) -> Range | None:
    if not isinstance(span, str):
        return span and (int(span[0]), int(span[1]))
    if not span or (start := (row[field] or "").find(span)) < 0:
        raise SeamsError(f"The {field} of row {row['id'][:12]} does not contain '{span}'.")
    return start, start + len(span)


def _run(
    checkpoint: Checkpoint,
    row: Row,
    stream: str,
    look: Look,
    concepts: dict[str, tuple[str, ...]],
    progress: Progress,
) -> Arrays:
    progress("Loading the encoder", 0, 0)
    from pipelines.forensics.mlm import MaskedModel
    from pipelines.forensics.tokens import read_text

    masked = MaskedModel.of(checkpoint)
    tokenizer, text = masked.classifier.tokenizer, row[look.field]
    ids, offsets, _ = read_text(masked.classifier, row, stream, look.field)
    low, high = look.span or (0, len(text))
    places = [at for at, (start, end) in offsets.items() if start < high and end > low]
    if not places:
        raise SeamsError(
            "The model reads no token of that span: it is empty, or the token limit cuts it out."
        )
    if len(places) > look.positions:
        # With places to choose from, the start of a word says more than its inside or a comma does.
        starts = [at for at in places if _starts_word(text, *offsets[at])]
        places = _spread(starts if len(starts) >= look.positions else places, look.positions)
    mask = tokenizer.mask_token_id
    inputs = [
        ([*ids[:at], mask, *(ids[at + 1 :] if look.mode == "in_place" else ids[-1:])], [at]) for at in places
    ]
    states = masked.states(inputs, with_base=look.with_base, by_layer=look.by_layer, progress=progress)

    tokens = {
        label: found for label, words in concepts.items() if (found := _concept_tokens(tokenizer, words))
    }
    depth = masked.stock.config.num_hidden_layers
    seen = {
        "places": np.array([offsets[at] for at in places]),
        "layers": np.arange(1 if look.by_layer else depth, depth + 1),
        "labels": np.array(list(tokens), dtype=str),
    }
    for name, layers in states.items():
        tops = []
        for layer in layers:
            chances = masked.probabilities(layer, look.words_only)
            tops.append(chances.topk(look.top))
        seen[f"{name}_top"] = np.array(
            [
                [[tokenizer.decode([token]) for token in place] for place in each.indices.tolist()]
                for each in tops
            ]
        )
        seen[f"{name}_chances"] = np.stack([each.values.numpy() for each in tops])
        masses = [chances[:, own].sum(1).numpy() for own in tokens.values()]
        seen[f"{name}_mass"] = np.array(masses).reshape(len(tokens), len(places)).T
    return seen


def _starts_word(text: str, start: int, end: int) -> bool:
    piece = text[start:end]
    return piece.lstrip()[:1].isalpha() and (not start or piece[0].isspace() or text[start - 1].isspace())


def _spread(places: list[int], count: int) -> list[int]:
    return [places[at] for at in np.linspace(0, len(places) - 1, count).round().astype(int)]


def _concept_tokens(tokenizer: Any, words: Sequence[str]) -> list[int]:
    """The spellings of these words that are one token: with or without a space, with or without a capital."""
    spellings = [space + form for word in words for form in (word, word.capitalize()) for space in ("", " ")]
    return sorted(
        {ids[0] for ids in tokenizer(spellings, add_special_tokens=False)["input_ids"] if len(ids) == 1}
    )
