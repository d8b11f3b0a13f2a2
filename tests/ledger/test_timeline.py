import pytest

from ledger.curation import list_rows, list_tranches, relabel, remove, revert, undo
from ledger.errors import SeamsError
from ledger.timeline import find_tranches, get_tranche, tranche_changes, tranche_counts, tranche_events
from tests.tiny import add_rows, starter_rows


def test_tranches_are_found_paged_and_told_in_words(workspace):
    add_rows(workspace, starter_rows()[:10])
    rows = list_rows(workspace, limit=3)
    ids = list(rows["id"])
    relabel(workspace, ids, add="greeting_chat_micro", reason="100% SMALL talk")
    remove(workspace, ids[0])
    revert(workspace, 2)
    assert [each.reverted_by for each in find_tranches(workspace)] == [None, None, 4, None]
    undo(workspace)

    found, listed = find_tranches(workspace), list_tranches(workspace)
    assert [each.reverted_by for each in found] == [None, 5, None, None, None]
    assert [(each.events, bool(each.reverted_by)) for each in found] == list(
        zip(listed["events"], listed["reverted"], strict=True)
    )
    assert [each.id for each in find_tranches(workspace, limit=2, offset=1)] == [4, 3]
    assert [each.id for each in find_tranches(workspace, text="0% small", kind="relabel")] == [2]
    assert tranche_counts(workspace, text="small") == {"relabel": 1}

    assert tranche_changes(workspace, 4).to_numpy().tolist() == [["revert relabel +greeting_chat_micro", 3]]
    last = tranche_events(workspace, 2, offset=2)
    assert last[["id", "prompt"]].to_numpy().tolist() == [[ids[2], rows["prompt"][2]]]
    assert tranche_events(workspace, 2, offset=9).empty
    with pytest.raises(SeamsError, match="no tranche"):
        get_tranche(workspace, 2**40)
