"""Which characters of a row became which of the tokens that the model reads."""

import json
from typing import Any, NamedTuple

import pandas as pd
from tokenizers import Tokenizer

from ledger.checkpoints import Checkpoint
from pipelines.forensics.spans import Range
from pipelines.forensics.subject import Row
from pipelines.model.streams import MARKERS, encode_stream, keep_ends, text_of


class ReadText(NamedTuple):
    ids: list[int]  # Of the whole stream.
    places: dict[int, Range]  # By index in `ids`: where in the field that token is.
    unread: Range  # The middle that the token limit cuts out. Empty for most rows.


def read_text(classifier: Any, row: Row, stream: str, field: str) -> ReadText:
    tokenizer, text = classifier.tokenizer, text_of(row, field)
    (ids,) = encode_stream(tokenizer, [row], stream, classifier.model.config.token_limit)
    markers = set(tokenizer.convert_tokens_to_ids(list(MARKERS)))
    bounds = [*(at for at, token in enumerate(ids) if token in markers), len(ids) - 1]
    first, last = bounds[:2] if field == "prompt" else bounds[1:3]
    options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
    offsets = tokenizer(text, return_offsets_mapping=True, **options)["offset_mapping"]
    shift = len(row[field]) - len(row[field].lstrip()) if text else 0
    kept = keep_ends(list(range(len(offsets))), last - first - 1)
    lost = sorted(set(range(len(offsets))) - set(kept))
    places = {
        at: (offsets[index][0] + shift, offsets[index][1] + shift) for at, index in enumerate(kept, first + 1)
    }
    unread = (offsets[lost[0]][0] + shift, offsets[lost[-1]][1] + shift) if lost else (0, 0)
    return ReadText(ids, places, unread)


def count_cut(checkpoint: Checkpoint, rows: pd.DataFrame, stream: str) -> tuple[int, int]:
    """How many rows have more tokens in a stream's own text than the checkpoint reads, and that limit."""
    limit = json.loads((checkpoint.folder / "config.json").read_bytes())["token_limit"]
    tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    texts = [text_of({stream: text}, stream) for text in rows[stream]]
    return sum(len(each) > limit for each in tokenizer.encode_batch(texts)), limit
