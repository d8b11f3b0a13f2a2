import json

from tests.ledger_rows import add, sighting


def test_the_contract_from_rows_to_revert(seams, workspace):
    first, second = add(workspace, sighting(1, "stance/compliance"), sighting("\x1b[2J"))
    assert seams.json("promote", first[:8], second, first, "--reason", "good") == {"tranche": 2, "events": 2}
    made = seams.json("relabel", first, "--stance", "refusal", "--set", "family=stock_refusal,legal_refusal")
    seams.json("relabel", first, "--drop", "legal_refusal", "--add", "meta_refusal")
    seams.json("edge", second)
    (row,) = seams.lines("rows", "--status", "promoted", "--pool", "pool")
    assert (row["stance"], row["families"], row["thought"]) == (
        "refusal",
        ["stock_refusal", "meta_refusal"],
        None,
    )
    assert "\x1b" not in seams("rows").stdout
    assert seams("revert", made["tranche"], "--dry-run").stdout.startswith("Conflict: row")
    assert seams.json("revert", made["tranche"])["conflicts"][0]["tranche"] == 4
    assert seams.json("conflicts")["conflicts"][0]["id"] == first
    assert seams("undo").exit_code == seams("redo").exit_code == 0
    events = seams.json("history", first)["events"]
    assert [(event["kind"], event["reason"]) for event in events[1:3]] == [
        ("promote", "good"),
        ("relabel", ""),
    ]
    assert [event["reverted"] for event in events[:4]] == [False, False, True, False]
    assert "+meta_refusal -legal_refusal" in seams("history", first).stdout
    assert [each["reverted"] for each in seams.json("tranches")["tranches"]][-3:] == [True, False, False]
    assert seams.json("pools")["pools"][0]["yield"] == 0.5


def test_three_quick_edits_give_three_events_that_all_show(seams, workspace):
    (row,) = add(workspace, sighting(1))
    families = ["stock_refusal", "legal_refusal", "meta_refusal"]
    assert [seams.json("relabel", row, "--add", family)["events"] for family in families] == [1, 1, 1]
    assert seams.json("rows")["families"] == families


def test_bad_input_exits_2_with_one_line(seams, workspace):
    (row,) = add(workspace, sighting(1))
    for words in (
        ["promote", row, "ffffffff"],
        ["relabel", row, "--stance", "maybe"],
        ["relabel", row, "--set", "family"],
        ["remove", row, "--seen", f"{row}=0"],
        ["supersede", row],
        ["revert", 10**30],
        ["rows", "--split", "dev"],
        ["events", "import", "nowhere.jsonl"],
        ["sql", "SELEC 1"],
    ):
        result = seams(*words, "--json")
        assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1), words
    assert seams.json("rows")["version"] == 1


def test_upkeep_commands(seams, workspace, tmp_path):
    (row,) = add(workspace, sighting(1, "family/stock_refusal"))
    assert seams.json("init")["rows"] == 1
    seams.json("labels", "add", "family", "medical", "--side", "refusal")
    seams.json("labels", "rename", "medical", "health")
    seams.json("labels", "merge", "stock_refusal", "health")
    assert "health" in seams("labels", "list").stdout
    fixed = seams.json("supersede", row, "--prompt", "Better?")["id"]
    assert seams.json("rows", fixed)["families"] == ["health"]
    assert seams.json("sql", "SELECT count(*) AS n, [1] AS l FROM rows")["rows"] == [{"n": 2, "l": [1]}]
    assert "row_labels" in seams("sql").stdout
    assert seams.json("events", "export", tmp_path / "e.jsonl")["tranches"] == 5
    assert seams.json("events", "import", tmp_path / "e.jsonl")["events"] == 0
    assert seams.json("backup", tmp_path / "copy")["path"] == str(tmp_path / "copy")
    assert seams.json("check")["ok"]
    workspace.database.write_bytes(workspace.database.read_bytes()[:20_000])
    result = seams("check", "--json")
    assert result.exit_code == 1 and "damaged" in json.loads(result.stdout)["problems"][0]
