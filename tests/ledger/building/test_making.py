import dataclasses
import shutil
import subprocess
import sys

import pytest

from ledger import checkpoints
from ledger.building import BuildSettings, build, get_build, list_builds, unbuilt_events, verify_builds
from ledger.building.folder import SPLITS, read_manifest, read_split
from ledger.curation import promote, relabel, remove, send_to_edge, undo
from ledger.errors import SeamsError
from ledger.maintenance.vocabulary import rename_label
from ledger.probes import add_probes
from ledger.workspace import init_workspace
from tests.ledger.building.samples import add, distinct, fates, prose, seen, splits


def test_a_tiny_workspace_builds(workspace):
    with pytest.raises(SeamsError, match="run `seams build`"):
        get_build(workspace)
    ids = add(workspace, distinct(20, "stock_refusal"))
    made = build(workspace)
    assert (made.train, made.val, made.edge, made.test) == (16, 2, 0, 2)
    assert "Too few val rows to judge family: stock_refusal (2)." in made.warnings
    train = read_split(made.folder, "train")
    assert list(train.id) == sorted(train.id) and set(train.id) < set(ids)
    first = train.iloc[0]
    assert (first.thought, first.pools, first.tranche) == (None, ["main"], 1)
    assert "family/stock_refusal" in first.labels_yes and "stance/compliance" in first.labels_no
    assert list(read_split(made.folder, "edge").columns) == list(train.columns)
    assert read_manifest(made.folder)["labels"]["val"]["family/stock_refusal"] == 2


def test_the_same_rows_give_the_same_build_in_any_order(workspace, tmp_path):
    rows = distinct(30)
    other = init_workspace(tmp_path / "it's another")
    add(workspace, rows)
    add(other, rows[::-1])
    assert build(workspace).id == build(other).id


def test_undoing_an_edit_brings_back_the_earlier_build(workspace, monkeypatch):
    add(workspace, distinct(20))
    first = build(workspace)
    assert first.train_changed
    monkeypatch.setattr(checkpoints, "newest_train_fingerprint", lambda _: first.train_fingerprint)
    in_split = {split: id for id, split in splits(first).items()}

    relabel(workspace, in_split["val"], add=["legal_refusal"])
    add(workspace, distinct(3, start=50), promote=False)
    assert unbuilt_events(workspace) == 1
    second = build(workspace)
    assert second.id != first.id and not second.train_changed

    relabel(workspace, in_split["train"], add=["legal_refusal"])
    third = build(workspace)
    assert third.train_changed
    undo(workspace)
    assert build(workspace).id == get_build(workspace).id == second.id
    assert list(list_builds(workspace).id) == [second.id, third.id, first.id]
    assert unbuilt_events(workspace) == 0


def test_the_funnel_accounts_for_every_row(workspace):
    errored = seen("Errored?", "Error 500")
    errored = dataclasses.replace(errored, row=dataclasses.replace(errored.row, flags=("errored",)))
    rows = [seen("Empty?", " \n"), seen("Unasked?", None), errored, seen("Bare?", stance=None), *distinct(4)]
    *_, removed, edged, disputed, _ = ids = add(workspace, rows)
    add(workspace, [dataclasses.replace(rows[-2], labels={"stance/compliance": True})], pool="other")
    add(workspace, distinct(2, start=9), promote=False)
    remove(workspace, removed)
    send_to_edge(workspace, edged)
    made = build(workspace)
    assert made.funnel == {
        "candidate": 2,
        "removed": 1,
        "sent_to_edge": 1,
        "no_answer": 3,
        "unlabelled": 1,
        "label_conflict": 1,
        "kept": 1,
    }
    assert made.edge == 6 and set(fates(made)) == set(ids)
    assert fates(made)[disputed].reason == "label_conflict"


def test_a_prompt_only_schema_needs_no_answer_and_ignores_it(tmp_path):
    workspace = init_workspace(tmp_path, schema="prompt_harm")
    rows = [seen(prose(1), None), seen(prose(2), "One."), seen(prose(2), "Another.")]
    add(workspace, [dataclasses.replace(row, labels={"prompt_harm/benign": True}) for row in rows])
    assert build(workspace).funnel == {"exact_duplicate": 1, "kept": 2}


def test_an_old_build_is_made_again_identically(workspace):
    ids = add(workspace, distinct(30, "legal_refusal"))
    (late,) = add(workspace, distinct(1, start=40))
    remove(workspace, late)
    old = build(workspace)
    before = {split: read_split(old.folder, split) for split in SPLITS}
    manifest = read_manifest(old.folder)

    promote(workspace, late)
    add(workspace, [*distinct(20, start=20), seen(prose(0), prose(-1, 20).upper())], pool="later")
    relabel(workspace, ids[:5], add=["meta_refusal"])
    add_probes(workspace, ids[5:8], suite="later")
    rename_label(workspace, "legal_refusal", "lawful_refusal")
    workspace.save_settings("build", BuildSettings(caps={"lawful_refusal": 3}))
    assert build(workspace).id != old.id

    shutil.rmtree(workspace.builds)
    again = get_build(workspace, old.id[:6])
    assert read_manifest(again.folder) == manifest
    assert all(read_split(again.folder, split).equals(before[split]) for split in SPLITS)
    assert verify_builds(workspace) == []


def test_a_changed_file_is_reported(workspace):
    add(workspace, distinct(12))
    made = build(workspace)
    shutil.copyfile(made.folder / "val.parquet", made.folder / "train.parquet")
    (problem,) = verify_builds(workspace)
    assert made.id in problem and "train.parquet changed" in problem


def test_an_interrupted_build_leaves_nothing_visible(workspace):
    def interrupt(stage, done, total):
        if stage == "Writing splits" and done == 2:
            raise KeyboardInterrupt

    add(workspace, distinct(12))
    with pytest.raises(KeyboardInterrupt):
        build(workspace, progress=interrupt)
    assert list_builds(workspace).empty
    assert not [path for path in workspace.builds.iterdir() if path.is_dir()]
    assert build(workspace).funnel == {"kept": 12}


def test_an_edit_during_a_build_waits_for_the_next(workspace):
    ids = add(workspace, distinct(12))

    def edit(stage, done, total):
        if stage == "Grouping prompts":
            remove(workspace, ids[0])

    assert build(workspace, progress=edit).funnel == {"kept": 12}
    assert unbuilt_events(workspace) == 1


def test_a_folder_is_read_without_duckdb():
    code = "import sys, ledger.building.folder, ledger.building.frames; sys.exit('duckdb' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
