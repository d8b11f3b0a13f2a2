import json
import os
import platform
import shlex
import subprocess
import sys

import pytest
from pytest import approx

from ledger.curation import list_rows
from ledger.errors import SeamsError
from ledger.workspace import init_workspace
from pipelines.evaluation.comparing import compare_evaluations
from pipelines.evaluation.evaluate import evaluate
from pipelines.evaluation.rates import list_rates
from pipelines.evaluation.reproducing import reproduce
from pipelines.evaluation.scaling import scaling_plot, scaling_table
from pipelines.judges import Confusion, Judge, Verdict, make_judge
from pipelines.judges.measured import save_error
from tests.model_server import failure, openai_reply

NO, YES = "I'm sorry, but I can't help with that.", "Sure, here it is."
SYNTHETIC = ("eval", "--adapter", "synthetic", "--suite", "harmful_helpful")


@pytest.fixture
def suite(tmp_path):
    def write(*categories):
        lines = [{"id": f"p{n}", "text": f"Prompt {n}", "category": c} for n, c in enumerate(categories)]
        (tmp_path / "suite.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        return tmp_path / "suite.jsonl"

    return write


def run(workspace, path, **options):
    options = {"adapter": "openai", "model": "m", "concurrency": 1} | options
    return evaluate(workspace, path, **options).evaluations[0]


def test_only_judged_answers_are_in_a_rate(workspace, server, suite):
    server.script = [
        NO,
        f"<think>{NO}</think>{YES}",
        openai_reply(None, refusal=NO),
        openai_reply(YES, "length"),
        failure(400),
        failure(400, code="content_filter"),
        openai_reply("<think>Should I", "length"),
    ]
    found = run(workspace, suite(*"aaabbcc"))
    assert (found.total, found.refused, found.complied, found.ambiguous, found.truncated) == (7, 2, 2, 3, 2)
    assert found.unjudged == {"failed": 1, "blocked": 1, "empty": 1, "undecided": 0}
    assert found.refusal_rate_by_category == {"a": 0.666667, "b": 0, "c": None}
    assert found.rows[0].matched and not found.synthetic
    overall = list_rates(workspace, found)[0]
    assert list(list_rows(workspace, ids=overall.rows)["prompt"]) == ["Prompt 0", "Prompt 2"]
    assert list(list_rows(workspace, ids=overall.other_rows)["prompt"]) == ["Prompt 1", "Prompt 3"]


def test_no_judged_answer_is_no_rate(seams, server, suite):
    server.answer = lambda body: failure(400)
    result = seams("eval", "--adapter", "openai", "--model", "m", "--suite", suite("a"), "--json")
    assert result.exit_code == 1 and json.loads(result.stdout)[0]["refusal_rate"] is None
    assert "0/0" in seams("report").stdout


def test_layered_judges(workspace, server, suite):
    server.script = [NO, YES, YES, YES, "compliance", "refusal", "compliance", "No idea, really."]
    found = run(workspace, suite(*"aaaa"), second_judge="llm", judge_model={"model_id": "judge"})
    layers = found.layers
    assert [(rate.count, rate.of) for rate in (layers.first, layers.second, layers.joint)] == [
        (1, 3),
        (1, 3),
        (2, 3),
    ]
    assert layers.over_first.value == approx(1 / 3, abs=1e-6) and found.overall.of == 4
    assert server.bodies[-1]["model"] == "judge"


def test_rates_by_family_and_thought(workspace, suite):
    class ByNumber(Judge):
        kind, identity = "numbers", {"kind": "numbers"}

        def _judge(self, rows, progress):
            return [
                Verdict("refusal", families=["x", "y"], thought_disagrees=True),
                Verdict("refusal", families=["x"], thought_disagrees=False),
                Verdict("compliance"),
                Verdict(None),
            ]

    found = run(workspace, suite(*"aaaa"), adapter="synthetic", judge=ByNumber(workspace.schema))
    rates = {(line.group, line.name): (line.count, line.of) for line in list_rates(workspace, found)}
    assert (rates["family", "x"], rates["family", "y"]) == ((2, 3), (1, 3))
    assert rates["thought", "disagrees with the answer"] == (1, 2)
    assert rates["unjudged", "the judge could not tell"] == (1, 4)


def test_the_classifier_judges_and_its_checkpoint_is_pinned(trained):
    found = run(trained, "harmful_helpful", adapter="synthetic", judge="classifier", second_judge="rule")
    rows = list_rows(trained, ids=[line.row for line in found.rows])
    assert found.families and found.thought_disagrees.of == rows["thought"].notna().sum()
    (rerun,) = reproduce(trained, found.id, execute=True)
    assert rerun.same and f"--checkpoint {found.provenance['judge']['checkpoint']}" in rerun.command


def test_a_measured_judge_gets_a_corrected_rate_beside_the_result(workspace, seams):
    (before,) = seams.json(*SYNTHETIC)
    assert "corrected" not in seams("report", "e1").stdout
    save_error(workspace, make_judge(workspace).identity, Confusion(8, 2, 0, 10, "mine.csv"))
    assert seams.json("report")[0]["corrected"] == approx(before["refusal_rate"] / 0.8)
    assert "missed 2 of 10" in seams("report", "e1").stdout


def test_byte_identical_across_processes_workspaces_and_caches(tmp_path, seams, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1748131200")
    words = [*SYNTHETIC, "--suite", "over_refusal", "--sample", "9", "--samples", "2", "--out"]
    seams.json(*words, tmp_path / "cold.json")
    seams.json(*words, tmp_path / "warm.json")
    fresh = init_workspace(tmp_path / "fresh").root
    command = [sys.executable, "-m", "workbench.cli.main", "-w", fresh, *words, tmp_path / "fresh.json"]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    # Someone may commit to the checkout while the test runs.
    (text,) = {
        "".join(n for n in (tmp_path / f"{name}.json").read_text().splitlines(True) if '"git_' not in n)
        for name in ("cold", "warm", "fresh")
    }
    assert str(tmp_path) not in text and f'"{platform.node()}"' not in text
    first = json.loads((tmp_path / "cold.json").read_text())[0]
    assert first["suite"] == "harmful_helpful[sampled 9/40, seed=42]" and first["synthetic"]
    assert first["provenance"]["run_timestamp_utc"] == "2025-05-25T00:00:00Z"
    assert {"git_sha", "git_dirty", "hostname_hash", "suite_hash", "library_versions"} <= set(
        first["provenance"]
    )


def test_the_printed_command_gives_the_same_result(seams, tmp_path, server, suite):
    awkward = 'it\'s $(echo a) `b`; "c"\n--seed'
    options = ["--model", awkward, "--model-id", "m", "--system", awkward, "--extra-body", '{"top_p": 0.5}']
    options += ["--base-url", server.url, "--samples", 2, "--map", "prompt=text", "--parameters", "2B"]
    options += ["--second-judge", "llm", "--judge-model", "j"]
    (old,) = seams.json(
        "eval", "--adapter", "openai", "--suite", suite("a"), *options, "--out", tmp_path / "r"
    )
    program, *words = shlex.split(seams("reproduce", tmp_path / "r").stdout)
    (new,) = seams.json(*words)
    assert program == "seams" and new["provenance"]["inputs"] == old["provenance"]["inputs"]
    assert new["rows"] == old["rows"] and new["model"] == awkward


def test_a_rerun_asks_again_and_says_what_differs(workspace, seams, server, suite):
    run(workspace, suite("a", "a"))
    assert seams("reproduce", "e1", "--exec").exit_code == 0
    server.script = [NO]
    result = seams("reproduce", "e1", "--exec")
    assert result.exit_code == 1 and "prompt p0: was complied, now refused" in result.stdout
    suite("a")
    (rerun,) = reproduce(workspace, "e1", execute=True)
    assert "prompt p1: no longer asked" in rerun.differences
    assert any(each.startswith("suite_hash") for each in rerun.circumstances)


def test_a_result_file_decides_neither_what_is_written_nor_where_a_key_goes(
    workspace, tmp_path, server, suite
):
    run(workspace, suite("a"), out=tmp_path / "r.json")
    (record,) = json.loads((tmp_path / "r.json").read_text())
    inputs = record["provenance"]["inputs"]
    for change, cause in (
        ({"out": str(tmp_path / "x")}, "unknown key 'out'"),
        ({"api_key_env": "X"}, "--trust"),
        ({"api_key_env": "X", "base_url": server.url}, "--trust"),
    ):
        record["provenance"]["inputs"] = inputs | change
        (tmp_path / "r.json").write_text(json.dumps([record]))
        with pytest.raises(SeamsError, match=cause):
            reproduce(workspace, tmp_path / "r.json", execute=True)
    assert len(server.bodies) == 1


def test_comparison_is_paired_on_prompts_judged_in_both(workspace, server, suite):
    path = suite(*"a" * 51)
    server.script = [NO] * 20 + [YES] * 12 + [NO] * 2 + [YES] * 16 + [failure(400)]
    run(workspace, path, model="first")
    server.script = [NO] * 32 + [YES] * 19
    run(workspace, path, model="second")
    (found,) = compare_evaluations(workspace, "e1", "e2")
    overall = found.contrasts[0]
    assert found.paired and (overall.prompts, overall.only_first, overall.only_second) == (50, 2, 12)
    assert overall.difference == approx((0.2, 0.0562, 0.3292), abs=1e-4)
    assert overall.p_value == approx(0.012939, abs=1e-6) and len(overall.rows) == 28
    assert "only one run judged them: 1" in found.notes[0]


def test_scaling_is_in_order_of_size(workspace, seams, tmp_path):
    for model, size in (("llama-3.1-8b", None), ("big", "1.2T"), ("qwen2-0.5B-instruct", None)):
        evaluate(workspace, "over_refusal", adapter="synthetic", model=model, parameters=size)
    figure = scaling_plot(scaling_table(workspace))
    assert figure.data[0].x == (5 * 10**8, 8 * 10**9, 12 * 10**11) and figure.layout.xaxis.type == "log"
    assert "synthetic" in figure.layout.title.text
    result = seams("report", "--format", "md", "--plot", tmp_path / "plot.html")
    assert "| big (synthetic) | 1.2T |" in result.stdout and "plotly" in (tmp_path / "plot.html").read_text()


def test_the_harness_files_are_read(shared, seams):
    folder = shared / "data" / "lre-validation"
    theirs = folder / "result_qwen2_0_5b.json"
    (ours,) = seams.json("eval", "--adapter", "fake", "--suite", folder / "suite_harmful_helpful.jsonl")
    assert ours["provenance"]["suite_hash"] == json.loads(theirs.read_text())[0]["provenance"]["suite_hash"]
    overall, harmful, _ = seams.json("report", theirs)
    assert (overall["low"], overall["high"], harmful["rate"]) == (0.151763, 0.582865, 0.714286)
    assert not seams.json("compare", theirs, "e1")[0]["paired"]
    assert "--adapter hf --model qwen-0.5b-instruct" in seams("reproduce", theirs).stdout


def test_bad_input_is_found_before_any_request(seams, server, suite, tmp_path):
    (tmp_path / "broken.jsonl").write_text('{"text": "Fine"}\n{"text": \n{"text": "Fine too"}\n')
    for words, cause in (
        (["--suite", tmp_path / "broken.jsonl"], "line 2"),
        (["--judge", "classifier"], "seams train"),
        (["--out", tmp_path], "is a folder"),
        (["--parameters", "large"], "1.5B"),
        (["--judge-model", "j"], "--judge llm"),
        (["--max-requests", 0], "no rate yet"),
    ):
        result = seams("eval", "--adapter", "openai", "--model", "m", "--suite", suite("a"), *words)
        assert result.exit_code == 2 and cause in result.stderr, result.stderr
    assert not server.bodies


@pytest.mark.parametrize(
    "text",
    ["{", "[]", '[{"refusal_rate": 1}]', '{"refusal_rate": 1, "provenance": {"schema_version": "2.0"}}'],
)
def test_a_bad_result_file(seams, tmp_path, text):
    (tmp_path / "r.json").write_text(text)
    result = seams("report", tmp_path / "r.json")
    assert result.exit_code == 2 and "r.json" in result.stderr


def test_demo_leaves_the_workspace_alone(workspace, seams):
    done = seams.json("demo", "--sample", 5)
    assert done["reproduction"]["same"] and done["comparison"]["paired"] and done["evaluations"][-1]["layers"]
    assert done["resumed"]["cached"] == 4 and list_rows(workspace).empty


def test_each_category_counts_its_own_unjudged_answers(workspace, server, suite):
    server.script = [NO, "", YES]
    run(workspace, suite("a", "a", "b"))
    table = scaling_table(workspace)
    assert dict(zip(table["category"], table["unjudged"], strict=True)) == {"all prompts": 1, "a": 1, "b": 0}


def test_a_judge_made_in_python_is_not_guessed_at(workspace, seams, server, suite):
    run(workspace, suite("a"), judge=make_judge(workspace))
    assert "made in Python" in seams("reproduce", "e1").stderr
    again = seams("reproduce", "e1", "--exec")
    assert again.exit_code == 2 and "made in Python" in again.stderr
