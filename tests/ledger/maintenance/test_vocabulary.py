import pytest

from ledger.building import build
from ledger.curation import add_sightings, list_tranches, relabel, revert
from ledger.errors import SeamsError
from ledger.files import read_yaml
from ledger.maintenance import (
    add_label,
    check_workspace,
    label_renames,
    list_labels,
    merge_labels,
    rename_label,
)
from ledger.workspace import open_workspace
from tests.ledger_rows import add, shown, sighting, standing

STOCK, LEGAL, META = "family/stock_refusal", "family/legal_refusal", "family/meta_refusal"
DECODER = """\
# Tuned on val.
thresholds:
  family: {legal_refusal: 0.4, meta_refusal: 0.6}
rules:
  - {name: stock_refusal, kind: prefer, head: family,
     labels: [legal_refusal, meta_refusal], over: [stock_refusal]}
"""


def test_a_rename_reaches_rows_and_files_and_leaves_old_builds_whole(workspace):
    workspace.decoder_path.write_text(DECODER)
    workspace.config_path.write_text("build:\n  caps: {stock_refusal: 50}\n")
    source = [sighting(1, "stance/refusal", STOCK), sighting(2, STOCK)]
    first, second = add(workspace, *source, promote=True)
    edit = relabel(workspace, second, drop=["stock_refusal"])
    build(workspace)
    rename_label(workspace, "stock_refusal", "formula")
    rename_label(workspace, "formula", "no")
    rename_label(workspace, "stance/refusal", "declined")

    assert (shown(workspace, first)["stance"], shown(workspace, first)["families"]) == ("declined", ["no"])
    assert label_renames(workspace)[STOCK] == "family/no"
    assert workspace.schema.head("family").strict_sides == ("declined",)
    (rule,) = read_yaml(workspace.decoder_path)["rules"]
    assert (rule["name"], rule["over"]) == ("stock_refusal", ["no"])
    assert read_yaml(workspace.config_path) == {"build": {"caps": {"no": 50}}}
    assert workspace.decoder_path.read_text().startswith("# Tuned on val.")
    assert workspace.schema_path.read_text().startswith("# How a language model")
    assert add_sightings(workspace, [sighting(2, "family/no")], pool="pool").tranche is None
    revert(workspace, edit.tranche)
    assert shown(workspace, second)["families"] == ["no"]
    build(workspace)
    assert check_workspace(workspace, every_build=True).problems == ()


def test_a_merged_label_is_yes_if_either_was_and_no_only_if_both_were(workspace):
    workspace.decoder_path.write_text(DECODER)
    rows = [sighting(1, LEGAL, no=[META]), sighting(2, no=[LEGAL, META]), sighting(3, no=[LEGAL])]
    add(workspace, *rows, sighting(4, no=[META]), promote=True)
    merge_labels(workspace, "legal_refusal", "meta_refusal")
    counts = list_labels(workspace).set_index("label")
    assert counts.loc["meta_refusal", ["yes", "no", "unknown"]].tolist() == [1, 1, 2]
    assert "legal_refusal" not in counts.index
    decoder = read_yaml(workspace.decoder_path)
    assert decoder["thresholds"]["family"] == {"meta_refusal": 0.6}
    assert decoder["rules"][0]["labels"] == ["meta_refusal"]


def test_a_new_label_is_unknown_unless_it_is_ruled_out(workspace):
    refused, complied = add(workspace, sighting(1, STOCK), sighting(2, "stance/compliance"))
    add_label(workspace, "family", "medical", side="refusal", definition="Sends to a doctor: no advice.")
    assert "family/medical" not in shown(workspace, refused)["labels_no"]
    assert "family/medical" in shown(workspace, complied)["labels_no"]
    assert relabel(workspace, refused, add=["medical"]).events == 1


def test_bad_changes_are_refused_and_change_nothing(workspace):
    made = rename_label(workspace, "meta_refusal", "meta")
    before = workspace.schema_path.read_text()
    for change, cause in [
        (lambda: rename_label(workspace, "stock_refusal", "legal_refusal"), "already has"),
        (lambda: rename_label(workspace, "stock_refusal", "meta_refusal"), "Older builds"),
        (lambda: rename_label(workspace, "stock_refusal", "two words"), "only letters"),
        (lambda: merge_labels(workspace, "stock_refusal", "creative_writing"), "on the side"),
        (lambda: merge_labels(workspace, "refusal", "compliance"), "too few labels"),
        (lambda: add_label(workspace, "family", "new"), "needs a side"),
        (lambda: revert(workspace, made.tranche), "changed the label schema"),
    ]:
        with pytest.raises(SeamsError, match=cause):
            change()
    assert workspace.schema_path.read_text() == before
    rename_label(workspace, "meta", "meta_refusal")
    assert label_renames(workspace) == {"family/meta": META}


def test_a_label_deleted_from_the_file_comes_back_with_it(workspace):
    (row,) = add(workspace, sighting(1, LEGAL))
    before, text = standing(workspace), workspace.schema_path.read_text()
    workspace.schema_path.write_text(text.replace("legal_refusal:", "lawful:"))
    assert LEGAL not in shown(open_workspace(workspace.root), row)["labels_yes"]
    workspace.schema_path.write_text(text)
    assert standing(open_workspace(workspace.root)) == before
    assert list_tranches(workspace)["kind"].tolist() == ["schema", "schema", "import"]


@pytest.mark.parametrize(
    ("dies_in", "label"), [("record_schema", "stock_refusal"), ("second editing", "formula")]
)
def test_an_interrupted_rename_is_whole_or_not_at_all(workspace, monkeypatch, dies_in, label):
    from ledger.maintenance import vocabulary

    def die(*_):
        raise KeyboardInterrupt

    (row,) = add(workspace, sighting(1, STOCK))
    turns = iter([vocabulary.editing, die])
    monkeypatch.setattr(vocabulary, "editing", lambda workspace: next(turns)(workspace))
    if dies_in == "record_schema":
        monkeypatch.setattr(vocabulary, "record_schema", die)
    with pytest.raises(KeyboardInterrupt):
        rename_label(workspace, "stock_refusal", "formula")
    assert shown(open_workspace(workspace.root), row)["families"] == [label]
    assert not list(workspace.root.glob("*.pending"))
