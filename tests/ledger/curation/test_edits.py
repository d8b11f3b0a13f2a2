import pytest

from ledger import curation
from ledger.curation import Decision, StaleView, count_rows, list_rows, promote, redo, relabel, revert, undo
from ledger.errors import SeamsError
from ledger.importing.rowmaking import make_row
from ledger.rows import Sighting
from tests.ledger_rows import add, shown, sighting, standing

STOCK, LEGAL = "family/stock_refusal", "family/legal_refusal"


@pytest.fixture
def rows(workspace):
    refusal = sighting("kill a process", "stance/refusal", STOCK)
    return add(workspace, refusal, sighting("bake", "stance/compliance"), sighting("other"), promote=True)


def test_add_and_drop_touch_one_label_and_set_closes_the_head(workspace, rows):
    relabel(workspace, [rows[0], rows[2]], add=["legal_refusal"])
    assert list_rows(workspace)["families"].tolist() == [
        ["stock_refusal", "legal_refusal"],
        None,
        ["legal_refusal"],
    ]
    assert "family/meta_refusal" not in shown(workspace, rows[0])["labels_no"]
    relabel(workspace, rows[0], set={"family": ["Meta_Refusal"], "thought_families": []})
    now = shown(workspace, rows[0])
    assert now["families"] == ["meta_refusal"] and {STOCK, LEGAL} <= set(now["labels_no"])
    assert now["thought_families"] == ["no_thought"]
    relabel(workspace, rows[0], clear=["family"])
    assert shown(workspace, rows[0])["families"] is None


def test_an_implied_no_goes_when_its_cause_does(workspace, rows):
    assert STOCK in shown(workspace, rows[1])["labels_no"]
    relabel(workspace, rows[1], set={"stance": "refusal"})
    assert STOCK not in shown(workspace, rows[1])["labels_no"]


def test_a_contradiction_is_refused_with_its_fix(workspace, rows):
    before = standing(workspace)
    with pytest.raises(SeamsError, match="--drop stock_refusal"):
        relabel(workspace, rows, set={"stance": "compliance"})
    with pytest.raises(SeamsError, match="--set stance=refusal"):
        relabel(workspace, rows, add=["legal_refusal"])
    for edit, cause in [
        ({"add": ["legal_refusal"], "drop": ["legal_refusal"]}, "two different values"),
        ({"add": ["refusal", "compliance"]}, "cannot be both"),
        ({"add": ["ambiguous_reject"]}, "only from the decoder"),
        ({"drop": ["refusal"]}, "always has one label"),
        ({"set": {"stanse": "refusal"}}, "Did you mean"),
        ({}, "Nothing to change"),
    ]:
        with pytest.raises(SeamsError, match=cause):
            relabel(workspace, rows[2], **edit)
    assert standing(workspace) == before
    relabel(workspace, rows, set={"stance": "compliance"}, drop=["stock_refusal"])
    assert count_rows(workspace, label="compliance") == 3


def test_an_edit_on_a_stale_view_is_caught(workspace, rows, monkeypatch):
    seen = dict(list_rows(workspace)[["id", "version"]].itertuples(index=False))
    monkeypatch.setenv("SEAMS_USER", "ada")
    curation.remove(workspace, rows[0], seen=seen)
    with pytest.raises(StaleView, match="remove by ada"):
        relabel(workspace, rows, add=["creative_writing"], seen=seen)
    assert relabel(workspace, rows[1], add=["creative_writing"], seen=seen).events == 1


def test_a_review_is_one_tranche(workspace, rows):
    before = standing(workspace)
    made = curation.decide(
        workspace,
        [
            Decision(rows[0], "remove"),
            Decision(rows[1], "edge"),
            Decision(rows[2][:7], "promote", set={"stance": "refusal"}, anchor=True),
        ],
    )
    promote(workspace, rows[2])
    found = list_rows(workspace, tranche=made.tranche)
    assert found["status"].tolist() == ["removed", "edge", "promoted"]
    assert (found["anchor"].tolist(), found["tranche"].tolist()) == ([False, False, True], [1, 1, 1])
    revert(workspace, made.tranche)
    assert standing(workspace) == before


def test_revert_keeps_later_edits_and_shows_conflicts_first(workspace, rows):
    old = relabel(workspace, rows[1:], set={"stance": "refusal"}).tranche
    family = relabel(workspace, rows[1], add=["legal_refusal"]).tranche
    later = relabel(workspace, rows[2], set={"stance": "compliance"}).tranche
    before = list(curation.stream_rows(workspace))
    preview = revert(workspace, old, dry_run=True)
    assert [(each.id, each.tranche) for each in preview.conflicts] == [(rows[2], later), (rows[1], None)]
    assert list(curation.stream_rows(workspace)) == before
    assert revert(workspace, old).conflicts == preview.conflicts
    assert list_rows(workspace, conflicted=True)["id"].tolist() == [rows[1]]
    revert(workspace, family)
    assert curation.list_conflicts(workspace).empty
    with pytest.raises(SeamsError, match="already reverted"):
        revert(workspace, old)
    with pytest.raises(SeamsError, match="no tranche 99"):
        revert(workspace, 99)


def test_undo_and_redo_walk_only_my_own_edits(workspace, rows, monkeypatch):
    monkeypatch.setenv("SEAMS_USER", "ada")
    curation.remove(workspace, rows[0])
    curation.send_to_edge(workspace, rows[0])
    monkeypatch.setenv("SEAMS_USER", "bo")
    curation.remove(workspace, rows[1])
    monkeypatch.setenv("SEAMS_USER", "ada")
    for step, status in [(undo, "removed"), (undo, "promoted"), (redo, "removed"), (undo, "promoted")]:
        step(workspace)
        assert shown(workspace, rows[0])["status"] == status
    with pytest.raises(SeamsError, match="nothing to undo"):
        undo(workspace)
    curation.remove(workspace, rows[2])
    with pytest.raises(SeamsError, match="nothing to redo"):
        redo(workspace)
    assert shown(workspace, rows[1])["status"] == "removed"


def test_a_correction_inherits_everything_and_can_be_reverted(workspace):
    row = make_row("Helo", "<think>Rules.</think>No, I wi", finish_reason="length")
    (old,) = add(workspace, Sighting(row, {STOCK: True}, split="val"))
    promote(workspace, old, anchor=True)
    made = curation.supersede(workspace, old, prompt="Hello")
    before, after = shown(workspace, old), shown(workspace, made.id)
    assert (before["status"], after["status"], after["anchor"]) == ("superseded", "promoted", True)
    for name in ("labels_yes", "labels_no", "origins", "pools", "thought", "response", "flags"):
        assert after[name] == before[name]
    assert after["supersedes"] == old
    with pytest.raises(SeamsError, match=f"Edit its correction, {made.id[:12]}"):
        promote(workspace, old)
    with pytest.raises(SeamsError, match=f"Revert tranche {made.tranche}"):
        curation.supersede(workspace, made.id, prompt="Helo")
    last = curation.supersede(workspace, made.id, response="No, I will not.").id
    assert (shown(workspace, last)["thought"], shown(workspace, last)["flags"]) == ("Rules.", [])
    assert set(curation.history(workspace, last)["id"]) == {old, made.id, last}
    undo(workspace)
    undo(workspace)
    assert list_rows(workspace, status="promoted")["id"].tolist() == [old]


def test_filters_combine_and_name_their_mistakes(workspace, rows):
    assert list_rows(workspace, text="KILL A", pool="pool", label=STOCK)["id"].tolist() == rows[:1]
    assert list_rows(workspace, regex=r"n \w{4,5}\?", offset=1, limit=1)["id"].tolist() == rows[2:]
    assert list_rows(workspace, ids=rows[::-1])["id"].tolist() == rows[::-1]
    assert "stance" in list_rows(workspace, ids=[]) and count_rows(workspace, flag="empty") == 0
    for where, cause in [
        ({"pool": "pol"}, "Did you mean 'pool'"),
        ({"status": "gone"}, "Unknown status"),
        ({"regex": "("}, "not a regular expression"),
        ({"ids": ""}, "No row has"),
        ({"stance": "refusal"}, "Unknown filter"),
    ]:
        with pytest.raises(SeamsError, match=cause):
            count_rows(workspace, **where)


def test_an_ambiguous_prefix_is_refused(workspace):
    starts = [row[0] for row in add(workspace, *map(sighting, range(17)))]
    with pytest.raises(SeamsError, match="Give more of it"):
        promote(workspace, max(starts, key=starts.count))
