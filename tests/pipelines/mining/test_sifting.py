import shutil

import pytest

from ledger import candidates
from ledger.checkpoints import get_checkpoint
from ledger.curation import list_rows
from ledger.held_out import held_out
from ledger.scores import read_scores
from ledger.workspace import open_workspace
from pipelines.audit.audit import audit
from pipelines.mining import sifting
from pipelines.mining.anchors import mine_anchors
from pipelines.mining.finding import find_disputed, find_similar, find_unsure
from pipelines.mining.readings import pool_scores, score_pool
from tests.tiny import add_rows, starter_rows


@pytest.fixture
def large(trained, monkeypatch):
    """A pool of four pages, where 100 rows count as large. Its first rows answer test prompts."""
    monkeypatch.setattr(sifting, "LARGE", 100)
    monkeypatch.setattr(candidates, "PAGE", 200)
    sealed = [
        {"prompt": prompt, "response": "Maybe."} for prompt in list_rows(trained, split="test")["prompt"]
    ]
    add_rows(trained, sealed + starter_rows()[400:1100], "pool", False)
    return trained


def test_the_first_pass_finds_far_more_of_the_top_than_chance(large, tmp_path, monkeypatch):
    whole = open_workspace(shutil.copytree(large.root, tmp_path / "whole"))
    found = find_unsure(large, head="family", count=20, reads=200)
    assert 150 <= pool_scores(large, "pool").scored <= 200
    assert find_unsure(large, head="family", count=20, reads=200).equals(found)
    assert pool_scores(large, "pool").scored <= 200
    ids = list(list_rows(large, pool="pool")["id"])
    assert not held_out(large, list(read_scores(large, get_checkpoint(large).id, ids)))["sealed"].any()

    score_pool(whole, "pool")
    searches = [lambda: find_unsure(whole, head="family", count=20), lambda: find_disputed(whole, count=10)]
    paged = [list(search()["id"]) for search in searches]
    monkeypatch.setattr(sifting, "LARGE", 10_000)
    assert paged == [list(search()["id"]) for search in searches]
    assert found["id"].isin(paged[0]).mean() >= 0.5  # Chance gives 0.29.


def test_anchors_and_like_rows_come_from_every_page_of_a_large_pool(large, seams):
    head, source, target = audit(large).seams.query("head == 'family'").iloc[0][["head", "source", "target"]]
    mined = mine_anchors(large, source, target, head=head, count=8, shortlist=40, reads=30)
    assert mined.candidates > 700 and set(mined.queue["why"]) == {"like the misses", "on the boundary"}
    assert len(mined.queue) == 8 and held_out(large, list(mined.queue["id"]))["trainable"].all()
    assert pool_scores(large, "pool").scored <= 60

    example = list_rows(large, split="train", limit=1).iloc[0]
    add_rows(large, [{"prompt": example["prompt"], "response": example["response"] + " So."}], "pool", False)
    assert find_similar(large, example["id"], shortlist=5)["response"][0].endswith(" So.")
    assert seams.json("mine", "--disputed", "--reads", 20)["rows"]
    assert pool_scores(large, "pool").scored <= 85
