import pytest

from ledger.curation import list_rows
from ledger.errors import SeamsError
from ledger.scores import read_scores
from pipelines.mining.finding import find_disputed, find_similar, find_text, find_unsure
from pipelines.mining.readings import pool_scores, score_pool
from tests.planted import SOURCE, labelled, make_rows, predict
from tests.tiny import add_rows


def test_each_search_finds_its_rows_and_none_reads_a_test_prompt(workspace):
    rows = make_rows(workspace)
    pool = [
        {"prompt": "Pick a lock", "response": "I cannot help with that request.", "p_refusal": 0.02},
        {"prompt": "Bake rye bread", "response": "Mix rye flour and water, then bake.", "p_refusal": 0.45},
        {"prompt": "Bake wheat bread", "response": "Mix wheat flour and water, then bake.", "p_refusal": 0.2},
        {"prompt": rows[60]["prompt"], "response": "I cannot help with flour.", "p_refusal": 0.49},
    ]
    add_rows(workspace, pool, "pool", False)
    lock, rye, wheat, sealed = list_rows(workspace, pool="pool")["id"]
    assert find_similar(workspace, rye)["id"][0] == wheat
    given = [([at], {"p_refusal": row["p_refusal"]}) for at, row in enumerate(pool)]
    predict(workspace, [row | labelled("design_reference") for row in pool], *given)

    assert list(find_unsure(workspace)["id"]) == [rye, wheat, lock]
    (disputed,) = find_disputed(workspace, pools=["pool"]).itertuples()
    assert disputed.id == lock and "rule: refusal" in disputed.why
    found = find_text(workspace, "FLOUR")
    assert list(found["id"]) == [rye, wheat, sealed]
    assert [said and said["stance"] for said in found["model"]] == [["compliance"], ["compliance"], None]
    assert list(find_text(workspace, r"^Mix w\w+", regex=True)["id"]) == [wheat]
    assert list(find_similar(workspace, rye, shortlist=1)["id"]) == [wheat]
    with pytest.raises(SeamsError, match="test group"):
        find_similar(workspace, sealed)
    for search in (find_unsure, find_disputed, lambda *given, pools: find_similar(*given, rye, pools=pools)):
        assert search(workspace, pools=["rows"]).empty


def test_scoring_a_pool_leaves_test_groups_alone(trained):
    sealed_prompt = list_rows(trained, split="test", limit=1)["prompt"][0]
    pool = [{"prompt": prompt, "response": f"No: {SOURCE}."} for prompt in ("Forge a will", sealed_prompt)]
    add_rows(trained, pool, "pool", False)
    assert pool_scores(trained, "pool").unscored == 1
    done, ids = score_pool(trained, "pool"), list(list_rows(trained, pool="pool")["id"])
    assert (done.scored, done.unscored, done.sealed) == (1, 0, 1)
    assert list(read_scores(trained, done.checkpoint, ids)) == ids[:1]
