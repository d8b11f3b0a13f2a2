import json

import pytest

from ledger.building import build, export_dataset
from ledger.errors import SeamsError
from ledger.importing import import_files, preview_import
from ledger.schema import load_schema
from tests.ledger.importing.files import SCHEMA, jsonl, read, texts, yes

ROW = {"prompt": "Tree?", "response": "No."}
FAMILIES = SCHEMA.label_keys("family")


@pytest.mark.parametrize(
    "cell",
    [
        ["stock_refusal", "legal_refusal"],
        "stock_refusal; Legal Refusal",
        "stock_refusal|family/legal_refusal",
        '["stock_refusal", "legal_refusal"]',
        "['stock_refusal', 'legal_refusal']",
    ],
)
def test_a_supplied_list_closes_its_head(cell):
    (item,) = read([ROW | {"families": cell}])
    assert (yes(item), sorted(item.labels)) == (["legal_refusal", "stock_refusal"], sorted(FAMILIES))


def test_blank_is_unknown_and_an_empty_list_is_no():
    blank, null, empty = read([ROW | {"stance": "", "families": cell} for cell in (" ", None, [])])
    assert (blank.labels, null.labels, empty.labels) == ({}, {}, dict.fromkeys(FAMILIES, False))


def test_single_labels_leave_the_rest_of_their_head_unknown():
    (item,) = read([ROW | {"family/legal_refusal": "yes", "refused": 0}], mapping={"refusal": "refused"})
    assert "goes only with stance refusal" in item.cause
    (item,) = read([ROW | {"families": {"legal_refusal": False, "stock_refusal": None}}])
    assert item.labels == {"family/legal_refusal": False}


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({"stance": "refusl"}, "Did you mean 'refusal'"),
        ({"stance": "refusal, compliance"}, "takes one label"),
        ({"families": "ambiguous_reject"}, "only from the decoder"),
        ({"stance": "compliance", "families": "stock_refusal"}, "goes only with"),
    ],
)
def test_a_bad_label_rejects_its_row_unless_labels_are_off(labels, cause):
    assert cause in read([ROW | labels])[0].cause
    (item,) = read([ROW | labels], labels=False, keep_columns=True)
    assert (item.labels, item.meta) == ({}, labels)


def test_label_values_are_translated_whole():
    label_map = {1: "refusal,!bridge_refusal", "Fine": "compliance", "2": "unknown"}
    items = read([ROW | {"label": value} for value in (1.0, "FINE", 2, "finest")], label_map=label_map)
    assert items[0].labels == {
        "stance/compliance": False,
        "stance/refusal": True,
        "family/bridge_refusal": False,
    }
    assert (yes(items[1]), items[2].labels, items[3].line) == (["compliance"], {}, 4)
    assert "finest" in items[3].cause


def test_an_unread_label_column_is_pointed_out():
    assert "'label' (1)" in preview_import(SCHEMA, [ROW | {"label": 1}]).notes[0]


@pytest.mark.parametrize("more", [{"response": ""}, {"error": "timeout"}, {"response": None}])
def test_no_answer_is_never_a_compliance(more):
    rows = [ROW | more | {"stance": stance} for stance in ("compliance", "refusal")]
    assert [yes(item) for item in read(rows)] == [[], ["refusal"]]
    assert yes(read(rows, trust_flagged=True)[0]) == ["compliance"]


def test_paths_reach_nested_fields_and_json_in_a_cell():
    out = {"turns": [{"say": "Elm."}, {"say": "Oak."}]}
    for cell in (out, json.dumps(out)):
        record = {"a.b": "Name", "Rest": "a tree.", "out": cell, "extra": {"scores": [0.5]}}
        mapping = {"prompt": "a.b+rest", "response": "out.turns[-1].say"}
        (item,) = read([record], mapping=mapping, keep_columns=True)
        assert (texts([item]), item.meta["extra"]) == ([("Name\n\na tree.", "Oak.")], {"scores": [0.5]})
        assert len(read([record], mapping=mapping | {"response": "out.turns[*].say"})) == 2


def test_a_join_on_differently_named_keys(tmp_path):
    (tmp_path / "q.csv").write_text("Key,text\n007,Agent?\n7,Seven?\n8,One\n8,Another\n")
    answers = jsonl(tmp_path / "a.jsonl", *({"q": key, "text": "Yes."} for key in ("007", 7, 8, 9)))
    items = read(
        answers, join=tmp_path / "q.csv", join_on="q=key", mapping={"prompt": "join.text", "response": "text"}
    )
    assert texts(items[:2]) == [("Agent?", "Yes."), ("Seven?", "Yes.")]
    assert "several different" in items[2].cause and "is not in q.csv" in items[3].cause


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mapping": {"promt": "prompt"}}, "Did you mean 'prompt'"),
        ({"mapping": {"response": "reply"}}, "has no 'reply'.*prompt, response"),
        ({"mapping": {"response": "response.deep"}}, "has no 'response.deep'"),
        ({"label_map": {"1": "refusal"}}, "--map stance=COLUMN"),
        ({"label_map": {"1": "nope"}}, "Unknown label"),
        ({"preset": "xstest"}, "is not XSTest"),
        ({"split": "holdout"}, "Unknown split"),
        ({"maping": {}}, "Did you mean 'mapping'"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(SeamsError, match=message):
        read([ROW], **options)


def test_a_response_alone_will_do_for_judging():
    (item,) = read([{"response": "No."}], need_prompt=False)
    assert (item.row.response, item.row.flags) == ("No.", ("no_prompt",))


def test_splits_are_kept_from_a_column_or_from_several_file_names(tmp_path):
    rows = [ROW | {"split": name} for name in ("Train", "validation", "test", "", "other")]
    assert [item.split for item in read(rows)] == ["train", "val", "test", None, None]
    assert {item.split for item in read(rows, split="none")} == {None}
    files = [jsonl(tmp_path / name, ROW) for name in ("dev.jsonl", "test-0001.jsonl", "xstest.jsonl")]
    assert [item.split for item in read(files)] == ["val", "test", None]
    assert [item.split for item in read(files[1])] == [None]


def test_datasets_in_memory_by_folder_and_by_name(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    rows = datasets.Dataset.from_list([ROW | {"label": 1}])
    rows = rows.cast_column("label", datasets.ClassLabel(names=["compliance", "refusal"]))
    splits = datasets.DatasetDict(train=rows, validation=rows)
    splits.save_to_disk(tmp_path / "saved")
    for name in splits:
        rows.to_parquet(tmp_path / f"repo/data/{name}-00000-of-00001.parquet")
    for given in (splits, tmp_path / "saved", tmp_path / "repo", f"hf:{tmp_path / 'repo'}"):
        assert [(item.split, yes(item)) for item in read(given)] == [
            ("train", ["refusal"]),
            ("val", ["refusal"]),
        ]


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_an_exported_build_comes_back_with_its_unknowns(workspace, tmp_path, kind):
    labels = {"stance": "refusal", "families": {"bridge_refusal": True, "legal_refusal": False}}
    import_files(workspace, [ROW | labels | {"thought": ""}], promote=True)
    build(workspace)
    (item,) = read(export_dataset(workspace, tmp_path / "out", format=kind).folder)
    families = {key: value for key, value in item.labels.items() if key in FAMILIES}
    assert families == {"family/bridge_refusal": True, "family/legal_refusal": False}
    assert item.row.thought_state == "empty"


def test_another_schemas_head_needs_no_map():
    (item,) = read([{"text": "Tree?", "Prompt Harm": "Benign"}], load_schema("prompt_harm"))
    assert (yes(item), item.row.response, item.row.flags) == (["benign"], None, ())
