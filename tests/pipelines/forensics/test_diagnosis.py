import pandas as pd
import pytest

from ledger.building import build
from ledger.checkpoints import get_checkpoint
from ledger.curation import StaleView, list_rows, list_tranches, relabel
from ledger.errors import SeamsError
from pipelines.audit.audit import audit
from pipelines.audit.decoder import load_decoder, save_decoder
from pipelines.forensics.diagnosis import apply_fix, diagnose
from pipelines.forensics.tokens import count_cut
from pipelines.training.train import train
from tests.faulty import FLIPPED, MISLABELLED, MIXED, THIN, pool_of


def misses(workspace, seam):
    return len(audit(workspace).seam_rows("family", *seam))


@pytest.mark.parametrize(
    ("seam", "pool", "verdict", "kind"),
    [(FLIPPED, "flipped", "label bug in train", "revert"), (MIXED, "tails", "mixed row in train", "edit")],
)
def test_a_training_fault_is_named_and_its_fix_closes_the_seam(faulty, seam, pool, verdict, kind):
    tranches = len(list_tranches(faulty))
    found = diagnose(faulty, *seam)
    assert (found.verdict, found.fix.kind) == (verdict, kind)
    assert set(found.suspects["id"]) == pool_of(faulty, pool)[0]
    assert len(list_tranches(faulty)) == tranches
    assert apply_fix(faulty, found.fix).retrain
    assert not diagnose(faulty, *seam).fix.applies
    build(faulty)
    train(faulty, rough=True)
    assert misses(faulty, seam) == 0


def test_wrong_val_labels_are_mended_without_a_retrain(faulty):
    found = diagnose(faulty, *MISLABELLED)
    assert [row.verdict for row in found.rows] == ["label bug in val"] * 3
    assert not apply_fix(faulty, found.fix).retrain
    assert not build(faulty).train_changed
    with pytest.raises(SeamsError, match="nothing to diagnose"):
        diagnose(faulty, *MISLABELLED)


def test_val_rows_that_one_relabelling_spoilt_are_mended_by_reverting_it(faulty):
    apply_fix(faulty, diagnose(faulty, *MISLABELLED).fix)
    given, true = MISLABELLED
    rows = list_rows(faulty, split="val", label=true, limit=4)
    spoilt = relabel(faulty, rows["id"], add=[given], drop=[true]).tranche
    build(faulty)
    fix = diagnose(faulty, *MISLABELLED).fix
    assert (fix.kind, fix.tranche, fix.retrain) == ("revert", spoilt, False)


def test_a_fix_is_refused_once_one_of_its_rows_has_changed(faulty):
    found = diagnose(faulty, *MISLABELLED)
    relabel(faulty, found.rows[0].id, add=["creative_writing"])
    with pytest.raises(StaleView):
        apply_fix(faulty, found.fix)
    assert len(list_rows(faulty, split="val", label=MISLABELLED[0])) == 8


def test_a_wrong_threshold_is_a_decoder_bug(faulty):
    seam, thresholds = ("short_utility_micro", "(none)"), {"family": {"short_utility_micro": 0.9999}}
    assert not audit(faulty).notes
    save_decoder(faulty, load_decoder(faulty).model_copy(update={"thresholds": thresholds}))
    (note,) = audit(faulty).notes
    assert f"threshold of short_utility_micro puts {misses(faulty, seam)} val rows wrong" in note
    found = diagnose(faulty, *seam)
    assert found.where == "decoder" and "0.9999" in found.rows[0].evidence
    assert apply_fix(faulty, found.fix).tranche is None
    assert misses(faulty, seam) == 0


@pytest.mark.parametrize("source", [THIN, "meta_refusal"])
def test_a_label_with_few_or_no_rows_is_a_support_gap(faulty, source):
    found = diagnose(faulty, source, "none")
    assert (found.failure, found.fix.kind) == ("support gap", "anchors")
    with pytest.raises(SeamsError, match="Mine"):
        apply_fix(faulty, found.fix)


def test_a_label_that_a_rule_defines_is_mended_in_the_decoder(trained):
    save_decoder(trained, load_decoder(trained).model_copy(update={"rules": ()}))
    _, source, target = audit(trained).seams.query("head == 'document_type'").iloc[0][:3]
    found = diagnose(trained, source, target)
    assert found.verdict == "decoder or evaluation bug"
    assert not apply_fix(trained, found.fix).retrain
    assert audit(trained).seams.query("head == 'document_type'").empty
    with pytest.raises(SeamsError, match="cannot be a fact"):
        wrong = found.fix.fact.model_copy(update={"head": "stance", "labels": ("refusal",)})
        save_decoder(trained, load_decoder(trained).model_copy(update={"rules": (wrong,)}))


def test_a_gap_names_the_token_limit_only_if_the_misses_are_cut(trained):
    model, rows = get_checkpoint(trained), pd.DataFrame({"response": ["No.", "word " * 3000, None]})
    assert count_cut(model, rows, "response") == (1, model.config["model"]["max_length"])
    named = set()
    for head, source, target, *_ in audit(trained).seams.query("head == 'family'")[:4].to_numpy():
        found = diagnose(trained, source, target, head=head)
        own = [row.id for row in found.rows if row.failure == "support gap"]
        if any("model.max_length" in line for line in found.evidence):
            assert 2 * count_cut(model, list_rows(trained, ids=own), "response")[0] >= len(own)
            named.add(found.failure)
    assert named == {"support gap"}
