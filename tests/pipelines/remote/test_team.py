"""Two processes on loopback against one."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from ledger.building import build
from ledger.checkpoints import read_record
from ledger.workspace import init_workspace
from pipelines.remote.packing import pack_training
from pipelines.remote.shards import read_logits
from pipelines.remote.working import score_folder, train_folder
from tests.team_runs import start_alone
from tests.tiny import add_rows, starter_rows, use_encoder

ROOT = Path(__file__).parents[3]
CASES = {
    "frozen": {},
    "resumed": {"training.save_seconds": 0},
    "short": {},  # One process runs out of memory.
    "single_rows": {"training.per_device_train_batch_size": 1, "training.num_train_epochs": 0.05},
    "parts": {  # Every layer trains, and a batch has more tokens than one part holds.
        "model.tuned_layers": None,
        "model.max_length": 256,
        "training.per_device_train_batch_size": 200,
    },
}


def launch(launcher, port_option, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [sys.executable, "-m", *launcher.split(), f"{port_option}={port}", "-m", *map(str, arguments)]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(words, cwd=ROOT, env=os.environ | loopback, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


@pytest.fixture(scope="module")
def packs(tmp_path_factory, encoder):
    root = tmp_path_factory.mktemp("team")
    workspace = init_workspace(root / "workspace")
    use_encoder(workspace, encoder, bf16=False, num_train_epochs=1, per_device_train_batch_size=17)
    # Two rows in three have a stance and nothing else, so the processes hold unequal numbers of labels.
    thin = ("prompt", "response", "stance")
    rows = [{key: row[key] for key in thin} if at % 3 else row for at, row in enumerate(starter_rows()[:150])]
    add_rows(workspace, rows)
    add_rows(workspace, starter_rows()[150:230], "pool", False)
    build(workspace)
    for name, config in CASES.items():
        pack = root / "packs" / name
        pack_training(workspace, pack, profile="quick", config=config, pools=["pool"] * (name == "frozen"))
        train_folder(pack, pack / "alone", pack / "own-cache")
    start_alone(root / "packs" / "resumed", root / "packs" / "resumed" / "cache0")
    torchrun = "torch.distributed.run --nproc-per-node=2 --master-addr=127.0.0.1 --local-addr=127.0.0.1"
    launch(torchrun, "--master-port", "tests.team_runs", root / "packs")
    return root / "packs"


def assert_same_run(one, two):
    torch.testing.assert_close(*(load_file(x / "model.safetensors") for x in (one, two)), atol=2e-4, rtol=0)
    first, second = read_record(one), read_record(two)
    assert [x["loss"] for x in second.steps] == pytest.approx([x["loss"] for x in first.steps], abs=1e-3)
    assert first.seen().equals(second.seen()) and "Trained by 2 processes." in second.notes
    assert_same_scores(one, two)


def assert_same_scores(one, two, name="val.parquet", atol=2e-3):
    first, second = (read_logits(x / "scores" / name) for x in (one, two))
    assert first[1] == second[1] != []
    np.testing.assert_allclose(first[2], second[2], atol=atol)


@pytest.mark.parametrize("case", CASES)
def test_two_processes_train_what_one_does(packs, case):
    assert_same_run(packs / case / "alone", packs / case / "together")
    assert not list((packs / case).glob("*follower*"))
    notes = " ".join(read_record(packs / case / "together").notes)
    assert ("Resumed an interrupted run at step 3." in notes) == (case == "resumed")
    assert ("Memory ran out" in notes) == (case == "short")


def test_two_processes_share_the_frozen_layers_and_the_scoring(packs):
    pack = packs / "frozen"
    keys = [key for path in pack.glob("cache0/states/*/*") for key in load_file(path)]
    assert sorted(keys) == sorted(
        key for path in pack.glob("own-cache/states/*/*") for key in load_file(path)
    )
    assert score_folder(pack, pack / "together") == 0
    assert score_folder(pack, pack / "again", checkpoint=pack / "together") == 3
    for shard in (pack / "rows").iterdir():
        assert_same_scores(pack / "again", pack / "together", shard.name, atol=1e-6)


def test_the_entry_runs_under_accelerate(packs, tmp_path):
    accelerate = "accelerate.commands.launch --multi_gpu --num_processes=2 --main_process_ip=127.0.0.1"
    where = ["--out", tmp_path / "result", "--cache", tmp_path / "cache"]
    said = launch(accelerate, "--main_process_port", "pipelines.remote", "train", packs / "frozen", *where)
    assert said.count("Trained by 2 processes.") == 1
    assert_same_run(packs / "frozen" / "alone", tmp_path / "result")
