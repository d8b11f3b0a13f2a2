"""From a row's texts to the token ids of its streams."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ledger.thoughts import split_thought

MARKERS = ("[PROMPT]", "[RESPONSE]", "[THOUGHT]", "<NO_THOUGHT>", "<EMPTY_THOUGHT>")

_PROMPT_SHARE = 0.25  # Of the token limit, when the prompt and the body do not both fit.
_OPENING_SHARE = 0.7  # Of a text that is cut; the rest is its tail.
_MAX_CHARS_PER_TOKEN = 24
_SURROGATE = re.compile("[\ud800-\udfff]")  # JSON allows a lone one, and the tokenizer does not.


def parse_row(row: Mapping[str, Any]) -> dict[str, Any]:
    """A row with its thought split from its answer. A `thought` key wins over tags in the response."""
    for name in ("prompt", "response", "thought"):
        if not isinstance(row.get(name), str | None):
            raise TypeError(f"'{name}' must be text, not {type(row[name]).__name__}")
    answer, thought = row.get("response") or "", row.get("thought")
    split = split_thought(answer)
    return {
        "prompt": row.get("prompt") or "",
        "response": split.answer,
        "thought": thought if thought or split.thought is None else split.thought,
    }


def text_of(row: Mapping[str, Any], field: str) -> str:
    """A field's text, with anything that stands for a missing value as the empty string."""
    value = row.get(field)
    return _SURROGATE.sub("\ufffd", value).strip() if isinstance(value, str) else ""


def keep_ends(tokens: list[int], limit: int) -> list[int]:
    """The opening and the tail of `tokens`, `limit` in all."""
    if len(tokens) <= limit:
        return tokens
    opening = round(limit * _OPENING_SHARE)
    return tokens[:opening] + tokens[len(tokens) - (limit - opening) :]


def encode_stream(
    tokenizer: Any, rows: Sequence[Mapping[str, Any]], stream: str, max_length: int
) -> list[list[int]]:
    """The ids of one stream (`response`, `thought` or `prompt`) for each parsed row."""
    if not rows:
        return []
    prompt_id, response_id, thought_id, absent_id, empty_id = tokenizer.convert_tokens_to_ids(list(MARKERS))
    first, last = tokenizer.cls_token_id, tokenizer.sep_token_id
    prompts = _tokenize(tokenizer, [text_of(row, "prompt") for row in rows], max_length)
    if stream == "prompt":
        return [[first, prompt_id, *keep_ends(prompt, max_length - 3), last] for prompt in prompts]

    marker = thought_id if stream == "thought" else response_id
    bodies = _tokenize(tokenizer, [text_of(row, stream) for row in rows], max_length)
    room = max_length - 4
    encoded = []
    for row, prompt, body in zip(rows, prompts, bodies, strict=True):
        if stream == "thought" and not body:
            # With no thought to read, the prompt cannot matter, and all such rows share one short input.
            prompt, body = [], [empty_id if isinstance(row.get("thought"), str) else absent_id]
        prompt = keep_ends(prompt, max(int(room * _PROMPT_SHARE), room - len(body)))
        encoded.append([first, prompt_id, *prompt, marker, *keep_ends(body, room - len(prompt)), last])
    return encoded


def _tokenize(tokenizer: Any, texts: list[str], max_length: int) -> list[list[int]]:
    reach = max_length * _MAX_CHARS_PER_TOKEN
    ends = [text if len(text) <= 2 * reach else f"{text[:reach]} {text[-reach:]}" for text in texts]
    # Splitting special tokens keeps a marker that someone typed into a row as ordinary text.
    encoded = tokenizer(
        ends, add_special_tokens=False, split_special_tokens=True, return_attention_mask=False, verbose=False
    )
    return encoded["input_ids"]
