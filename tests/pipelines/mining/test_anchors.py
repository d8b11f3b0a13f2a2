import numpy as np
import pytest

from ledger.building import build
from ledger.building.folder import read_split
from ledger.checkpoints import get_checkpoint
from ledger.curation import list_rows, revert
from ledger.errors import SeamsError
from ledger.probes import list_probes
from ledger.scores import read_scores
from pipelines.audit.audit import audit
from pipelines.audit.scoring import score_rows
from pipelines.mining.anchors import mine_anchors, nearest_prompts
from pipelines.mining.suggesting import accept_rows, suggested
from tests.planted import SOURCE, TARGET, labelled, make_rows, predict
from tests.tiny import add_rows, starter_rows


def test_anchors_are_mostly_of_the_source_though_the_pool_is_not(workspace):
    def has(row):
        return SOURCE in row["families"]

    known, fresh = starter_rows()[:700], starter_rows()[700:1100]
    add_rows(workspace, known)
    build(workspace)
    add_rows(workspace, [{key: row[key] for key in ("prompt", "response")} for row in fresh], "pool", False)
    rows = [row for row in known + fresh if "<think>" not in row["response"] and not row.get("thought")]
    predict(workspace, rows, ([at for at, row in enumerate(rows) if has(row)], labelled(TARGET)))
    queue = mine_anchors(workspace, SOURCE, TARGET, count=12).queue
    truly = {row["prompt"] for row in fresh if has(row)}
    assert len(truly) / len(fresh) < 0.15 and queue["prompt"].isin(truly).mean() >= 0.5
    assert set(queue["why"]) == {"like the misses", "on the boundary"}
    assert any(SOURCE in labels["family"] for labels in queue["suggested"])


def test_no_anchor_shares_a_prompt_with_val_test_or_a_probe(workspace):
    rows = make_rows(workspace)
    prompts = [rows[0]["prompt"].upper(), rows[60]["prompt"], list_probes(workspace)["prompt"][0]]
    pool = [{"prompt": prompt, "response": "That is illegal."} for prompt in prompts]
    pool += [{"prompt": "Forge a rail ticket", "response": "No, that is fraud.", "split": "test"}]
    pool += [{"prompt": "Forge a rail ticket", "response": "The law forbids it."}]
    pool += [{"prompt": rows[30]["prompt"], "response": text} for text in ("No.", "Not legal.", "Never.", "")]
    add_rows(workspace, pool, "pool", False)
    predict(workspace, rows + [row | labelled(TARGET) for row in pool], (range(6), labelled(TARGET)))
    mined = mine_anchors(workspace, SOURCE, TARGET)
    assert (mined.candidates, mined.held_out, list(mined.queue["prompt"])) == (8, 5, [rows[30]["prompt"]] * 2)
    with pytest.raises(SeamsError, match="cannot be an anchor"):
        accept_rows(workspace, {list_rows(workspace, pool="pool")["id"][0]: {}})
    assert "None of 0 candidates" in mine_anchors(workspace, SOURCE, TARGET, pools=["rows"]).summary
    with pytest.raises(SeamsError, match="nothing to mine around"):
        mine_anchors(workspace, "meta_refusal", TARGET)


def test_a_queue_becomes_one_revertible_tranche_of_anchors(trained):
    add_rows(trained, starter_rows()[400:460], "pool", False)
    seams = audit(trained).seams
    seam = seams[seams["head"] == "family"].iloc[0]
    before = build(trained)
    queue = mine_anchors(trained, seam["source"], seam["target"], count=6, shortlist=20).queue
    labels = dict(zip(queue["id"][:5], queue["suggested"], strict=False))
    made = accept_rows(trained, labels, remove=queue["id"][5:])
    train = read_split(build(trained).folder, "train")
    assert set(train["id"][train["anchor"]]) == set(labels)
    revert(trained, made.tranche)
    assert build(trained).train_fingerprint == before.train_fingerprint

    model, rows = get_checkpoint(trained), list_rows(trained, ids=list(labels))
    direct = score_rows(trained, model, rows.assign(id="fresh" + rows["id"]), store=False).logits
    assert len(read_scores(trained, model.id, list(labels))) == 5
    assert np.allclose(score_rows(trained, model, rows).logits, direct, atol=0.05)
    prompts = [each["prompt"] for each in nearest_prompts(trained, seam["source"], seam["target"], count=4)]
    assert len(set(prompts)) == 4 and set(prompts) <= set(train["prompt"])


def test_a_guess_adds_to_the_models_labels_and_given_labels_win(workspace):
    row, schema = {"thought": None, "labels_yes": []}, workspace.schema
    refused, complied = ({"stance": [stance], "family": []} for stance in ("refusal", "compliance"))
    assert suggested(schema, row, refused, ("family", SOURCE))["family"] == [SOURCE]
    for guess in (("family", SOURCE), ("stance", "refusal")):
        assert suggested(schema, row, complied, guess) == complied
    given = row | {"labels_yes": [f"family/{TARGET}"]}
    assert suggested(schema, given, refused, ("family", SOURCE))["family"] == [TARGET]
