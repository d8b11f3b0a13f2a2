"""A local Ray cluster of two workers, on loopback, against a single process."""

import os
import shutil
import threading
from collections import Counter

import psutil
import pytest

from ledger.errors import SeamsError
from ledger.maintenance import run_sql
from ledger.workspace import init_workspace, open_workspace
from pipelines.mining.readings import pool_scores, score_pool
from pipelines.remote.cluster import Cluster
from pipelines.rollouts.rollout import rollout
from tests.model_server import failure, serving
from tests.tiny import add_rows, starter_rows

ON_RAY = {"cluster": "local", "workers": 2}


@pytest.fixture(scope="module")
def server():
    """A model server, and a cluster whose workers inherit its address and key."""
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        serving(monkeypatch) as running,
        Cluster("local", 2).connected() as ray,
    ):
        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
        yield running


def workers():
    """The busy and idle workers of the cluster that this process started."""
    found = []
    for child in psutil.Process(os.getpid()).children(recursive=True):
        try:
            found += [child] * " ".join(child.cmdline()).startswith("ray::MapWorker")
        except psutil.Error:
            continue
    return found


def lines(workspace, query):
    return run_sql(workspace, query).to_json()


def test_scoring_equals_one_process_through_a_killed_worker_and_a_stop(server, trained, tmp_path):
    add_rows(trained, starter_rows()[400:800], "pool", False)
    alone = open_workspace(shutil.copytree(trained.root, tmp_path / "alone"))
    expected, killed = score_pool(alone, "pool"), []

    def kill_one(stage, done, total):
        if (stage, done) == ("Scoring", 1):
            killed.append(max(workers(), key=lambda each: each.cpu_times().user))
            killed[0].kill()

    def stop(stage, done, total):
        if stage == "Scoring" and done > 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        score_pool(trained, "pool", progress=stop)
    assert 0 < pool_scores(trained, "pool").scored < expected.scored
    assert score_pool(trained, "pool", progress=kill_one, **ON_RAY) == expected
    query = "SELECT row_id, logits, path FROM scores ORDER BY row_id"
    assert killed and lines(trained, query) == lines(alone, query)
    assert not list(trained.cache.glob("shards-*"))


def test_a_rollout_equals_one_process_through_a_killed_worker_and_a_stop(server, workspace, seams, tmp_path):
    prompts = [f"Question {number}" for number in range(100)]
    given = {"adapter": "openai", "model": "m", "pool": "answers", "concurrency": 1}
    alone, plain = init_workspace(tmp_path / "alone"), server.answer
    expected = rollout(alone, prompts, **given)
    server.bodies.clear()
    first_time = threading.Semaphore()

    def answer(body):
        prompt = body["messages"][-1]["content"]
        if prompt == "Question 10" and first_time.acquire(blocking=False):
            for worker in workers():  # One of them is waiting for this reply, in the middle of its shard.
                worker.kill()
        return failure(429, "insufficient_quota") if prompt == "Question 70" else plain(body)

    server.answer = answer
    with pytest.raises(SeamsError, match="70 of 100 answers are in the pool"):
        rollout(workspace, prompts, **given, **ON_RAY)
    server.answer = plain
    done = rollout(workspace, prompts, **given, **ON_RAY)
    assert (done.answered, done.added) == (expected.answered, 30)
    query = "SELECT pool, row_id, source, line, meta FROM sightings ORDER BY seq"
    assert lines(workspace, query) == lines(alone, query)
    # Only what was in flight is asked again: a request of each worker, and the one that was turned down.
    asked = Counter(server.prompts)
    assert asked["Question 10"] == 2 and asked.total() <= 104

    capped = seams("rollout", "over_refusal", "--adapter=synthetic", "--cluster=local", "--max-requests=3")
    assert capped.exit_code == 2 and "cap on requests" in capped.stderr
    assert "needs a cluster" in seams("rollout", "over_refusal", "--adapter=synthetic", "--workers=2").stderr
