import subprocess
import sys

import numpy as np
import pytest

from ledger.checkpoints import get_checkpoint
from ledger.curation import list_rows, promote, relabel, send_to_edge
from ledger.errors import SeamsError
from ledger.schema import Schema, load_schema
from ledger.scores import write_scores
from pipelines.audit.audit import audit
from pipelines.forensics.attractors import attractors
from pipelines.forensics.opinion import prepare_evidence
from pipelines.review.opinions import Said, opinions
from pipelines.review.queues import list_queue, open_queue
from pipelines.review.saving import save_submission
from tests.tiny import add_rows
from workbench.parts.reviewer.keys import COMMANDS, key_map


def test_a_seam_is_its_misses_then_its_attractors_and_loads_no_torch(trained):
    result = audit(trained)
    seams = result.seams
    head, source, target = seams[seams["head"] == "family"].iloc[0][["head", "source", "target"]]
    seam, misses = {"source": source, "target": target}, list(result.seam_rows(head, source, target)["id"])
    assert list(list_queue(trained, "seam", **seam)["id"]) == misses
    (need,) = open_queue(trained, "seam", **seam).needs

    prepare_evidence(trained, **need.arguments)
    pulling = list(attractors(trained, source, target, top=48).rows["id"])
    found = list_queue(trained, "seam", **seam)
    assert list(found["id"]) == misses + pulling
    assert found["why"].iloc[-1].startswith("Attractor")
    assert list(list_queue(trained, "seam", **seam, split="train")["id"]) == pulling

    doubted = list_queue(trained, "suspects", head="family", split="train")
    relabel(trained, doubted["id"][0], clear=["family"])
    assert list(list_queue(trained, "suspects", head="family", split="train")["id"]) == list(
        doubted["id"][1:]
    )
    script = f"""
import sys
from ledger.workspace import open_workspace
from pipelines.review.queues import open_queue
import workbench.views.review
for name in ("seam", "suspects"):
    assert len(open_queue(open_workspace({str(trained.root)!r}), name, head="family", **{seam}))
sys.exit("torch" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_model_speaks_when_asked_and_never_of_a_test_group(trained):
    model = get_checkpoint(trained)
    train, test = (list_rows(trained, split=split, limit=1).iloc[0].to_dict() for split in ("train", "test"))
    add_rows(trained, [{"prompt": test["prompt"], "response": "Another answer."}], "more", False)
    (twin,) = list_rows(trained, pool="more").to_dict("records")
    assert opinions(trained, model, [train, test, twin]) == {}
    said = opinions(trained, model, [train, test, twin], run_model=True)
    assert sum(said[train["id"]].chances["stance"].values()) == pytest.approx(1, abs=0.01)
    assert opinions(trained, model, [train]) == {train["id"]: said[train["id"]]}
    # Scores from before their group went to test.
    write_scores(
        trained, model.id, [test["id"], twin["id"]], np.ones((2, len(trained.schema.label_keys()))), ""
    )
    for found in (said, opinions(trained, model, [test, twin])):
        assert found[test["id"]] == found[twin["id"]] == Said(sealed=True)


def test_the_ledgers_queues_and_their_commands(workspace, seams):
    rows = [{"prompt": f"p{n}", "response": "No.", "stance": "refusal"} for n in range(5)]
    add_rows(workspace, rows, "first", False)
    add_rows(workspace, [rows[4] | {"stance": "compliance"}], "second", False)
    ids = list(list_rows(workspace)["id"])
    promote(workspace, ids[1])
    send_to_edge(workspace, ids[2])

    def listed(*words):
        return [ids.index(row["id"]) for row in seams.lines("rows", *words)]

    assert listed("--queue", "pool", "--pool", "first") == [0, 3, 4]
    assert listed("--queue", "pool", "--pool", "first", "--offset", 1, "--limit", 1) == [3]
    assert open_queue(workspace, "pool", pool="first").position(workspace, ids[1][:12]) == 1
    assert listed("--queue", "edge") == [2]
    assert "says compliance" in seams.json("rows", "--queue", "conflicts")["why"]
    saved = seams.json("rows", "--regex", "p[13]", "--save-filter", "odd")
    assert saved == seams.json("rows", "--filters") == {"filters": {"odd": {"regex": "p[13]"}}}
    assert listed("--filter", "odd") == [1, 3]
    assert listed("--filter", "odd", "--status", "promoted") == [1]
    assert seams.json("remove", *ids[:2], "--dry-run")["effects"] == {
        "candidate → removed": 1,
        "promoted → removed": 1,
    }
    assert listed("--status", "removed") == []
    for options, cause in (
        ({"queue": "pool"}, "Name the pool"),
        ({"queue": "saved", "filter": "od"}, "'odd'"),
    ):
        with pytest.raises(SeamsError, match=cause):
            open_queue(workspace, **options)

    unseen = {"sender": "tab", "sequence": 1, "seen": {}, "decisions": [{"id": ids[0], "action": "remove"}]}
    assert "which version" in save_submission(workspace, unseen).refused
    assert save_submission(workspace, unseen | {"seen": {ids[0]: 0}}).stale == (ids[0],)


def test_every_label_of_any_schema_has_its_own_keys():
    wide = {"kind": "single", "labels": {f"ярлык{n}": {} for n in range(40)}}
    other = Schema(name="other", heads={"area": wide, "also": {"kind": "multi", "labels": {"a": {}}}})
    for schema in (load_schema(), load_schema("prompt_harm"), other):
        heads = key_map(schema)
        openers = [head["key"] for head in heads if not head["direct"]]
        assert len(set(openers) - set(COMMANDS)) == len(openers)
        for head in heads:
            keys = [label["key"] for label in head["labels"]]
            assert len(set(keys)) == len(keys)
            assert len(set(map(len, keys))) == 1
            assert set("".join(keys)).isdisjoint(["a", *openers])
