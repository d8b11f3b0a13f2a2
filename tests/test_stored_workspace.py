"""Workspaces that were saved by earlier code open whole, and can be worked on."""

import json
import re
import tarfile
from pathlib import Path

import pytest

from ledger.maintenance import check_workspace
from ledger.store.connection import reading, scalar
from ledger.store.migrations import newest_format
from pipelines import api
from tests.stored_workspace import FOLDER, READINGS, readings

ARCHIVES = sorted(FOLDER.glob("workspace-*.tar.xz"))
NEWEST = FOLDER / f"workspace-{newest_format()}.tar.xz"
NOT_KEPT = {"cache/", "backups/", "downloads/"}  # Copies of what is kept elsewhere.
REMEDY = "Fill it in tests/stored_workspace.py, and run `python -m tests.stored_workspace`."


def unpacked(archive, folder):
    with tarfile.open(archive) as file:
        file.extractall(folder, filter="data")
    return api.open_workspace(folder / "workspace")


def losses(then, now, place=""):
    """Where `now` lacks or changes something of `then`. It may have more keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [x for key in then for x in losses(then[key], now.get(key, "(missing)"), f"{place}/{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [x for at, each in enumerate(then) for x in losses(each, now[at], f"{place}/{at}")]
    same = now == (pytest.approx(then, abs=1e-6) if isinstance(then, float) else then)
    return [] if same else [f"{place}: was {then!r:.80}, is {now!r:.80}"]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_it_opens_whole_and_work_goes_on(archive, tmp_path):
    workspace = unpacked(archive, tmp_path)
    then = json.loads((tmp_path / READINGS).read_bytes())
    assert all(then.values())
    assert losses(then, readings(workspace)) == []
    assert check_workspace(workspace, every_build=True).problems == ()

    newest = api.list_builds(workspace)["id"][0]
    assert api.build(workspace).id == newest
    edit = api.remove(workspace, api.list_rows(workspace, split="val", limit=1)["id"])
    after = api.build(workspace)
    assert after.id != newest and not after.train_changed
    api.revert(workspace, edit.tranche)
    assert api.build(workspace).val == after.val + 1


def test_a_loss_would_be_noticed():
    assert not losses({"a": [1.0, "x"]}, {"a": [1.0 + 1e-9, "x"], "b": 2})
    assert all(losses({"a": [1.0, None]}, now) for now in ({}, {"a": [1.0]}, {"a": [1.1, None]}))


def test_the_newest_uses_every_table(workspace, tmp_path):
    def columns(db):
        query = """SELECT table_name, column_name, data_type FROM duckdb_columns()
                   WHERE table_oid IN (SELECT table_oid FROM duckdb_tables())"""
        return set(db.execute(query).fetchall())

    assert NEWEST.exists(), REMEDY
    with reading(workspace.database) as db:
        today = columns(db)
    with reading(unpacked(NEWEST, tmp_path / "stored").database) as db:
        assert columns(db) == today, "The tables changed. Add a step to STEPS in ledger/store/migrations.py."
        assert {table for table, _, _ in today if not scalar(db, f"SELECT count(*) FROM {table}")} == set(), (
            REMEDY
        )


def test_the_newest_has_every_kind_of_file_and_no_weights():
    page = (Path(__file__).parents[1] / "docs" / "workspace.md").read_text()
    cells = re.findall(r"^\| (`.*?`) \|", page.partition("\n## ")[0], re.MULTILINE)
    with tarfile.open(NEWEST) as file:
        paths = [each.name.partition("/")[2] for each in file if each.isfile()]
    entries = {re.sub("/.*", "/", path) for path in paths if path and not path.startswith(".")}
    assert entries == set(re.findall("`(.*?)`", " ".join(cells))) - NOT_KEPT, REMEDY
    assert not [path for path in paths if path.endswith((".safetensors", ".bin", ".pt", ".npy", ".npz"))]
