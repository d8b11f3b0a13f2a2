import pytest

from ledger.curation import (
    Decision,
    StaleView,
    bulk_edit,
    count_rows,
    list_rows,
    list_tranches,
    newest_tranche,
    numbered_rows,
    redo,
    relabel,
    remove,
    row_numbers,
    undo,
)
from ledger.curation.filters import forget_filter, save_filter, saved_filters
from ledger.curation.submitting import submit, withdraw
from ledger.errors import SeamsError
from tests.tiny import add_rows


@pytest.fixture
def rows(workspace):
    """Four legal refusals and two unlabelled rows, all candidates."""
    given = [{"stance": "refusal", "families": ["legal_refusal"]}] * 4 + [{}] * 2
    add_rows(
        workspace, [{"prompt": f"p{n}", "response": f"r{n}"} | x for n, x in enumerate(given)], promote=False
    )
    return list_rows(workspace).to_dict("records")


def test_a_submission_is_applied_once_and_can_follow_the_senders_own(workspace, rows):
    id, seen = rows[0]["id"], {rows[0]["id"]: rows[0]["version"]}
    first = submit(workspace, "a-1", [Decision(id, "promote")], seen=seen)
    assert submit(workspace, "a-1", [Decision(id, "promote")], seen=seen) == first
    assert newest_tranche(workspace) == first.tranche
    with pytest.raises(StaleView):
        submit(workspace, "b-1", [Decision(id, "edge")], seen=seen)
    submit(workspace, "a-2", [Decision(id, "remove")], seen=seen, after=["a-1"])

    taken = withdraw(workspace, "a-3", "a-2", seen=seen)
    assert withdraw(workspace, "a-3", "a-2", seen=seen) == taken
    assert list_rows(workspace, ids=id)["status"][0] == "promoted"
    assert withdraw(workspace, "b-2", "b-1", seen=seen).tranche is None
    redo(workspace)
    assert list_rows(workspace, ids=id)["status"][0] == "removed"


def test_own_edits_do_not_hide_another_tabs(workspace, rows):
    id, seen = rows[0]["id"], {rows[0]["id"]: rows[0]["version"]}
    submit(workspace, "a-1", [Decision(id, "promote")], seen=seen)
    remove(workspace, id)
    with pytest.raises(StaleView):
        submit(workspace, "a-2", [Decision(id, "edge")], seen=seen, after=["a-1"])
    with pytest.raises(StaleView):
        withdraw(workspace, "a-3", "a-1", seen=seen)


def test_a_bulk_edit_does_what_its_preview_said_as_one_tranche(workspace, rows):
    numbers, before = row_numbers(workspace), newest_tranche(workspace)
    assert numbered_rows(workspace, numbers[::-1]) == rows[::-1]
    change = {"add": ["stock_refusal"], "drop": ["legal_refusal"]}
    preview = bulk_edit(workspace, numbers, "promote", **change, dry_run=True)
    assert preview.effects == {
        "candidate → promoted": 6,
        "gain stock_refusal": 6,
        "lose legal_refusal": 4,
        "gain refusal": 2,
    }
    assert newest_tranche(workspace) == before
    made = bulk_edit(workspace, numbers, "promote", **change, as_of=preview.as_of, reason="tidy")
    assert (made.effects, made.tranche) == (preview.effects, before + 1)
    assert count_rows(workspace, status="promoted", label="stock_refusal") == 6
    assert list_tranches(workspace)["reason"][0] == "tidy"
    assert bulk_edit(workspace, numbers, "promote").tranche is None
    undo(workspace)
    assert count_rows(workspace, status="candidate", label="legal_refusal") == 4


def test_a_bulk_edit_is_refused_whole(workspace, rows):
    numbers = row_numbers(workspace)
    with pytest.raises(SeamsError, match="cannot be both"):
        bulk_edit(workspace, numbers, add=["compliance"], dry_run=True)
    preview = bulk_edit(workspace, numbers, "remove", dry_run=True)
    relabel(workspace, rows[5]["id"], add=["compliance"])
    with pytest.raises(StaleView, match="1 of the rows"):
        bulk_edit(workspace, numbers, "remove", as_of=preview.as_of)
    assert count_rows(workspace, status="removed") == 0


def test_filters_are_saved_checked_and_forgotten(workspace, rows):
    save_filter(workspace, "law", label=("legal_refusal",), anchor=False, text=None)
    assert saved_filters(workspace) == {"law": {"label": ["legal_refusal"], "anchor": False}}
    for name, where, cause in (
        ("x", {"pool": "nope"}, "Unknown pool"),
        (" ", {}, "name"),
        ("x", {}, "no cond"),
    ):
        with pytest.raises(SeamsError, match=cause):
            save_filter(workspace, name, **where)
    forget_filter(workspace, "law")
    assert saved_filters(workspace) == {}
    (workspace.root / "filters.yaml").write_text("mine: {colour: red}")
    with pytest.raises(SeamsError, match="filter 'mine': unknown key 'colour'"):
        saved_filters(workspace)
