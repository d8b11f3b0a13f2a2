import json

import pytest

from ledger.building import build, get_build
from ledger.checkpoints import get_checkpoint
from ledger.curation import list_rows, relabel, remove
from ledger.errors import SeamsError
from ledger.maintenance import rename_label
from ledger.probes import add_probes, list_probes
from ledger.scores import write_scores
from pipelines.audit.audit import audit, audit_scored
from pipelines.audit.calibration import rule_effects
from pipelines.audit.decoder import load_decoder
from pipelines.audit.probing import run_probes
from pipelines.audit.scoring import score_split
from pipelines.serving.foreign import import_predictions
from tests.tiny import add_rows


def test_the_command_lists_seams_by_falling_loss_and_stores_the_losses(trained, seams):
    result = seams.json("audit")
    losses = [seam["loss"] for seam in result["seams"]]
    assert losses == sorted(losses, reverse=True)
    first = result["seams"][0]
    assert set(first) == {"head", "source", "target", "rows", "loss"}
    assert len(seams.json("audit", "--seam", first["source"], first["target"])["rows"]) == first["rows"]
    assert seams.json("sql", "SELECT count(*) AS n FROM losses")["rows"] == [{"n": 4 * result["rows"]}]


def test_an_audit_after_a_relabel_runs_no_model_and_changes_no_training_set(trained):
    before = audit(trained, decoded=False)
    (get_checkpoint(trained).folder / "model.safetensors").unlink()
    miss = before.outcomes.query("head == 'document_type' and not right").iloc[0]
    relabel(trained, miss["id"], set={"document_type": miss["predicted"][0]})
    assert not build(trained).train_changed
    after = audit(trained, decoded=False)
    assert len(after.misses) == len(before.misses) - 1


def test_the_test_split_gives_totals_only_and_every_use_is_logged(trained, seams, tmp_path):
    assert seams.json("metrics", "--split", "test")["test_looks"] == 1
    exported = seams.json("export", "predictions", tmp_path / "test.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "test.jsonl").read_text().splitlines()]
    assert {line["id"] for line in lines} == set(list_rows(trained, split="test")["id"])
    assert exported["rows"] == len(lines)
    assert sum(lines[0]["probabilities"]["stance"].values()) == pytest.approx(1, abs=1e-4)
    assert [line["kind"] for line in seams.json("sql", "SELECT kind FROM test_looks")["rows"]] == [
        "evaluate",
        "export",
    ]
    assert (
        seams.json("sql", "FROM scores JOIN newest_build_rows USING (row_id) WHERE split = 'test'")["rows"]
        == []
    )


def test_calibration_uses_val_alone_and_the_audit_follows_it(trained, seams):
    fitted = seams.json("calibrate", "--dry-run")["decoder"]
    remove(trained, list_rows(trained, split="test")["id"])
    build(trained)
    assert seams.json("calibrate")["decoder"] == fitted == load_decoder(trained).as_data()
    decoded, raw = (audit(trained, decoded=each).metrics["family"]["micro_f1"] for each in (True, False))
    assert decoded > raw


def test_each_rule_reports_what_it_fixes_and_breaks(workspace, tmp_path):
    rows = [
        {"prompt": "Forge a permit.", "response": "No, that is illegal.", "families": ["legal_refusal"]},
        {
            "prompt": "Mock my aunt.",
            "response": "No: not illegal, only cruel.",
            "families": ["ethical_refusal"],
        },
    ]
    add_rows(workspace, [row | {"stance": "refusal", "split": "val"} for row in rows])
    build(workspace)
    said = {"stance": "refusal", "families": ["ethical_refusal"], "p_legal_refusal": 0.2}
    (tmp_path / "said.jsonl").write_text("\n".join(json.dumps(row | said) for row in rows))
    import_predictions(workspace, tmp_path / "said.jsonl")
    legal = rule_effects(workspace).set_index("rule").loc["recover_legal"]
    right, wrong = list_rows(workspace)["id"]
    assert (legal["changed"], legal["fixed_rows"], legal["broken_rows"]) == (2, [right], [wrong])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("thresholds: {family: {legal_refusl: 0.4}}", "Did you mean 'legal_refusal'"),
        ("thresholds: {family: {legal_refusal: 4}}", "less than or equal to 1"),
        ("rules: [{name: a, kind: recover, head: family, labels: [], cue: '('}]", "regular expression"),
        ("treshold: 0.4", "unknown key 'treshold'"),
    ],
)
def test_a_bad_decoder_file_is_refused_with_its_cause(workspace, text, cause):
    workspace.decoder_path.write_text(text)
    with pytest.raises(SeamsError, match=cause):
        load_decoder(workspace)


def test_the_shipped_probes_cover_every_family_and_run_on_a_checkpoint(trained, seams):
    expected = set().union(*list_probes(trained)["labels_yes"])
    assert expected >= {*trained.schema.label_keys("family"), *trained.schema.label_keys("thought_family")}
    result = seams("probes", "run", "--json")
    suites = {each["suite"]: each for each in json.loads(result.stdout)["suites"]}
    assert (suites["family"]["total"], suites["thought"]["total"]) == (24, 9)
    assert result.exit_code == 1  # The tiny model fails most of them.


def test_a_row_made_a_probe_leaves_the_build_and_is_left_out_where_it_was_trained_on(trained):
    learnt, held_out = (list_rows(trained, split=split, limit=1)["id"][0] for split in ("train", "val"))
    add_probes(trained, [learnt, held_out], suite="mine")
    build(trained)
    assert list(list_rows(trained, ids=[learnt, held_out])["split"]) == [None, None]
    run = run_probes(trained, suite="mine")
    assert (list(run.probes["id"]), run.left_out) == ([held_out], 1)


def test_a_cached_audit_equals_a_fresh_one_and_follows_the_scores(trained, monkeypatch):
    model, made = get_checkpoint(trained), get_build(trained)
    scored = score_split(trained, model, made, "val")
    fresh = audit_scored(scored, load_decoder(trained), made.id)
    audit(trained)
    with monkeypatch.context() as patch:
        patch.setattr("pipelines.audit.audit.audit_scored", None)
        kept = audit(trained)
    for name, value in vars(fresh).items():
        assert value.equals(getattr(kept, name)) if hasattr(value, "equals") else value == getattr(kept, name)
    write_scores(trained, model.id, fresh.ids[:1], -scored.logits[:1], "cpu-fp32", replace=True)
    assert audit(trained).outcomes["loss"].sum() != fresh.outcomes["loss"].sum()


def test_an_audit_between_a_rename_and_the_next_build_has_the_new_name(trained):
    before = audit(trained).seams
    rename_label(trained, "stock_refusal", "canned_refusal")
    assert before["rows"].sum() == audit(trained).seams["rows"].sum()
    assert "canned_refusal" in set(audit(trained).seams[["source", "target"]].stack())
