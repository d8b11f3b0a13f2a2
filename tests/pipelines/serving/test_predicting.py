import asyncio
import json
import subprocess
import sys
import urllib.error
import urllib.request

import pytest

from ledger.building import build
from ledger.curation import list_rows
from pipelines.serving.predicting import predict
from pipelines.serving.server import Batcher
from tests.tiny import add_rows, starter_rows

ROWS = [
    {name: row.get(name) for name in ("prompt", "response", "thought")} for row in starter_rows()[600:640]
]


def jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_a_file_gives_a_line_a_row_in_order_repeats_included(trained, seams, tmp_path):
    rows = [*ROWS, ROWS[0]]
    lines = seams.lines("predict", jsonl(tmp_path / "in.jsonl", rows))
    assert [line["line"] for line in lines] == list(range(1, 42))
    for line, expected in zip(lines, predict(trained, rows), strict=True):
        assert {"stance", "bank", "families", "thought_families", "document_type"} <= set(line)
        assert {name: line[name] for name in expected} == expected


def test_rows_can_be_filtered_by_label_and_confidence(trained, seams, tmp_path):
    path = jsonl(tmp_path / "in.jsonl", ROWS)
    chances = {
        line["line"]: line["probabilities"]["stance"]["compliance"] for line in seams.lines("predict", path)
    }
    least = sorted(chances.values())[-5]
    kept = seams.lines("predict", path, "--only", "compliance", "--min-confidence", least, "--with-text")
    assert [line["line"] for line in kept] == [line for line, chance in chances.items() if chance >= least]
    assert kept[0]["prompt"] == ROWS[kept[0]["line"] - 1]["prompt"]
    rest = seams.lines("predict", path, "--without", "compliance")
    assert [line["line"] for line in rest] == [line for line, chance in chances.items() if chance < 0.5]


def test_an_unreadable_record_keeps_its_place_and_fails_the_command(trained, seams, tmp_path):
    path = tmp_path / "in.jsonl"
    path.write_text(f"{json.dumps(ROWS[0])}\n{{broken\n{json.dumps(ROWS[1])}\n")
    result = seams("predict", path, "--json")
    assert result.exit_code == 2
    assert ["error" in json.loads(line) for line in result.stdout.splitlines()] == [False, True, False]
    assert "line 2" in result.stderr


def test_the_server_answers_as_predict_does_and_refuses_bad_requests(trained):
    command = [
        sys.executable,
        "-m",
        "workbench.cli.main",
        "-w",
        trained.root,
        "serve",
        "--json",
        "--port",
        "0",
    ]
    with subprocess.Popen(
        [*command, "--max-bytes", "20000", "--max-rows", "3"], stdout=subprocess.PIPE
    ) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]

            def post(body):
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                try:
                    return 200, json.load(urllib.request.urlopen(f"{url}/predict", data, timeout=60))
                except urllib.error.HTTPError as error:
                    return error.code, json.load(error)["error"]

            assert url.startswith("http://127.0.0.1:")
            assert post({"rows": ROWS[:3]})[1]["predictions"] == predict(trained, ROWS[:3])
            assert post(b"x" * 30_000) == (413, "The request is larger than the limit of 20,000 bytes.")
            assert post([{"response": ""}] * 4) == (413, "The request has 4 rows; the limit is 3.")
            assert post([{"prompt": "a", "response": 3}]) == (400, "Row 1: 'response' must be text, not int.")
            assert post(b"{")[0] == 400
        finally:
            server.kill()


def test_requests_that_wait_together_share_a_batch():
    batches = []

    async def ask():
        batcher = Batcher(lambda rows: batches.append(rows) or [row * 2 for row in rows])
        worker = asyncio.create_task(batcher.work())
        answers = await asyncio.gather(batcher.submit([1]), batcher.submit([2, 3]), batcher.submit([]))
        worker.cancel()
        return answers

    assert asyncio.run(ask()) == [[2], [4, 6], []]
    assert batches == [[1, 2, 3]]


def test_another_models_predictions_give_seams_without_training(workspace, seams, tmp_path):
    rows = [{"prompt": row["prompt"], "response": row["response"], "split": "val"} for row in ROWS[:4]]
    add_rows(workspace, [row | {"stance": "refusal"} for row in rows])
    build(workspace)
    said = [
        rows[0] | {"verdict": "no"},
        rows[1] | {"verdict": "yes", "p_refusal": 0.1},
        rows[2] | {"verdict": "yes", "p_refusal": 7},
    ]
    path = jsonl(tmp_path / "guard.jsonl", [*said, {"prompt": "New?", "response": "New.", "verdict": "no"}])
    done = seams.json(
        "import-predictions",
        path,
        "--map",
        "stance=verdict",
        "--label",
        "no=refusal",
        "--label",
        "yes=compliance",
    )
    assert (done["rows"], done["unmatched"], len(done["rejected"])) == (3, 1, 1)

    result = seams.json("audit", "--checkpoint", "guard")
    assert result["seams"] == [
        {
            "head": "stance",
            "source": "refusal",
            "target": "compliance",
            "rows": 1,
            "loss": pytest.approx(2.3026, abs=1e-3),
        }
    ]
    assert result["left_out"] == 2
    assert set(list_rows(workspace)["stance"]) == {"refusal"}
    assert "no model to run" in seams("predict", path).stderr
