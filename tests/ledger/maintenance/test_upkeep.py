from pathlib import Path

import pytest

from ledger.building import build
from ledger.curation import remove
from ledger.errors import SeamsError
from ledger.maintenance import backup, check_workspace, list_views, run_sql
from ledger.store.connection import writing
from ledger.workspace import open_workspace
from tests.ledger_rows import add, sighting, standing


@pytest.fixture
def rows(workspace):
    return add(workspace, sighting(1, "stance/refusal"), sighting(2, "stance/compliance"), promote=True)


def test_sql_reads_the_views_and_can_do_nothing_else(workspace, rows, tmp_path):
    found = run_sql(workspace, "SELECT row_id, origin FROM row_labels WHERE label = 'refusal' AND value")
    assert found.values.tolist() == [[rows[0], "dataset"]]
    before = standing(workspace)
    for query, cause in [
        ("DELETE FROM rows", "read-only"),
        ("SELECT 1; DROP TABLE rows", "one query"),
        ("EXPLAIN ANALYZE DELETE FROM rows", "read-only"),
        (f"COPY rows TO '{tmp_path}/out.csv'", "read-only"),
        (f"FROM read_text('{workspace.schema_path}')", "no file"),
        ("SELECT nope FROM rows", "nope"),
        ("", "one query"),
    ]:
        with pytest.raises(SeamsError, match=cause):
            run_sql(workspace, query)
    with pytest.raises(SeamsError, match="stopped after"):
        run_sql(workspace, "SELECT max(hash(range)) FROM range(1_000_000_000_000)", timeout=0.05)
    assert standing(workspace) == before and not (tmp_path / "out.csv").exists()


def test_the_manual_names_every_column_of_the_views(workspace):
    manual = (Path(__file__).parents[3] / "docs/ledger.md").read_text(encoding="utf-8").splitlines()
    for view, _, columns in list_views(workspace).itertuples(index=False):
        (line,) = [line for line in manual if line.startswith(f"| `{view}` |")]
        assert [column for column in columns if f"`{column}`" not in line] == []


@pytest.mark.parametrize(
    ("damage", "problem", "mendable"),
    [
        ("UPDATE rows SET prompt = 'x' WHERE seq = 1", "does not match their id", False),
        ("DELETE FROM event_log WHERE id = 2", "events missing", False),
        ("UPDATE labelings SET origin = 'person'", "labels that were altered", False),
        ("UPDATE row_status SET status = 'edge'", "differs from their events", True),
        ("UPDATE label_states SET labels_yes = []", "differs from their events", True),
    ],
)
def test_check_finds_damage_and_repairs_what_is_derived(workspace, rows, damage, problem, mendable):
    with writing(workspace.database) as db:
        db.execute(damage)
    assert problem in check_workspace(workspace).problems[0]
    assert check_workspace(workspace, repair=True).ok == mendable


def test_a_backup_is_a_whole_workspace_of_its_own(workspace, rows, tmp_path):
    made = build(workspace)
    before = standing(workspace)
    copy = open_workspace(backup(workspace))
    remove(workspace, rows)
    assert standing(copy) == before and check_workspace(copy).ok
    assert (copy.builds / made.id).is_dir()
    assert not (backup(workspace, tmp_path / "second") / "backups").exists()
    with pytest.raises(SeamsError, match="already there"):
        backup(workspace, tmp_path / "second")
    with pytest.raises(SeamsError, match="outside the workspace"):
        backup(workspace, workspace.builds / "inside")
