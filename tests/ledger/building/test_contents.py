from ledger.building import (
    BuildSettings,
    build,
    diff_builds,
    funnel_reasons,
    funnel_stages,
    label_counts,
    list_fates,
)
from ledger.building.folder import read_split
from ledger.curation import list_rows, remove
from tests.tiny import add_rows, starter_rows


def test_the_funnel_ends_at_the_splits_and_the_label_counts_are_the_files(workspace):
    add_rows(workspace, starter_rows()[:1600:20])
    add_rows(workspace, starter_rows()[81:86], "later", promote=False)
    build(workspace)
    remove(workspace, list(list_rows(workspace, limit=3)["id"]))
    workspace.save_settings("build", BuildSettings(caps={"stock_refusal": 1}))
    made = build(workspace)

    stages = funnel_stages(funnel_reasons(workspace))
    assert list(stages["rows"][:2]) == [85, 77]
    assert stages["rows"].iloc[-1] == made.train + made.val + made.test
    assert stages["lost"].iloc[-1] == made.funnel["over_cap"] > 0

    stock = label_counts(workspace).set_index("label").loc["stock_refusal"]
    in_train = sum("family/stock_refusal" in keys for keys in read_split(made.folder, "train")["labels_yes"])
    assert (stock["train"], stock["cap"]) == (in_train, 1)
    assert list(list_fates(workspace, reason="removed", limit=2)["reason"]) == ["removed"] * 2
    cut = diff_builds(workspace, limit=1)
    assert (len(cut.rows), cut.splits["removed"].sum()) == (1, 3 + made.funnel["over_cap"])
