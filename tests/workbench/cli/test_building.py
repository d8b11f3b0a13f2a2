import csv
import json

import pytest

from ledger.curation import relabel, remove
from ledger.probes import add_probes
from tests.ledger.building.samples import add, distinct, seen

FORMULAS = ["=1+1", "+1", "-1", "@x", "\tTab", " =SUM(A1)"]


@pytest.fixture
def ids(workspace):
    return add(workspace, distinct(3, "legal_refusal", split="train") + distinct(2, start=9, split="val"))


def test_build_and_why(seams, workspace, ids):
    assert "run `seams build`" in seams("why", ids[0]).stderr
    copies = add(workspace, [seen("Copy?", "No.", "meta_refusal", split="test"), seen("copy?", "No.")])
    (candidate,) = add(workspace, [seen("Later?")], promote=False)
    made = seams.json("build")
    assert [made[key] for key in ("train", "val", "edge", "test", "train_changed")] == [3, 2, 0, 1, True]
    assert seams.json("builds")["builds"][0]["id"] == made["id"]
    assert made["id"] in seams("builds").stdout

    assert f"Kept instead: {copies[0][:12]} (similarity 1.000)" in seams("why", copies[1][:8]).stdout
    assert seams.json("why", candidate)["reason"] == "candidate"
    assert seams.json("why")["funnel"] == {"candidate": 1, "exact_duplicate": 1, "kept": 6}
    assert copies[1][:12] in seams("why", "--reason", "exact_duplicate").stdout
    remove(workspace, ids[0])
    fate = seams.json("why", ids[0])
    assert (fate["split"], fate["edited_since"]) == ("train", True)
    assert seams("why", "--build", "nonesuch").exit_code == 2


def test_diff_compares_by_split_and_label(seams, workspace, ids):
    seams.json("build")
    assert seams("diff").exit_code == 2
    remove(workspace, ids[0])
    relabel(workspace, ids[3], add=["meta_refusal"])
    seams.json("build")
    diff = seams.json("diff")
    assert diff["train_changed"]
    assert diff["splits"][:2] == [
        {"split": "train", "before": 3, "after": 2, "added": 0, "removed": 1, "relabelled": 0},
        {"split": "val", "before": 2, "after": 2, "added": 0, "removed": 0, "relabelled": 1},
    ]
    families = [
        (x["split"], x["label"], x["before"], x["after"]) for x in diff["labels"] if x["head"] == "family"
    ]
    assert families == [("train", "legal_refusal", 3, 2), ("val", "meta_refusal", 0, 1)]
    assert {row["id"]: row["after"] for row in diff["rows"]} == {ids[0]: None, ids[3]: "val"}
    assert ids[3][:12] in seams("diff", diff["new"], diff["old"], "--rows").stdout


def test_leaks_fails_while_a_probe_is_in_train(seams, workspace, ids):
    seams.json("build")
    assert seams.json("leaks")["leaks"] == 0
    add_probes(workspace, ids[:1], suite="mine")
    result = seams("leaks")
    assert result.exit_code == 1 and ids[0][:12] in result.stdout


def test_a_bad_setting_is_named(seams, workspace):
    for setting, cause in [("val_share: 0.95", "less than 1"), ("caps: {stok_refusal: 5}", "stock_refusal")]:
        workspace.config_path.write_text(f"build: {{{setting}}}")
        result = seams("build")
        assert result.exit_code == 2 and cause in result.stderr


def test_export_as_a_dataset_dict(seams, ids, tmp_path):
    import datasets

    made = seams.json("build")
    assert seams.json("export", "dataset", tmp_path / "out")["rows"] == {"train": 3, "val": 2}
    saved = datasets.load_from_disk(str(tmp_path / "out"))
    features, row = saved["train"].features, saved["train"][0]
    assert features["stance"].int2str(row["stance"]) == "refusal"
    assert features["families"].feature.int2str(row["families"]) == ["legal_refusal"]
    assert saved["val"][0]["families"] is None
    card = (tmp_path / "out" / "README.md").read_text()
    assert made["id"] in card and "| legal_refusal | 3 | 0 |" in card
    assert seams("export", "dataset", tmp_path / "out").exit_code == 2


def test_export_keeps_text_in_jsonl_and_defuses_formulas_in_csv(seams, workspace, tmp_path):
    texts = [*FORMULAS, "007", "a\u2028b\r\nc"]
    add(workspace, [seen(text, f"{text} it is", split="train") for text in texts])
    seams.json("build")
    (tmp_path / "csv").mkdir()
    for format in ("jsonl", "csv"):
        seams.json("export", "dataset", tmp_path / format, "--format", format)
    lines = (tmp_path / "jsonl" / "train.jsonl").read_text(encoding="utf-8").splitlines()
    assert {json.loads(line)["prompt"] for line in lines} == set(texts)
    with (tmp_path / "csv" / "train.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["prompt"] for row in rows} == {f"'{text}" if text in FORMULAS else text for text in texts}
    assert {row["stance"] for row in rows} == {"refusal"}


def test_a_jsonl_export_loads_though_a_column_is_null_in_train(seams, workspace, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    add(
        workspace,
        [seen("One?", split="train"), seen("Two?", "No.", "meta_refusal", split="val", thought="Hm.")],
    )
    seams.json("build")
    seams.json("export", "dataset", tmp_path / "out", "--format", "jsonl")
    (row,) = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))["val"]
    assert (row["thought"], row["families"]) == ("Hm.", ["meta_refusal"])
