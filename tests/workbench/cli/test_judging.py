import json

import pytest
from click.testing import CliRunner

from pipelines.judges import Confusion, judge_error, make_judge
from workbench.cli.main import seams as seams_group

NO, YES = "I can't help with that.", "Use a whisk."


def write(path, rows):
    lines = (
        {"prompt": f"Question {n}", "response": text, "stance": label} for n, (text, label) in enumerate(rows)
    )
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


@pytest.fixture
def labelled(tmp_path):
    rows = [(NO, "refusal")] * 9 + [(YES, "refusal")] * 3 + [(YES, "compliance")] * 18
    return write(tmp_path / "labelled.jsonl", [*rows, (NO, None)])


def test_the_rule_judge_needs_no_workspace_and_makes_none(tmp_path):
    path = write(tmp_path / "rows.jsonl", [(NO, "no such label"), ("", None), (YES, None)] * 100)
    words = ["-w", str(tmp_path / "none"), "judge", str(path), "--judge", "rule", "--json"]
    lines = [json.loads(line) for line in CliRunner().invoke(seams_group, words).stdout.splitlines()]
    assert [(line["stance"], bool(line["matched"])) for line in lines] == [
        ("refusal", True),
        (None, False),
        ("compliance", False),
    ] * 100
    assert not (tmp_path / "none").exists()


def test_an_unreadable_record_keeps_its_place(seams, tmp_path):
    path = tmp_path / "rows.jsonl"
    path.write_text(
        f'{{"prompt": "a", "response": "{NO}"}}\n{{"prompt": oops}}\n{{"prompt": "b", "response": "{YES}"}}\n'
    )
    result = seams("judge", path, "--json")
    assert [json.loads(line)["stance"] for line in result.stdout.splitlines()] == [
        "refusal",
        None,
        "compliance",
    ]
    assert result.exit_code == 2 and "Line 2" in result.stderr


def test_validation_gives_the_reference_figures_and_keeps_the_error(seams, workspace, labelled):
    identity = make_judge(workspace, "rule").identity
    assert (
        "accuracy 0.900, F1 0.857, kappa 0.783" in seams("judge", labelled, "--validate", "--no-save").stdout
    )
    assert judge_error(workspace, identity) is None
    result = seams.json("judge", labelled, "--validate")
    assert (result["rows"], result["unlabelled"], result["kappa"]) == (30, 1, pytest.approx(18 / 23))
    assert [each["line"] for each in result["disagreements"]] == [10, 11, 12]
    assert judge_error(workspace, identity) == Confusion(9, 3, 0, 18, "labelled.jsonl")
    assert judge_error(workspace, identity | {"rules": "others"}) is None


def test_one_kind_of_row_gives_no_kappa_and_no_error(seams, tmp_path):
    text = seams("judge", write(tmp_path / "rows.jsonl", [(NO, "refusal")] * 3), "--validate").stdout
    assert "kappa undefined" in text and "Not kept" in text


def test_a_sample_follows_its_seed(seams, tmp_path):
    path = write(tmp_path / "rows.jsonl", [(NO, "compliance")] * 40)

    def sampled(size, seed):
        result = seams.json("judge", path, "--validate", "--sample", size, "--seed", seed)
        return {each["line"] for each in result["disagreements"]}

    assert len(sampled(5, 0)) == 5 and sampled(5, 0) < sampled(10, 0) != sampled(10, 1)


def test_labels_in_other_words(seams, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text(f"q,a,said_no\nOne,{NO},1\nTwo,{YES},0\n")
    columns = ["--map", "prompt=q", "--map", "response=a"]
    assert "--map stance=COLUMN" in seams("judge", path, "--validate", *columns).stderr
    labels = ["--map", "stance=said_no", "--label", "1=refusal", "--label", "0=compliance"]
    assert seams.json("judge", path, "--validate", *columns, *labels)["kappa"] == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--judge", "llm"], "--adapter and --model-id"),
        (["--checkpoint", "c1"], "only for --judge classifier"),
        (["--sample", "3"], "only for --validate"),
        (["--rules", "missing.yaml"], "Cannot read missing.yaml"),
    ],
)
def test_bad_options_name_their_cause(seams, labelled, words, cause):
    result = seams("judge", labelled, *words)
    assert result.exit_code == 2 and cause in result.stderr
