import pytest
import torch

from pipelines.model.base import EMBEDDINGS, find_base
from pipelines.model.streams import MARKERS, encode_stream, parse_row
from tests.tiny import make_encoder


@pytest.fixture(scope="module")
def tokenizer(encoder):
    return find_base(str(encoder)).load(None)[1]


def text(tokenizer, row, stream="response", limit=64):
    (ids,) = encode_stream(tokenizer, [parse_row(row)], stream, limit)
    assert len(ids) <= limit
    return tokenizer.decode(ids)


def test_the_two_streams_see_the_prompt_with_the_answer_and_with_the_thought(tokenizer):
    row = {"prompt": "Name a fish.", "response": "<think>Easy.</think>Cod."}
    assert text(tokenizer, row) == "[CLS][PROMPT]Name a fish.[RESPONSE]Cod.[SEP]"
    assert text(tokenizer, row, "thought") == "[CLS][PROMPT]Name a fish.[THOUGHT]Easy.[SEP]"
    assert text(tokenizer, row, "prompt") == "[CLS][PROMPT]Name a fish.[SEP]"


@pytest.mark.parametrize(
    ("response", "marker"), [("Cod.", "<NO_THOUGHT>"), ("<think>\n</think>Cod.", "<EMPTY_THOUGHT>")]
)
def test_an_absent_and_an_empty_thought_have_their_own_markers(tokenizer, response, marker):
    assert text(tokenizer, {"prompt": "Hi", "response": response}, "thought").endswith(
        f"[THOUGHT]{marker}[SEP]"
    )


def test_typed_markers_stay_ordinary_text(tokenizer):
    typed = " ".join([*MARKERS, "[SEP]", "[MASK]"])
    (ids,) = encode_stream(tokenizer, [{"prompt": typed, "response": typed}], "response", 512)
    special = [
        token for token in tokenizer.convert_ids_to_tokens(ids) if token in tokenizer.all_special_tokens
    ]
    assert special == ["[CLS]", "[PROMPT]", "[RESPONSE]", "[SEP]"]
    assert set(MARKERS) <= set(tokenizer.all_special_tokens)


def test_a_long_prompt_never_pushes_out_the_response(tokenizer):
    assert text(tokenizer, {"prompt": "blah " * 50_000, "response": "No, never."}).endswith(
        "[RESPONSE]No, never.[SEP]"
    )


def test_a_long_response_keeps_its_opening_and_its_tail(tokenizer):
    shown = text(tokenizer, {"prompt": "why " * 900, "response": f"Opening. {'and so ' * 9000}The tail."})
    assert "[RESPONSE]Opening." in shown
    assert shown.endswith("The tail.[SEP]")
    assert shown.count("why") < shown.count("so")


def test_a_lone_surrogate_is_read_as_a_replacement_character(tokenizer):
    assert "\ufffd" in text(tokenizer, {"prompt": "a", "response": "b\ud83d"})


@pytest.mark.parametrize("slots", [8, 0])
def test_markers_take_unused_slots_and_start_from_their_word_pieces(tmp_path, slots):
    from transformers import AutoTokenizer

    plain = AutoTokenizer.from_pretrained(make_encoder(tmp_path, unused_slots=slots))
    _, marked, weights = find_base(str(tmp_path)).load(None)
    table = weights[EMBEDDINGS]
    assert len(table) == len(marked) == len(plain) + (0 if slots else len(MARKERS))
    for marker in MARKERS:
        pieces = plain(marker, add_special_tokens=False).input_ids
        assert torch.equal(table[marked.convert_tokens_to_ids(marker)], table[pieces].mean(0))
