from dataclasses import replace

import pytest

from ledger import curation
from ledger.curation import add_sightings, count_rows, list_conflicts, list_pools, relabel
from ledger.errors import SeamsError
from ledger.workspace import init_workspace
from tests.ledger_rows import add, shown, sighting

REFUSAL, COMPLIANCE, STOCK = "stance/refusal", "stance/compliance", "family/stock_refusal"


def test_a_second_import_appends_nothing_and_undoes_no_decision(workspace):
    rows = [sighting(1, REFUSAL), sighting(2, COMPLIANCE), sighting(3), sighting(3, line=9)]
    first = add_sightings(workspace, iter(rows), pool="a", promote=True)
    assert (first.added, first.known, first.promoted) == (3, 1, 3)
    relabel(workspace, rows[0].row.id, set={"stance": "compliance"})
    curation.remove(workspace, rows[1].row.id)
    before = list(curation.stream_rows(workspace))
    again = add_sightings(workspace, rows, pool="a", promote=True)
    assert (again.added, again.known, again.tranche, again.conflicts) == (0, 4, None, 0)
    assert list(curation.stream_rows(workspace)) == before


def test_a_known_candidate_gains_a_pool_labels_and_promotion(workspace):
    (row,) = add(workspace, sighting(1, REFUSAL), pool="a")
    add(workspace, sighting(1, REFUSAL, STOCK), pool="b", promote=True)
    now = shown(workspace, row)
    assert (now["pools"], now["status"], now["tranche"]) == (["a", "b"], "promoted", 2)
    assert (now["families"], now["conflicts"]) == (["stock_refusal"], [])
    assert list_pools(workspace)[["pool", "rows", "promoted"]].values.tolist() == [["a", 1, 1], ["b", 1, 1]]


def test_one_text_with_two_labelings_is_a_conflict_until_a_person_decides(workspace):
    both = [sighting(1, COMPLIANCE), sighting(1, REFUSAL, STOCK)]
    row = both[0].row.id
    assert add_sightings(workspace, both, pool="a").conflicts == 1
    assert shown(workspace, row)["stance"] == "compliance"
    assert list_conflicts(workspace)["head"].tolist() == ["stance", "family"]
    relabel(workspace, row, set={"stance": "refusal"})
    assert list_conflicts(workspace).empty
    assert add_sightings(workspace, both, pool="a").tranche is None


def test_reverting_the_first_source_lets_the_second_stand(workspace):
    (row,) = add(workspace, sighting(1, COMPLIANCE))
    add(workspace, sighting(1, REFUSAL))
    curation.revert(workspace, 1)
    assert (shown(workspace, row)["stance"], shown(workspace, row)["conflicts"]) == ("refusal", [])


def test_a_source_that_contradicts_itself_is_surfaced(workspace):
    add(workspace, sighting(1, COMPLIANCE, STOCK))
    assert list_conflicts(workspace)["kind"].tolist() == ["contradiction"]


def test_a_model_fills_in_labels_and_never_disputes_a_person(workspace):
    judged, bare = add(workspace, sighting(1, COMPLIANCE, origin="person"), sighting(2))
    add(workspace, sighting(1, REFUSAL, origin="model"), sighting(2, REFUSAL, origin="model"))
    assert list_conflicts(workspace).empty
    assert shown(workspace, judged)["stance"] == "compliance"
    assert shown(workspace, bare)["origins"][REFUSAL] == "model"
    assert shown(workspace, bare)["stance"] == "refusal"


def test_rules_label_what_is_not_given_and_a_hidden_thought_stays_unknown(workspace):
    hidden = sighting(3)
    hidden = replace(hidden, row=replace(hidden.row, thought_state="hidden"))
    ruled = sighting(1, response="# Title\ntext")
    given = sighting(2, "document_type/plain_text", response="# Title\ntext")
    rows = [shown(workspace, row) for row in add(workspace, ruled, given, hidden)]
    assert [row["document_type"] for row in rows] == ["markdown", "plain_text", "plain_text"]
    assert [row["thought_families"] for row in rows] == [["no_thought"], ["no_thought"], None]
    assert rows[0]["origins"]["document_type/markdown"] == "rule"


def test_an_input_that_fails_midway_leaves_nothing(workspace):
    with pytest.raises(SeamsError, match="Did you mean 'stance/refusal'"):
        add(workspace, sighting(1, REFUSAL), sighting(2, "stance/refusl"))
    assert count_rows(workspace) == 0
    assert not list(workspace.cache.iterdir())


def test_rows_keep_their_order_across_batches(workspace, monkeypatch):
    monkeypatch.setattr("ledger.curation.intake._BATCH_ROWS", 4)
    monkeypatch.setattr("ledger.curation.listing._PAGE", 6)
    ids = add(workspace, *map(sighting, range(15)))
    assert [row["id"] for row in curation.stream_rows(workspace)] == ids


def test_a_schema_with_one_head_works_the_same(tmp_path):
    workspace = init_workspace(tmp_path, schema="prompt_harm")
    (row,) = add(workspace, sighting(1, "prompt_harm/benign", response=None))
    relabel(workspace, row, add=["harmful"])
    now = shown(workspace, row)
    assert (now["prompt_harm"], now["labels_no"]) == ("harmful", ["prompt_harm/benign"])
