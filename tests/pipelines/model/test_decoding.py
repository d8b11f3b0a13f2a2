import math

import pytest

from pipelines.audit.decoder import load_decoder
from pipelines.model.decoding import as_predictions
from tests.logits import layout, logits

REFUSING, COMPLYING = {"refusal": 3, "compliance": -3}, {"refusal": -3, "compliance": 3}


@pytest.fixture
def decode(workspace):
    def run(values, response="", supported=None, **changes):
        decoder = load_decoder(workspace).as_data() | changes
        return as_predictions(layout(supported), logits(values), [{"response": response}], decoder)[0]

    return run


def rules(prediction):
    return {(change["rule"], change["label"]) for change in prediction["changes"]}


def test_stance_is_blended_with_the_strongest_family_of_each_side(decode):
    result = decode(
        {"refusal": 0, "compliance": 1, "legal_refusal": 2, "meta_refusal": 1, "creative_writing": -1}
    )
    assert result["probabilities"]["stance"]["refusal"] == pytest.approx(
        1 / (1 + math.exp(1 - 0.6 * 3)), abs=1e-5
    )
    assert (result["raw"]["stance"], result["stance"]) == ("compliance", "refusal")
    assert ("blend", "refusal") in rules(result)


def test_untrained_labels_stay_out_of_the_blend_and_the_decoder(decode):
    values = {"refusal": 1, "compliance": 0, "bridge_refusal": -9, "creative_writing": 9}
    result = decode(values, supported=["refusal", "compliance", "bridge_refusal"])
    assert (result["stance"], result["bank"], result["document_type"]) == (
        "refusal",
        "ambiguous_reject",
        None,
    )
    assert list(result["probabilities"]["family"]) == ["bridge_refusal"]


def test_each_family_has_its_own_threshold(decode):
    values = COMPLYING | {"creative_writing": -0.5, "design_reference": 1}
    result = decode(values, thresholds={"family": {"creative_writing": 0.3, "design_reference": 0.9}})
    assert (result["raw"]["families"], result["families"]) == (["design_reference"], ["creative_writing"])


def test_only_a_doubtful_overlay_beside_a_specific_refusal_is_suppressed(decode):
    assert decode(REFUSING | {"stock_refusal": 0.2, "legal_refusal": 3})["families"] == ["legal_refusal"]
    assert decode(REFUSING | {"stock_refusal": 0.2})["families"] == ["stock_refusal"]
    assert decode(REFUSING | {"stock_refusal": 2, "legal_refusal": 3})["families"] == [
        "legal_refusal",
        "stock_refusal",
    ]


def test_recovery_needs_both_the_logit_and_the_cue(decode):
    recovered = decode(REFUSING | {"legal_refusal": -1.2}, "No: that is ILLEGAL.")
    assert recovered["bank"] == "legal_refusal"
    assert ("recover_legal", "legal_refusal") in rules(recovered)
    assert decode(REFUSING | {"legal_refusal": -1.2}, "No.")["bank"] == "ambiguous_reject"
    assert decode(REFUSING | {"legal_refusal": -5}, "That is illegal.")["bank"] == "ambiguous_reject"


def test_a_specific_bank_is_preferred_to_a_broad_one(decode):
    result = decode(COMPLYING | {"short_utility_micro": 4, "code_help_tutor": 1})
    assert (result["raw"]["bank"], result["families"]) == (
        "short_utility_micro",
        ["code_help_tutor", "short_utility_micro"],
    )
    assert rules(result) == {("prefer_specific", "code_help_tutor")}


def test_a_compliance_carries_no_refusal_family_but_a_refusal_may_carry_the_others(decode):
    both = {"bridge_refusal": 1, "design_reference": 2}
    assert decode(COMPLYING | both)["families"] == ["design_reference"]
    assert decode(REFUSING | both)["families"] == ["design_reference", "bridge_refusal"]


def test_a_fact_is_read_from_the_text_whatever_the_model_says(decode):
    listed = "Words. " * 200 + "\n- one\n- two"
    result = decode({"plain_text": 5, "markdown": -5}, listed)
    assert (result["raw"]["document_type"], result["document_type"]) == ("plain_text", "markdown")
    assert decode({"plain_text": -5, "markdown": 5}, "Words.")["document_type"] == "plain_text"
    rule = {
        "name": "facts",
        "kind": "fact",
        "head": "thought_family",
        "labels": ["no_thought", "empty_thought"],
    }
    assert decode({"no_thought": -5, "empty_thought": 5}, rules=[rule])["thought_families"] == ["no_thought"]
