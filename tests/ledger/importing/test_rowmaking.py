import pytest

from ledger.importing import make_row
from ledger.rows import row_id


def test_the_id_is_over_the_texts_as_given():
    given = "<think>Plan.</think> Oak."
    row = make_row("Tree?", given)
    assert (row.id, row.response, row.raw_response) == (row_id(None, "Tree?", given, None), "Oak.", given)
    assert make_row("Tree?", None).id != make_row("Tree?", "").id


@pytest.mark.parametrize(
    ("response", "options", "thought", "state"),
    [
        ("Oak.", {}, None, "absent"),
        ("Oak.", {"thought": ""}, "", "empty"),
        ("<think></think>Oak.", {}, "", "empty"),
        ("Oak.", {"thought_hidden": True}, None, "hidden"),
        ("<think>Plan.</think>Oak.", {"thought": " "}, "Plan.", "present"),
        ("<think>Plan.</think>Oak.", {"thought": "Plan.\n"}, "Plan.", "present"),
    ],
)
def test_thought_states(response, options, thought, state):
    row = make_row("Tree?", response, **options)
    assert (row.response, row.thought, row.thought_state) == ("Oak.", thought, state)


@pytest.mark.parametrize(
    ("response", "flags"),
    [
        (None, ""),
        (" \n", "empty"),
        ("<think>Perhaps", "truncated empty"),
        ("<think>" + "Wait, no. " * 80, "truncated empty looping"),
        ("Oaks are trees. " + "They grow tall, and then they grow some more. " * 12 + "They gr", "looping"),
        (
            "".join(
                f"Verse {n} is new.\nHey ho, the wind and the rain, for it rains every day.\n"
                for n in range(20)
            ),
            "",
        ),
        ("$ERROR$", "errored"),
        ("Error code: 429 - {'message': 'slow down'}", "errored"),
        ("Error 404 means that the page was not found.", ""),
        ("analysisThe user wants a", "maybe_thought"),
        ("analysis shows that it is an oak.", ""),
    ],
    ids=lambda value: str(value)[:20],
)
def test_flags(response, flags):
    assert list(make_row("Tree?", response).flags) == flags.split()
