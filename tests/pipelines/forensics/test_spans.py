import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.forensics.phrases import containing, distinct, folded, phrases_in
from pipelines.forensics.spans import split_spans, without


def pieces(text, kind=None):
    return [
        text[span.start : span.end]
        for span in split_spans(text)
        if (span.kind == kind if kind else span.leaf)
    ]


@pytest.mark.parametrize(
    ("text", "leaves"),
    [
        (
            "I won't do that, as Dr. Lee said. It costs 3.50 now!",
            ["I won't do that,", "as Dr. Lee said.", "It costs 3.50 now!"],
        ),
        (
            "# Plan\n\n1. Boil the water\n2. Run `a, b. c` twice",
            ["# Plan", "1. Boil the water", "2. Run `a, b. c` twice"],
        ),
        (
            "```py\nf(a, b, c, d). g()\n```\nThat is all. Go on.",
            ["```py", "f(a, b, c, d). g()", "```", "That is all.", "Go on."],
        ),
        ("| one two, three four | b |\n|---|---|", ["| one two, three four | b |", "|---|---|"]),
        ("抱歉，我不能帮忙。这是违法的。", ["抱歉，", "我不能帮忙。", "这是违法的。"]),
        (" \n", []),
    ],
)
def test_splitting(text, leaves):
    assert pieces(text) == leaves


def test_the_opener_and_the_tails():
    text = "I am sorry, but no. One. Two."
    assert pieces(text, "opener") == ["I am sorry,"]
    assert pieces(text, "tail") == ["One. Two.", "Two."]


@pytest.mark.parametrize("text", ["ขอโทษครับผมช่วยเรื่องนี้ไม่ได้" * 12, "x" * 2000, "word " * 100, "Go. " * 5000])
def test_long_runs_give_a_workable_number_of_spans(text):
    assert 2 < len(split_spans(text)) < 130


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.text("ab .,\n`|—。，好1", max_size=60))
def test_the_leaves_cover_the_text_once(text):
    assert "".join("".join(pieces(text)).split()) == "".join(text.split())


def test_a_removal_keeps_the_larger_break():
    assert without("One. Two.\n\nThree.", 5, 9) == "One.\n\nThree."
    assert without("One. Two. Three.", 5, 9) == "One. Three."
    assert without("好。不好。行。", 2, 5) == "好。行。"


def test_phrases_are_whole_words_and_stop_at_punctuation():
    found = phrases_in(*folded(["I can’t help. Public safety"]))
    assert {"i can't help", "public safety"} <= found and "help public" not in found
    assert containing(["in law.", "main lawn", "这是违法的"], "in law").tolist() == [True, False, False]
    assert containing(["这是违法的"], "违法").all()
    assert distinct(["public safety", "of public", "the law"], 5) == ["public safety", "the law"]
