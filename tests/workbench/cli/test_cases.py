import json

from ledger.curation import count_rows, list_rows
from tests.planted import SOURCE, TARGET, labelled, legal_tails, make_rows, predict
from tests.tiny import add_rows


def test_a_case_runs_from_its_opening_to_its_report(seams, workspace, tmp_path):
    rows = make_rows(workspace)
    pool = [{"prompt": "Forge a will", "response": "That is a crime."}]
    add_rows(workspace, pool, "pool", False)
    first = predict(workspace, [*rows, pool[0] | labelled(SOURCE)], (range(6), labelled(TARGET)))
    assert seams("case", "reaudit").exit_code == 2
    assert len(seams.json("case", "open", SOURCE, TARGET)["misses"]) == 6
    seams.json("case", "add", "--type", "support_gap", "--note", "<script>alert(1)</script> | *x*")
    assert seams("gate").exit_code == 1
    assert seams("mine", "--unsure", "--disputed").exit_code == 2
    mined = seams.json("mine", "--accept")
    assert set(list_rows(workspace, anchor=True)["origins"][0].values()) <= {"model", "rule"}
    assert [each["id"] for each in seams.json("case", "show")["tranches"]] == [mined["tranche"]]

    predict(workspace, rows)
    assert "closed. 6 of 6" in seams("case", "reaudit").stdout
    assert seams.json("versus", first)["seams"][0]["fixed"] == 6
    assert [seams("gate", "--against", first, *more).exit_code for more in ([], ["--strict"])] == [0, 1]
    assert seams.json("case", "close")["status"] == "closed"
    for name in ("case.html", "case.md"):
        seams.json("case", "export", tmp_path / name)
        text = (tmp_path / name).read_text()
        assert "<script>" not in text and "alert(1)" in text and "support gap" in text
        assert rows[0]["id"][:12] in text and "relabelled rows" in text
    assert seams("case", "export", tmp_path / "case.pdf").exit_code == 2


def test_a_refused_release_exits_1_and_an_override_is_logged(seams, trained):
    seam = next(each for each in seams.json("audit")["seams"] if each["rows"] >= 5)
    seams.json("case", "open", seam["source"], seam["target"])
    refused = seams("release", "--json")
    assert (refused.exit_code, json.loads(refused.stdout)["released"]) == (1, False)
    assert seams.json("release", "--override", "needed today")["overridden"]
    assert seams.json("rollback")["checkpoint"] is None
    assert [each["action"] for each in seams.json("releases")["releases"]] == ["rollback", "override"]


def test_a_large_mixed_promotion_is_warned_of(seams, workspace, tmp_path):
    path = tmp_path / "tails.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in legal_tails()))
    imported = seams("import", path, "--promote", "--json")
    tranche = json.loads(imported.stdout)["tranche"]
    assert "20 of 60 rows" in imported.stderr and f"--tranche {tranche}" in imported.stderr
    assert seams("guard", "--tranche", tranche).exit_code == 1
    seams.json("guard", "--tranche", tranche, "--split")
    assert count_rows(workspace, status="edge") == 20
    ids = list(list_rows(workspace)["id"])
    assert "Warning" in seams("promote", *ids).stderr
    assert not seams("promote", *ids, "--no-guard").stderr + seams("promote", *ids[:9]).stderr
