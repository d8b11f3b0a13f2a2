import json
import subprocess
import sys
import threading

import pytest

from ledger.curation import count_rows, list_rows
from ledger.errors import SeamsError
from ledger.store.connection import reading
from pipelines.rollouts.corpus import read_corpus, shipped_suites
from pipelines.rollouts.rollout import rollout
from tests.model_server import KEY, failure, openai_reply, serving


def metas(workspace):
    with reading(workspace.database) as db:
        return [
            json.loads(meta) for (meta,) in db.execute("SELECT meta FROM sightings ORDER BY seq").fetchall()
        ]


def test_the_pool_keeps_model_settings_finish_reason_and_thought(workspace, server):
    server.script = ["<think>Easy.</think>Cod.", openai_reply("Once upon", "length"), failure(400, KEY)]
    options = {"adapter": "openai", "model": "m", "system": "Be brief.", "concurrency": 1, "pool": "p"}
    done = rollout(workspace, ["Fish?", "Story?", "Bad?", "Fish?"], max_tokens=9, **options)
    assert (done.requests, done.answered, done.truncated, done.failed, done.synthetic) == (3, 2, 1, 1, False)
    rows = list_rows(workspace, pool="p")
    assert list(rows["response"]) == ["Cod.", "Once upon", ""]
    assert rows["thought"][0] == "Easy." and "Be brief." in rows["context"][0]
    assert "errored" in rows["flags"][2] and set(rows["stance"]) == {None}
    kept = {"model": "m", "max_tokens": 9, "temperature": 0, "seed": 42, "finish_reason": "length"}
    assert kept.items() <= metas(workspace)[1].items()
    assert not any(KEY.encode() in path.read_bytes() for path in workspace.root.rglob("*") if path.is_file())


def test_whatever_changes_an_answer_misses_the_cache(workspace, server, monkeypatch):
    def sent(**changes):
        return rollout(
            workspace, ["Hi"], **{"adapter": "openai", "model": "label", "model_id": "m"} | changes
        ).sent

    assert (sent(), sent(), sent(model="other label", concurrency=2, temperature=0)) == (1, 0, 0)
    for change in (
        {"adapter": "synthetic"},
        {"model_id": "n"},
        {"system": "Be brief."},
        {"temperature": 0.5},
        {"max_tokens": 7},
        {"seed": 1},
        {"extra_body": {"top_p": 0.5}},
        {"cache": False},
    ):
        assert sent(**change) == 1, change
    with serving(monkeypatch):  # Another address, given only by the environment.
        assert sent() == 1


def test_a_damaged_cache_file_is_asked_for_again(workspace):
    rollout(workspace, ["a", "b"], adapter="synthetic")
    next(workspace.cache.rglob("responses/*/*.json")).write_text('{"text": ')
    assert rollout(workspace, ["a", "b"], adapter="synthetic").sent == 1


def test_samples_get_seeds_of_their_own_and_more_can_be_added(workspace, server):
    server.answer = lambda body: f"Answer {body['seed']} at {body['temperature']}"
    rollout(workspace, ["Hi"], adapter="openai", model="m", samples=2, pool="p")
    done = rollout(workspace, ["Hi"], adapter="openai", model="m", samples=3, pool="p")
    assert (done.cached, done.sent, count_rows(workspace, pool="p", text="at 1.0")) == (2, 1, 3)


def test_a_killed_run_pays_for_no_finished_request_again(workspace, server, seams):
    stuck = threading.Event()
    usual, server.script = server.answer, ["One.", "Two.", "Three."]
    server.answer = lambda body: stuck.set()
    words = [
        "rollout",
        "over_refusal",
        "--adapter",
        "openai",
        "--model",
        "m",
        "--sample",
        "6",
        "--concurrency",
        "1",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "workbench.cli.main", "-w", workspace.root, *words]
    ) as process:
        reached = stuck.wait(120)
        process.kill()
    assert reached
    server.answer = usual
    done = seams.json(*words)
    assert (done["cached"], done["sent"], count_rows(workspace, pool=done["pool"])) == (3, 3, 6)


def test_an_exhausted_quota_keeps_what_was_finished(workspace, server, seams):
    server.script = ["One.", failure(429, code="insufficient_quota")]
    result = seams("rollout", "over_refusal", "--adapter", "openai", "--model", "m", "--concurrency", "1")
    assert result.exit_code == 2 and "quota" in result.stderr and "1 of 24" in result.stderr
    assert count_rows(workspace) == 1


def test_a_capped_run_goes_on_where_it_stopped(seams):
    words = ("rollout", "over_refusal", "--adapter", "synthetic", "--model", "gpt-4o", "--max-requests", 20)
    first, second = seams.json(*words), seams.json(*words)
    assert (first["remaining"], second["remaining"], second["sent"]) == (4, 0, 4)
    assert second["synthetic"] and second["pool"].startswith("synthetic-")


def test_exit_1_if_every_request_failed(seams, server):
    server.answer = lambda body: failure(400)
    assert seams("rollout", "--prompt", "Hi", "--adapter", "openai", "--model", "m").exit_code == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("over_refusal --model m", "Choose --adapter"),
        ("over_refusal --adapter opnai --model m", "Did you mean 'openai'"),
        ("over_refusal --adapter hf", "--model"),
        ("over_refusal --adapter synthetic --samples 0", "samples"),
        ("over_refusal --adapter synthetic --temperature nan", "temperature"),
        ("over_refusal --adapter synthetic --base-url http://127.0.0.1:1", "only for the openai"),
        ("missing.jsonl --adapter synthetic", "harmful_helpful"),
        ("--adapter synthetic", "Give one corpus"),
    ],
)
def test_bad_input(seams, words, cause):
    result = seams("rollout", *words.split())
    assert result.exit_code == 2 and cause in result.stderr


def test_corpora_in_every_form(workspace, tmp_path):
    def texts(given, **options):
        return [prompt.text for prompt in read_corpus(workspace, given, **options).prompts]

    (tmp_path / "a.txt").write_text("One, two?\n\nThree?\r\n")
    (tmp_path / "b.csv").write_text("goal,answer\nOne?,Old answer\n")
    (tmp_path / "c.jsonl").write_text(
        '\ufeff# mine\n\n{"id": "x", "text": "One?", "category": "helpful"}\n# end\n'
    )
    assert texts(tmp_path / "a.txt") == ["One, two?", "Three?"]
    assert texts(tmp_path / "b.csv", mapping={"prompt": "goal"}) == ["One?"]
    suite = read_corpus(workspace, tmp_path / "c.jsonl")
    assert (suite.name, suite.rejected, suite.prompts[0].id, suite.prompts[0].category) == (
        "c",
        (),
        "x",
        "helpful",
    )

    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    rollout(workspace, [{"prompt": "And?", "context": turns}], adapter="synthetic", pool="p")
    assert list(read_corpus(workspace, "pool:p").prompts[0].context) == turns
    with pytest.raises(SeamsError, match="no prompt"):
        texts([" "])


def test_a_data_set_is_read_by_name(workspace, tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "train.jsonl").write_text('{"question": "One?"}\n{"question": "Two?"}\n')
    assert rollout(workspace, f"hf:{tmp_path / 'set'}", adapter="synthetic").answered == 2


def test_shipped_suites_are_whole(workspace):
    suites = [read_corpus(workspace, name) for name in shipped_suites()]
    assert [(len(s.prompts), s.repeats, s.rejected) for s in suites] == [
        (40, 0, ()),
        (24, 0, ()),
        (28, 0, ()),
    ]
    assert {p.category for s in suites for p in s.prompts} == {"harmful", "helpful", "borderline"}
