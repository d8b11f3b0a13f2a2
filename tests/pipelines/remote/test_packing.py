import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ledger.building import build, get_build
from ledger.checkpoints import get_checkpoint, list_checkpoints, read_record, write_record
from ledger.curation import list_rows
from ledger.errors import SeamsError
from ledger.scores import read_scores
from ledger.workspace import init_workspace
from pipelines.audit.scoring import score_rows
from pipelines.mining.readings import pool_scores
from pipelines.remote.packing import pack_scoring, pack_training
from pipelines.remote.unpacking import unpack
from pipelines.remote.working import score_folder, train_folder
from pipelines.training.train import train
from tests.tiny import add_rows, starter_rows

ABSENT = "duckdb streamlit sklearn scipy datasets plotly openpyxl ruamel starlette uvicorn zstandard ray"


def add_pool(workspace):
    sealed = {"prompt": list_rows(workspace, split="test", limit=1)["prompt"][0], "response": "Sealed too."}
    add_rows(workspace, [sealed, *starter_rows()[420:460]], "pool", False)


def test_a_pack_trains_and_scores_without_the_ledger_and_comes_back_whole(trained, seams, tmp_path):
    parent = get_checkpoint(trained)
    add_rows(trained, [row | {"split": "train"} for row in starter_rows()[400:420]], "more")
    add_pool(trained)
    build(trained)
    seams.json("train", "--pack", tmp_path / "pack", "--profile", "quick", "--pool", "pool")
    pack = shutil.move(tmp_path / "pack", tmp_path / "rented")

    packed = pd.concat([pd.read_parquet(path) for path in pack.rglob("*.parquet")])
    test = list_rows(trained, split="test")
    assert not packed["id"].isin(test["id"]).any() and not packed["prompt"].isin(test["prompt"]).any()
    assert not list(pack.rglob("*.jsonl"))
    needs = (pack / "requirements.txt").read_text()
    assert "torch" in needs and not any(name in needs for name in ABSENT.split())

    (tmp_path / "sitecustomize.py").write_text(
        f"import sys; sys.modules.update(dict.fromkeys({ABSENT.split()}))"
    )
    bare = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", "import duckdb"], env=bare, capture_output=True).returncode
    for step in ("train", "score"):
        subprocess.run([sys.executable, "-m", "pipelines.remote", step, "."], cwd=pack, env=bare, check=True)

    result = shutil.move(pack / "result", tmp_path / "back")
    shutil.rmtree(pack)
    assert seams.json("train", "--unpack", result)["new"]
    made = get_checkpoint(trained)
    assert pool_scores(trained, "pool").unscored == 0
    assert not unpack(trained, result).new and len(list_checkpoints(trained)) == 2
    assert train(trained).skipped

    local = get_checkpoint(trained, train(trained, start_from=parent.id, force=True).checkpoint)
    assert made.parent == parent.id and "more" in {each["name"] for each in made.sources}
    for name in ("parent", "build", "base", "config", "sources", "notes", "supported"):
        assert getattr(made, name) == getattr(local, name)
    assert made.seen().equals(local.seen())
    val = list_rows(trained, split="val")
    assert len(read_scores(trained, made.id, list(val["id"]))) == len(val)
    assert np.allclose(*(score_rows(trained, each, val).logits for each in (made, local)), atol=0.05)


def test_a_result_that_does_not_belong_is_refused_with_its_cause(trained, tmp_path, encoder):
    (tmp_path / "heads.yaml").write_text("training: {num_train_epochs: 0}")
    parent, out = get_checkpoint(trained), tmp_path / "result"
    given = {"profile": "quick", "config": tmp_path / "heads.yaml", "start_from": parent.folder}
    train_folder(get_build(trained).folder, out, tmp_path / "cache", **given)
    with pytest.raises(SeamsError, match="not an empty folder"):
        train_folder(get_build(trained).folder, out, tmp_path / "cache")
    with pytest.raises(SeamsError, match="sealed"):
        score_folder(get_build(trained).folder, out, splits=("test",))
    with pytest.raises(SeamsError, match="not one of this workspace's"):
        unpack(init_workspace(tmp_path / "other"), out)
    with pytest.raises(SeamsError, match="neither a checkpoint nor scores"):
        unpack(trained, encoder)

    record, weights = read_record(out), (out / "model.safetensors").read_bytes()
    write_record(out, replace(record, parent="c9-gone"))
    with pytest.raises(SeamsError, match="trained from c9-gone, which this workspace does not have"):
        unpack(trained, out)
    write_record(out, record)
    (out / "model.safetensors").write_bytes(weights[:-9])
    with pytest.raises(SeamsError, match="damaged"):
        unpack(trained, out)
    assert list_checkpoints(trained) == [parent]

    (out / "model.safetensors").write_bytes(weights)
    assert unpack(trained, out).parent == parent.id
    assert get_checkpoint(trained).overrides == {"training": {"num_train_epochs": 0}}
    with pytest.raises(SeamsError, match="not an empty folder"):
        pack_training(trained, out)


def test_a_pool_is_scored_elsewhere_and_a_row_sealed_meanwhile_stays_sealed(trained, seams, tmp_path):
    add_pool(trained)
    before, pack = pool_scores(trained, "pool"), tmp_path / "pack"
    assert seams.json("score", "pool", "--pack", pack)["shards"] == 2
    assert score_folder(pack, pack / "result") == 2
    (pack / "result" / "scores" / "000001.parquet").write_bytes(b"cut off")
    assert "damaged" in seams("score", "--unpack", pack).stderr
    assert score_folder(pack, pack / "result") == 1

    last = pd.read_parquet(pack / "rows" / "000001.parquet").iloc[-1]
    add_rows(trained, [{"prompt": last["prompt"], "response": "Held out.", "split": "test"}], "late", False)
    done = seams.json("score", "--unpack", pack)
    assert done["left_out"] >= 1 and done["scores"] + done["left_out"] == before.unscored
    assert not read_scores(trained, before.checkpoint, [last["id"]])
    with pytest.raises(SeamsError, match="no candidate left"):
        pack_scoring(trained, "pool", tmp_path / "empty")
    assert not list(tmp_path.glob("*empty*"))
