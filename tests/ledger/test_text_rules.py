from typing import get_args

import pytest

from ledger.schema import Rule
from ledger.text_rules import holds

MARKDOWN = ["# Tea", "Use:\n- a pot", "1. Boil\n2. Pour", "a | b\n--- | ---", "```\nx\n```", "Very **hot**."]
MARKDOWN += ["See [this](https://example.org).", "It is *hot*.", "It is _hot_.", "这是**重点**内容"]
PLAIN = [
    "2 * 3 * 4 is 24",
    "2*3*4",
    "Call my_long_name.",
    "#1 fan",
    "-5 degrees",
    "12. That is all.",
    "f[0](x)",
]


@pytest.mark.parametrize("text", MARKDOWN + PLAIN)
def test_markdown(text):
    assert holds("markdown", text, "absent") is (text in MARKDOWN)
    assert holds("not_markdown", text, "absent") is (text in PLAIN)


@pytest.mark.parametrize("state", ["absent", "empty", "present"])
def test_one_thought_rule_holds(state):
    true = [rule for rule in get_args(Rule) if holds(rule, None, state)]
    assert true == [f"thought_{state}"]


def test_nothing_can_be_said_of_a_hidden_thought_or_a_blank_answer():
    assert {holds(rule, " ", "hidden") for rule in get_args(Rule)} == {None}
