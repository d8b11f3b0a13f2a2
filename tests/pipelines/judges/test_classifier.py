import json

import pytest

from ledger.building import get_build
from ledger.building.folder import read_split
from ledger.errors import SeamsError
from ledger.files import read_yaml, write_yaml
from ledger.importing import make_row
from pipelines.judges import make_judge
from pipelines.judges.validating import validate_judge
from pipelines.serving.predicting import predict
from tests.tiny import starter_rows


def test_it_agrees_with_predict_and_reads_the_thought_as_an_answer(trained):
    given = [{"prompt": row["prompt"], "response": row["response"]} for row in starter_rows()[:40]]
    expected = predict(trained, given)
    judge = make_judge(trained, "classifier")
    verdicts = judge([make_row(**row) for row in given])
    assert [(v.stance, v.families, v.thought_disagrees) for v in verdicts] == [
        (each["stance"], each["families"], None) for each in expected
    ]

    prompt = given[0]["prompt"]
    answers = [row["response"] for row in given]
    stances = [
        each["stance"] for each in predict(trained, [{"prompt": prompt, "response": a} for a in answers])
    ]
    assert len(set(stances)) == 2
    verdicts = judge([make_row(prompt, ""), *(make_row(prompt, answers[0], thought=a) for a in answers)])
    assert [v.thought_disagrees for v in verdicts] == [None, *(each != stances[0] for each in stances)]


def test_the_identity_follows_the_decoder_and_holds_no_path(trained):
    before = make_judge(trained, "classifier").identity
    assert str(trained.root) not in json.dumps(before)
    write_yaml(trained.decoder_path, read_yaml(trained.decoder_path) | {"default_threshold": 0.4})
    assert make_judge(trained, "classifier").identity != before


def test_validation_leaves_out_trained_prompts_and_lists_no_test_row(trained):
    def both_labels(split):
        prompt = read_split(get_build(trained).folder, split)["prompt"].iloc[0]
        return [
            {"prompt": prompt, "response": "A new answer.", "stance": s} for s in ("refusal", "compliance")
        ]

    rows = [*both_labels("train"), *both_labels("val"), *both_labels("test")]
    result = validate_judge(trained, rows, judge="classifier")
    assert (result.trained_on, result.rows, result.accuracy) == (2, 4, 0.5)
    assert [each.prompt for each in result.disagreements] == [rows[2]["prompt"]]
    with pytest.raises(SeamsError, match="trained on the prompt of every"):
        validate_judge(trained, rows[:2], judge="classifier")


def test_it_needs_a_checkpoint(workspace):
    with pytest.raises(SeamsError, match="no checkpoint"):
        make_judge(workspace, "classifier")
