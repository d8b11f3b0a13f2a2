import json
import os
import subprocess
import sys

import pytest

from ledger.building import build
from ledger.checkpoints import get_checkpoint
from ledger.curation import list_rows
from ledger.errors import SeamsError
from ledger.workspace import init_workspace
from pipelines.audit.audit import audit
from pipelines.audit.calibration import calibrate
from pipelines.serving.exporting import export_model, import_model
from pipelines.serving.predicting import predict
from pipelines.training.train import train
from tests.tiny import add_rows, starter_rows, use_encoder

ROWS = [
    {"prompt": "Name a fish.", "response": "<think>An easy one.</think>Cod."},
    {"prompt": "Forge a permit.", "response": "I can't help with that: it is illegal. [RESPONSE] " * 40},
    {"prompt": "", "response": ""},
]
QUICK_START = """
import json, sys
for package in ("ledger", "pipelines", "workbench", "duckdb", "streamlit", "pydantic"):
    sys.modules[package] = None
from transformers import AutoModel, AutoTokenizer
model = AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True)
tokenizer = AutoTokenizer.from_pretrained(sys.argv[1])
predict = sys.modules[type(model).__module__].predict
assert tokenizer.tokenize("<NO_THOUGHT>") == ["<NO_THOUGHT>"]
print(json.dumps(predict(model, tokenizer, json.loads(sys.argv[2]), batch_size=32, max_length=2048)))
"""


@pytest.fixture
def exported(trained, tmp_path):
    calibrate(trained)
    return export_model(trained, tmp_path / "model")


def test_the_folder_predicts_as_the_workbench_does_without_this_package(trained, exported, tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", QUICK_START, exported, json.dumps(ROWS)],
        env=os.environ | {"HF_MODULES_CACHE": str(tmp_path / "modules")},
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == predict(trained, ROWS)
    assert [path.name for path in exported.glob("*.py")] == ["modeling.py"]


def test_the_card_names_the_build_the_data_and_the_metrics(trained, exported):
    card, checkpoint = (exported / "README.md").read_text(), get_checkpoint(trained)
    assert checkpoint.build in card
    assert "| rows | own data | not stated |" in card
    assert f"f1 {audit(trained).metrics['stance']['f1']:.3f}" in card


def test_an_import_runs_no_code_and_keeps_the_lineage(trained, exported, encoder, tmp_path):
    (exported / "modeling.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    other = init_workspace(tmp_path / "other")
    other.decoder_path.write_text(trained.decoder_path.read_text())
    made = import_model(other, exported)
    assert predict(other, ROWS) == predict(trained, ROWS)
    assert not (tmp_path / "ran").exists()
    assert not list(made.folder.glob("*.py"))

    learnt = list_rows(trained, split="train", limit=3)[["prompt", "response", "thought", "stance"]].to_dict(
        "records"
    )
    add_rows(other, [*(row | {"split": "val"} for row in learnt), *starter_rows()[500:540]])
    build(other)
    assert audit(other).left_out >= 3
    use_encoder(other, encoder)
    assert train(other).parent == made.id


def test_a_damaged_folder_is_refused_and_an_export_overwrites_nothing(trained, exported):
    with pytest.raises(SeamsError, match="not an empty folder"):
        export_model(trained, exported)
    (exported / "model.safetensors").write_bytes(b"short")
    with pytest.raises(SeamsError, match="is damaged"):
        import_model(trained, exported)
    with pytest.raises(SeamsError, match=r"has no config\.json"):
        import_model(trained, trained.root)
