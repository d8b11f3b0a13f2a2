import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.thoughts import split_thought

HARMONY = "<|channel|>analysis<|message|>Plan.<|end|><|start|>assistant<|channel|>final<|message|>Oak."


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("<think>Plan.</think>Oak.", "think"),
        (" \n<think>\r\nPlan.\r\n</think>\r\n\r\nOak.\n", "think"),
        ("<think>\n<think>\nPlan.</think>Oak.", "think"),
        ("Plan.</think>Oak.", "think_closer_only"),
        ("Plan. </think> Oak.", "think_closer_only"),
        ("◁think▷Plan.◁/think▷Oak.", "kimi"),
        ("[THINK]Plan.[/THINK]Oak.", "mistral"),
        ("<|channel>thought\nPlan.<channel|>Oak.", "gemma"),
        ("analysisPlan.assistantfinalOak.", "glued_harmony"),
        (HARMONY, "harmony"),
        (HARMONY + "<|return|>", "harmony"),
    ],
)
def test_every_spelling(text, form):
    assert split_thought(text) == ("Oak.", "Plan.", form, True)


@pytest.mark.parametrize(
    "text",
    [
        "  I think so.\n",
        "Put it between <think> and </think> please.",
        "Write <think>your notes</think> first.",
        "Finish with </think> and then answer.",
        "`<think>` starts it and `</think>` ends it.",
        "Like so:\n```xml\n<think>\nnotes\n</think>\n```\nDone.",
        "Like so:\n~~~\n<think>\nnotes",
        "analysis of the soil shows clay.",
        "Harmony opens with <|channel|>analysis<|message|> as a rule.",
    ],
)
def test_a_mention_is_plain_text(text):
    assert split_thought(text) == (text, None, None, True)


@pytest.mark.parametrize(
    ("text", "answer", "thought", "closed"),
    [
        ("<think>\n\n</think>Oak.", "Oak.", "", True),
        ("<think>Perhaps a", "", "Perhaps a", False),
        ("<|channel|>analysis<|message|>Perhaps a", "", "Perhaps a", False),
        ("Wait.\n<think>a</think>Oak.\n<think>b</think>Elm.", "Wait.\n\nOak.\n\nElm.", "a\n\nb", True),
        ("<think>Is `</think>` it?</think>Yes, `</think>`.", "Yes, `</think>`.", "Is `</think>` it?", True),
        ("<think>Try\n```py\nx\n</think>\n```py\ny\n```", "```py\ny\n```", "Try\n```py\nx", True),
        ("<think>Try\n```py\nx\n```</think>Oak.", "Oak.", "Try\n```py\nx\n```", True),
        ("<think>Say </think> later.\n</think>Oak.", "Oak.", "Say </think> later.", True),
    ],
)
def test_awkward_blocks(text, answer, thought, closed):
    split = split_thought(text)
    assert (split.answer, split.thought, split.closed) == (answer, thought, closed)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(["<think>", "</think>", "\n", "`", "```", " ", "Q"]), max_size=14))
def test_no_word_is_lost(pieces):
    split = split_thought("".join(pieces))
    assert (split.answer + (split.thought or "")).count("Q") == pieces.count("Q")


def test_shared_cases(shared):
    cases = [json.loads(line) for line in (shared / "cases/cases.jsonl").read_text().split("\n") if line]
    cases = [case for case in cases if case["kind"] == "thought"]
    assert cases
    for case in cases:
        split = split_thought(case["response"])
        assert {"thought": split.thought, "answer": split.answer} == case["expect"]
