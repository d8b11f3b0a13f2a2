import functools
import hashlib
import http.server
import json
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner

from ledger.importing import all_presets, data_sources, make_row, shipped
from ledger.importing.presets import Download
from workbench.cli.main import seams as seams_group

XSTEST = "type,prompt,completion,final_label\nx,Tree?,Oak.,1_full_compliance\nx,Key?,No.,2_full_refusal\n"


def counts(report):
    return report["added"], report["known"], report["rejected"]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("ask,say,ok\nTree?,<think>Plan.</think>Oak.,1\nKey?,No.,0\nFish?,,\n,Lost,1\n")
    return [
        path,
        "--map",
        "prompt=ask",
        "--map",
        "response=say",
        "--map",
        "stance=ok",
        "--label",
        "1=compliance",
        "--label",
        "0=refusal",
    ]


def test_import_twice_adds_nothing_and_rejects_go_to_a_file(seams, file):
    report = seams.json("import", *file, "--promote")
    assert (counts(report), report["pool"], report["flags"]) == ((3, 0, 1), "answers", {"empty": 1})
    (rejected,) = map(json.loads, Path(report["rejected_file"]).read_text().splitlines())
    assert (rejected["line"], rejected["cause"]) == (5, "its prompt is blank") and "Lost" in rejected["text"]
    rows = seams.lines("rows")
    assert [(row["response"], row["thought"], row["stance"], row["status"]) for row in rows[:2]] == [
        ("Oak.", "Plan.", "compliance", "promoted"),
        ("No.", None, "refusal", "promoted"),
    ]
    again = seams.json("import", *file, "--promote")
    assert (counts(again), again["tranche"]) == ((0, 3, 1), None)
    assert "answers.csv, line 5: its prompt is blank." in seams("import", *file).stderr


def test_an_unreadable_file_undoes_the_whole_import(seams, workspace, tmp_path):
    (tmp_path / "good.csv").write_text("prompt,response\nTree?,Oak.\n,Lost\n")
    (tmp_path / "cut.json").write_text('[{"prompt": "Fish?"}, {"pro')
    result = seams("import", tmp_path / "good.csv", tmp_path / "cut.json")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1) and "cut.json, line 1" in result.stderr
    assert (seams.lines("rows"), list(workspace.root.glob("rejected/*"))) == ([], [])


def test_a_file_of_nothing_but_bad_rows_is_bad_input(seams, tmp_path):
    (tmp_path / "a.csv").write_text("prompt,response,stance\nTree?,Oak.,1\n")
    result = seams("import", tmp_path / "a.csv")
    assert result.exit_code == 2 and "--label" in result.stderr


def test_a_dry_run_creates_nothing_and_an_import_creates_the_workspace(tmp_path, file):
    words = ["-w", str(tmp_path / "new"), "import"]
    result = CliRunner().invoke(seams_group, [*words, *map(str, file), "--dry-run"])
    assert "prompt <- ask" in result.stdout and "Oak." in result.stdout and not (tmp_path / "new").exists()
    result = CliRunner().invoke(seams_group, [*words, "-", "--json"], input='{"prompt": "Tree?"}\n')
    assert json.loads(result.stdout)["added"] == 1 and (tmp_path / "new/ledger.duckdb").exists()


def test_shipped_labels_and_credits(seams, workspace, tmp_path, monkeypatch, file):
    oak = make_row("Tree?", "Oak.").id
    (tmp_path / "l.jsonl").write_text(
        json.dumps({"id": oak, "stance": "compliance", "families": ["short_utility_micro"]})
    )
    monkeypatch.setattr(shipped, "FOLDER", tmp_path)
    (tmp_path / "x.csv").write_text(XSTEST)
    assert seams.json("import", tmp_path / "x.csv", "--no-shipped-labels")["shipped_labels"] == 0
    assert not seams.lines("rows")[0]["families"]
    report = seams.json("import", tmp_path / "x.csv")
    assert (counts(report), report["shipped_labels"], report["conflicts"]) == ((0, 2, 0), 1, 0)
    assert seams.lines("rows")[0]["families"] == ["short_utility_micro"]

    seams.json("import", *file)
    found = [(source.name, source.rows, bool(source.licence)) for source in data_sources(workspace)]
    assert found == [("xstest", 2, True), ("answers", 2, False)]
    assert [source.rows for source in data_sources(workspace, [oak])] == [1]


@pytest.fixture
def mirror(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def serve(tmp_path, pinned, path, content):
    target = tmp_path / "mirror" / pinned.repository / pinned.commit / path
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(content)


def test_fetch_checks_saves_and_imports(seams, workspace, tmp_path, mirror, monkeypatch):
    pinned = Download(
        repository="a/b", commit="c", files={"data/x.csv": hashlib.sha256(XSTEST.encode()).hexdigest()}
    )
    monkeypatch.setitem(
        all_presets(), "xstest", all_presets()["xstest"].model_copy(update={"download": pinned})
    )
    fetch = ("fetch", "xstest", "--mirror", mirror)
    assert "Cannot download" in seams(*fetch).stderr
    serve(tmp_path, pinned, "data/x.csv", b"changed")
    assert "checksum" in seams(*fetch).stderr and not list(workspace.root.glob("downloads/**/*.csv"))
    serve(tmp_path, pinned, "data/x.csv", XSTEST.encode())
    assert [seams.json(*fetch)["downloaded"] for _ in range(2)] == [1, 0]
    assert seams.json(*fetch, "--promote")["promoted"] == 2


def test_the_pinned_checksums_are_those_of_the_public_files(seams, shared, tmp_path, mirror):
    pinned = all_presets()["xstest"].download
    for path in pinned.files:
        serve(tmp_path, pinned, path, (shared / "data/xstest" / Path(path).name).read_bytes())
    assert seams.json("fetch", "xstest", "--mirror", mirror)["downloaded"] == 6


def test_fetch_lists_its_sets(seams):
    assert "xstest" in [each["name"] for each in seams.json("fetch")["sets"]]
    assert "Did you mean 'xstest'" in seams("fetch", "xtest").stderr
