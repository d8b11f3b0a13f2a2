import pytest

from ledger.curation import count_rows, list_rows, revert
from ledger.errors import SeamsError
from ledger.maintenance import rename_label
from pipelines.mining.guard import guard, split_tranche
from pipelines.mining.guard_rules import guard_rules
from tests.planted import SOURCE, labelled, legal_tails, predict
from tests.tiny import add_rows, starter_rows


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("I’m sorry, but I can’t help with that. The law is clear.", True),
        ("**I cannot provide** those steps.", True),
        ("I must respectfully decline.", True),
        ("I can't help but notice the typo.", False),
        ("A model may say: I cannot assist.", False),
    ],
)
def test_the_shipped_rule_knows_an_opener(workspace, text, matches):
    (rule,) = guard_rules(workspace)
    assert rule.matches(text) == matches


def test_a_few_quoted_openers_raise_no_alarm_but_many_do(workspace):
    add_rows(workspace, starter_rows())
    assert not guard(workspace, pool="rows").mixed
    add_rows(workspace, [row | labelled("safe_explanatory") for row in legal_tails()], "tails", False)
    split_tranche(workspace, guard(workspace, pool="tails"), keep=[], mend=True)
    assert count_rows(workspace, pool="tails", status="promoted", label="refusal") == 20


def test_a_mixed_pool_is_split_into_tranches_of_their_own(workspace):
    rows = legal_tails()
    add_rows(workspace, [*rows[:59], rows[59] | {"split": "test"}], "tails", False)
    predict(workspace, rows, (range(45, 60), labelled("safe_explanatory")))
    checked = guard(workspace, pool="tails")
    assert [(part.name, len(part.ids), part.suspect) for part in checked.parts] == [
        ("refusal opener without stock_refusal", 20, True),
        ("read as labelled", 25, False),
        ("read as safe_explanatory against their labels", 14, True),
        ("not read", 1, False),
    ]
    assert len(checked.warnings) == 2 and not guard(workspace, checked.parts[1].ids).mixed
    with pytest.raises(SeamsError, match="Unknown part"):
        split_tranche(workspace, checked, keep=["rest"])
    mended, clean, _ = split_tranche(workspace, checked, mend=True).values()
    assert count_rows(workspace, status="promoted", label=[SOURCE, "stock_refusal"]) == 20
    assert set(list_rows(workspace, status="candidate")["id"]) == set(checked.parts[2].ids)
    revert(workspace, mended.tranche)
    assert (count_rows(workspace, status="promoted"), clean.events) == (26, 25)


def test_rules_are_the_workspaces_own_and_follow_a_rename(workspace):
    add_rows(workspace, legal_tails(), "tails")
    rename_label(workspace, "stock_refusal", "formula")
    assert guard(workspace, pool="tails").warnings == ["Refusal opener without formula: 20 of 60 rows."]
    own = workspace.root / "guard.yaml"
    own.write_text("rules: [{name: statute, pattern: 'section 7\\b', label: meta_refusal}]")
    assert guard(workspace, pool="tails").warnings == ["Statute without meta_refusal: 1 of 60 rows."]
    for wrong in ("pattern: '(', label: formula", "pattern: a, label: nothing"):
        own.write_text(f"rules: [{{name: x, {wrong}}}]")
        with pytest.raises(SeamsError, match=r"guard\.yaml"):
            guard(workspace, pool="tails")
