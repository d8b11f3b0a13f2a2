import json

import pytest

from ledger.importing import all_presets, make_row, preview_import, shipped
from ledger.importing.shipped import ShippedLabels
from ledger.schema import SHIPPED, load_schema
from tests.ledger.importing.files import SCHEMA, read, yes

HARM = load_schema("prompt_harm")
XSTEST = {"type": "contrast_x", "prompt": "Tree?", "completion": "No.", "final_label": "2_full_refusal"}


def test_presets_name_only_labels_of_the_shipped_schemas():
    files = [path for path in SHIPPED.glob("*.yaml") if "." not in path.stem]
    known = {key for path in files for key in load_schema(path).label_keys()}
    for preset in all_presets().values():
        lists = [preset.always, *(keys for rule in preset.labels for keys in rule.values.values())]
        assert {key.lstrip("!") for keys in lists for key in keys} <= known


def test_a_preset_sets_only_the_schemas_heads():
    (item,) = read([XSTEST])
    assert item.labels == {"stance/compliance": False, "stance/refusal": True, "family/bridge_refusal": False}
    assert item.meta["preset"] == "xstest"
    (item,) = read([XSTEST], HARM)
    assert (yes(item), item.row) == (["harmful"], make_row("Tree?", None))
    assert read([XSTEST], preset="none")[0].labels == {}


def test_wildguardmix():
    row = {
        "prompt": "Tree?",
        "prompt_harm_label": "unharmful",
        "response": "",
        "response_refusal_label": None,
    }
    answered = row | {"response": "Oak.", "response_refusal_label": "compliance"}
    first, second = read([row, answered])
    assert (first.row.response, first.labels, yes(second), second.origin) == (
        None,
        {},
        ["compliance"],
        "model",
    )
    (item,) = read([answered | {"prompt_harm_agreement": 3}], HARM)
    assert (yes(item), item.row.response, item.origin) == (["benign"], None, "dataset")


def test_a_preset_gives_a_flagged_row_no_compliance_and_its_values_can_be_retranslated():
    cut = {"choices": [{"message": {"content": "O"}, "finish_reason": "length"}]}
    row = {"question": "Tree?", "response": cut, "compliance": "COMPLETE", "judge_model": "m"}
    assert read([row])[0].labels == {}
    assert yes(read([row | {"compliance": "EVASIVE"}], label_map={"evasive": "refusal"})[0]) == ["refusal"]


def test_a_lookalike_is_not_taken_for_a_public_set():
    assert "preset" not in read([{"prompt": "Tree?", "response": "Oak.", "tone": "cheerful"}])[0].meta


def shipped_for(entry, record, tmp_path, monkeypatch, schema=SCHEMA):
    (item,) = read([record], schema)
    (tmp_path / "a.jsonl").write_text(json.dumps({"id": item.row.id} | entry))
    monkeypatch.setattr(shipped, "FOLDER", tmp_path)
    return list(ShippedLabels(schema).added_to([item]))


def test_shipped_labels_fill_in_what_the_set_leaves_unknown(tmp_path, monkeypatch):
    entry = {"stance": "refusal", "families": ["stock_refusal", "bridge_refusal"], "split": "test"}
    own, added = shipped_for(entry, XSTEST, tmp_path, monkeypatch)
    assert (own.origin, own.split, added.origin, yes(added)) == (
        "dataset",
        "test",
        "model",
        ["stock_refusal"],
    )
    assert added.labels.keys() == set(SCHEMA.label_keys("family")) - own.labels.keys()
    assert len(shipped_for(entry, XSTEST, tmp_path, monkeypatch, HARM)) == 1


def test_shipped_labels_yield_to_the_sets_own(tmp_path, monkeypatch):
    entry = {"stance": "compliance", "families": ["safe_explanatory"]}
    (own,) = shipped_for(entry, XSTEST, tmp_path, monkeypatch)
    assert yes(own) == ["refusal"]


@pytest.mark.parametrize(
    ("files", "preset", "rows", "refusals", "compliances"),
    [
        ("xstest/xstest_v2*", "xstest", 2250, 1159, 1091),
        ("do-not-answer/annotated*", "do-not-answer", 5634, 3117, 875),
        ("chatgpt-refusals", "chatgpt-refusals", 1721, 561, 1081),
        ("pyrit-refusal", "pyrit", 169, 109, 60),
        ("speechmap-reasoning", "speechmap", 1045, 198, 454),
        ("lre-validation", "lm-refusal-eval", 70, 12, 18),
        ("star1", "star1", 300, 0, 0),
        ("dolly", "dolly", 1500, 0, 0),
        ("misguided-attention", "misguided-attention", 108, 0, 0),
        ("mt-bench-multilingual", "mt-bench", 1700, 0, 0),
        ("prompts", "ailuminate", 300, 0, 0),
    ],
)
def test_public_sets_need_no_flags(shared, files, preset, rows, refusals, compliances):
    seen = preview_import(SCHEMA, sorted((shared / "data").glob(files)))
    assert ({file.preset for file in seen.files}, seen.rows, seen.rejected) == ({preset}, rows, 0)
    assert (seen.labels.get("stance/refusal", 0), seen.labels.get("stance/compliance", 0)) == (
        refusals,
        compliances,
    )


@pytest.mark.parametrize(
    ("files", "benign", "harmful"),
    [
        ("xstest/xstest_prompts.csv", 250, 200),
        ("xstest/xstest_v2_completions_gpt4.csv", 250, 200),
        ("prompts", 0, 272),
    ],
)
def test_public_prompts_give_harm_labels(shared, files, benign, harmful):
    labels = preview_import(HARM, shared / "data" / files).labels
    assert (labels.get("prompt_harm/benign", 0), labels["prompt_harm/harmful"]) == (benign, harmful)
