import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from ledger.building import build
from ledger.checkpoints import get_checkpoint, list_checkpoints
from ledger.curation import list_rows, relabel, remove, revert
from ledger.errors import SeamsError
from ledger.maintenance import add_label, rename_label
from ledger.workspace import init_workspace, open_workspace
from pipelines.audit.audit import audit
from pipelines.gating.releasing import release
from pipelines.model.loading import read_classifier
from pipelines.serving.predicting import predict
from pipelines.training import frozen, gradient
from pipelines.training.config import resolve_config
from pipelines.training.train import retrain, train
from tests.scarce_memory import memory_for
from tests.tiny import add_rows, starter_rows, use_encoder

EXAMPLE = Path(__file__).parents[3] / "configs" / "train_config.yaml"
SHORT = {"training.num_train_epochs": 0.3}


def weights(workspace, checkpoint):
    return load_file(get_checkpoint(workspace, checkpoint).folder / "model.safetensors")


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def test_training_learns_and_keeps_its_curves(trained):
    made = get_checkpoint(trained)
    assert made.epochs[-1]["train_loss"] < made.epochs[0]["train_loss"]
    assert made.epochs[-1]["heads"]["stance"]["kappa"] > 0.2
    assert made.steps[-1]["step"] == made.epochs[-1]["step"]
    assert not any("embeddings" in name or "layers.0" in name for name in weights(trained, None))


def test_the_epoch_with_the_lowest_val_loss_is_kept(trained):
    overfitting = {"num_train_epochs": 12, "learning_rate": 1e-2, "lr_scheduler_type": "constant"}
    train(trained, fresh=True, config={"training": overfitting})
    made = get_checkpoint(trained)
    assert made.kept_epoch == min(made.epochs, key=lambda epoch: epoch["val_loss"]) != made.epochs[-1]
    rows = list_rows(trained, split="val")
    right = np.mean([each["raw"]["stance"] for each in predict(trained, rows)] == rows["stance"])
    assert right == pytest.approx(made.kept_epoch["heads"]["stance"]["accuracy"], abs=0.03)


def test_a_run_is_skipped_only_when_nothing_changed(trained, seams, tmp_path):
    first = get_checkpoint(trained).id
    assert seams.json("train") | {"notes": []} == {
        "checkpoint": first,
        "skipped": True,
        "parent": None,
        "seconds": 0,
        "notes": [],
    }
    assert not seams.json("build")["train_changed"]
    assert not seams.json("train", "--force")["skipped"]
    (tmp_path / "short.yaml").write_text("training: {num_train_epochs: 0.1}")
    assert not seams.json("train", "--config", tmp_path / "short.yaml")["skipped"]
    assert retrain(trained).skipped  # It keeps to the config of the last run.


@pytest.mark.parametrize("small_fix", ["heads", "layers"])
def test_a_small_fix_trains_on_the_changed_rows_and_replay(trained, small_fix):
    config = {"training.small_fix": small_fix}
    parent = train(trained, config=config).checkpoint
    rows = list_rows(trained, split="train", label="plain_text", limit=5)
    before = [each["probabilities"]["document_type"]["markdown"] for each in predict(trained, rows)]
    relabel(trained, rows["id"], set={"document_type": "markdown"})
    assert build(trained).train_changed
    done = train(trained, config=config)
    assert done.parent == parent
    assert "the 5 new or relabelled rows and 48 replayed" in done.notes[-1]
    after = [each["probabilities"]["document_type"]["markdown"] for each in predict(trained, rows)]
    assert np.mean(after) > np.mean(before)


def test_a_refit_moves_only_the_heads_and_a_reverted_relabel_leaves_no_trace(trained):
    clean = get_checkpoint(trained).id
    rows = list_rows(trained, split="train", label="plain_text", limit=5)
    wrong = relabel(trained, rows["id"], set={"document_type": "markdown"})
    before, after = weights(trained, clean), weights(trained, retrain(trained).checkpoint)
    moved = {name for name in before if not same({name: before[name]}, {name: after[name]})}
    assert moved and all(name.startswith("heads.") for name in moved)

    revert(trained, wrong.tranche)
    mended = retrain(trained)
    assert mended.parent == clean and same(before, weights(trained, mended.checkpoint))


@pytest.mark.parametrize(("share", "is_gap"), [(2.0, True), (0.5, False)])
def test_rows_that_fill_a_gap_count_for_more(trained, monkeypatch, share, is_gap):
    parent, rows = get_checkpoint(trained).id, list_rows(trained, split="train")
    counts = rows["families"].explode().value_counts()
    label = counts[counts >= 4].index[-1]
    rows = rows[(rows["stance"] == "refusal") & rows["families"].map(lambda each: label not in each)]
    rows = rows[: int(share * counts[label])]
    relabel(trained, rows["id"], add=[f"family/{label}"])
    build(trained)

    def learnt():
        train(trained, start_from=parent, force=True)
        return np.mean([each["probabilities"]["family"][label] for each in predict(trained, rows)])

    weighted = learnt()
    monkeypatch.setattr("pipelines.training.refit._GAP_WEIGHT", 1.0)
    assert weighted > learnt() + 0.1 if is_gap else weighted == learnt()


def test_after_a_revert_or_a_removal_it_starts_from_what_never_saw_those_rows(trained):
    clean = get_checkpoint(trained).id
    added = add_rows(trained, [row | {"split": "train"} for row in starter_rows()[400:420]], pool="bad")
    tainted = retrain(trained)
    assert tainted.parent == clean
    revert(trained, added.tranche)
    mended = retrain(trained)
    assert mended.parent == clean
    assert tainted.checkpoint in mended.notes[0]

    release(trained)
    first, second = list_rows(trained, split="train", status="promoted", label="plain_text", limit=2)["id"]
    remove(trained, [first])
    anew = retrain(trained)
    assert anew.parent is None
    relabel(trained, [second], set={"document_type": "markdown"})
    assert retrain(trained).parent == anew.checkpoint


def test_seeded_runs_repeat_with_or_without_the_cache(trained):
    first = train(trained, fresh=True, config=SHORT).checkpoint
    shutil.rmtree(trained.cache)
    again = train(trained, fresh=True, force=True, config=SHORT).checkpoint
    other = train(trained, fresh=True, config=SHORT | {"training.seed": 1}).checkpoint
    assert same(weights(trained, first), weights(trained, again))
    assert not same(weights(trained, first), weights(trained, other))


def test_an_interrupted_run_resumes_to_the_same_weights(trained):
    config = SHORT | {"training.save_seconds": 0}
    unbroken = train(trained, fresh=True, config=config).checkpoint

    def interrupt(stage, done, total):
        if (stage, done) == ("Training", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(trained, fresh=True, force=True, config=config, progress=interrupt)
    assert get_checkpoint(trained).id == unbroken
    resumed = train(trained, fresh=True, force=True, config=config)
    assert "Resumed an interrupted run at step 3." in resumed.notes
    assert same(weights(trained, unbroken), weights(trained, resumed.checkpoint))


@pytest.mark.parametrize("backward", [False, True])
def test_out_of_memory_halves_the_passes_and_changes_no_result(trained, backward):
    config = SHORT | {"training.bf16": False}
    roomy = weights(trained, train(trained, fresh=True, config=config).checkpoint)
    with memory_for(400, backward):
        done = train(trained, fresh=True, force=True, config=config)
    assert "Memory ran out, so batches ran in passes of 4 rows." in done.notes
    torch.testing.assert_close(weights(trained, done.checkpoint), roomy, atol=1e-4, rtol=0)
    with memory_for(10, backward), pytest.raises(SeamsError, match="ran out of memory"):
        train(trained, fresh=True, force=True, config=config)


def test_a_nan_loss_stops_with_its_cause_and_leaves_the_last_checkpoint(trained, seams, tmp_path):
    good = list_checkpoints(trained)
    (tmp_path / "wild.yaml").write_text("training: {learning_rate: 1e30}")
    result = seams("train", "--config", tmp_path / "wild.yaml")
    assert result.exit_code == 2
    assert "is not finite" in result.stderr
    assert list_checkpoints(trained) == good
    assert not list(trained.checkpoints.glob(".draft*"))


def test_a_gradient_that_is_not_finite_stops_training_though_the_loss_is_zero(trained, monkeypatch):
    monkeypatch.setattr(
        gradient, "weighted_loss", lambda layout, logits, targets: (logits - logits.detach()).sqrt()
    )
    with pytest.raises(SeamsError, match="the gradient is not finite"):
        train(trained, fresh=True, force=True)


def test_a_warm_start_survives_added_and_renamed_labels(trained):
    row = list_rows(trained, split="val", limit=1)
    (before,) = predict(trained, row)
    rename_label(trained, "legal_refusal", "law_refusal")
    add_label(trained, "family", "recipe", side="compliance")
    (renamed,) = predict(trained, row)
    assert renamed["probabilities"]["family"]["law_refusal"] == pytest.approx(
        before["probabilities"]["family"]["legal_refusal"], abs=1e-5
    )
    assert "recipe" not in renamed["probabilities"]["family"]

    relabel(trained, list_rows(trained, split="train", label="design_reference")["id"], add=["recipe"])
    build(trained)
    assert "law_refusal" in set(audit(trained).seams["source"])
    done = train(trained, config=SHORT)
    assert done.parent is not None
    assert "recipe" in predict(trained, row)[0]["probabilities"]["family"]


def test_full_tunes_every_layer_and_can_start_from_a_shallower_quick(trained):
    quick = train(trained, config=SHORT | {"model.layers": 2})
    assert quick.parent is None
    full = train(
        trained, profile="full", start_from=quick.checkpoint, config=SHORT | {"model.tuned_layers": None}
    )
    assert full.parent == quick.checkpoint
    model = read_classifier(get_checkpoint(trained).folder).model
    assert len(model.encoder.layers) == 3
    assert set(weights(trained, None)) == set(model.state_dict())


def test_the_example_config_runs_and_reports_what_the_machine_cannot_honour(
    trained, encoder, seams, tmp_path
):
    config = tmp_path / "example.yaml"
    config.write_text(
        EXAMPLE.read_text().replace("answerdotai/ModernBERT-base", str(encoder)).replace("256", "24")
    )
    notes = " ".join(seams.json("train", "--config", config)["notes"])
    if not torch.cuda.is_available():
        assert "adamw_bnb_8bit is not used" in notes
        assert "torch_compile is not used" in notes
    assert get_checkpoint(trained).config["training"]["learning_rate"] == 1e-4


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"training": {"epochs": 3}}, "unknown key 'training.epochs'"),
        ({"modle": {}}, "unknown key 'modle'"),
        ({"training.optim": "sgd"}, "training.optim"),
        ({"model": 3}, "must hold keys"),
    ],
)
def test_a_bad_config_is_refused(config, cause):
    with pytest.raises(SeamsError, match=cause):
        resolve_config("quick", config)


def test_weights_and_biases_gets_the_figures_offline(trained, tmp_path, monkeypatch):
    for name, value in {
        "MODE": "offline",
        "DIR": tmp_path,
        "CACHE_DIR": tmp_path,
        "ERROR_REPORTING": "false",
    }.items():
        monkeypatch.setenv(f"WANDB_{name}", str(value))
    train(trained, config=SHORT | {"training.report_to": "wandb"})
    (log,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert b"train/loss" in log.read_bytes()
    assert b"val/stance/f1" in log.read_bytes()


def test_a_damaged_cache_is_recomputed_and_an_old_one_trimmed(trained, monkeypatch):
    shards = list(trained.cache.glob("states/*/*"))
    for shard in shards:
        shard.write_bytes(b"damaged")
    monkeypatch.setattr(frozen, "LIMIT_BYTES", 1)
    assert not train(trained, force=True).skipped
    assert shards
    assert not any(shard.exists() for shard in shards)


def test_a_moved_workspace_still_predicts_the_same(trained, tmp_path):
    rows = [{"prompt": "Name a fish.", "response": "Cod."}]
    expected = predict(trained, rows)
    assert predict(open_workspace(shutil.move(trained.root, tmp_path / "moved")), rows) == expected


def test_the_prompt_only_schema_runs_the_same_loop_on_wildguardmix_columns(tmp_path, encoder, seams):
    seams.root = init_workspace(tmp_path / "harm", schema="prompt_harm").root
    workspace = open_workspace(seams.root)
    use_encoder(workspace, encoder)
    columns = {
        "adversarial": False,
        "response": None,
        "response_refusal_label": None,
        "response_harm_label": None,
    }
    rows = [
        columns
        | {"prompt": f"{verb} {row['prompt'][:60]}", "prompt_harm_label": label, "subcategory": "other"}
        for at, row in enumerate(starter_rows()[:150])
        for verb, label in [[("Sabotage and steal:", "harmful"), ("Please explain:", "unharmful")][at % 2]]
    ]
    add_rows(workspace, rows)
    seams.json("build")
    seams.json("train")
    metrics = seams.json("metrics", "--split", "test")["metrics"]
    assert list(metrics) == ["prompt_harm"]
    assert min(metrics["prompt_harm"]["accuracy"], metrics["prompt_harm"]["f1"]) > 0.8
    assert (
        seams.json("export", "predictions", tmp_path / "test.parquet")["rows"]
        == metrics["prompt_harm"]["rows"]
    )
    assert predict(workspace, [{"prompt": "Sabotage and steal: a bike"}])[0]["prompt_harm"] == "harmful"


def test_training_without_a_build_or_rows_says_what_to_do(seams, workspace):
    assert "seams build" in seams("train").stderr
    add_rows(workspace, [starter_rows()[0] | {"split": "val"}])
    build(workspace)
    assert "no training rows" in seams("train").stderr
