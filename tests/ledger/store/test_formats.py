import duckdb
import pytest

from ledger.errors import SeamsError
from ledger.store import migrations
from ledger.store.connection import reading, scalar, writing
from ledger.workspace import init_workspace, open_workspace
from tests.ledger_rows import add, sighting, standing


def version(database):
    with reading(database) as db:
        return scalar(db, "SELECT version FROM format")


def test_a_migration_runs_once_after_a_backup(workspace, monkeypatch):
    add(workspace, sighting(1, "stance/refusal"))
    before, old = standing(workspace), version(workspace.database)
    steps = [*migrations.STEPS, lambda db: db.execute("ALTER TABLE rows ADD COLUMN note VARCHAR")]
    monkeypatch.setattr(migrations, "STEPS", steps)
    for _ in range(2):
        assert standing(open_workspace(workspace.root)) == before
    (saved,) = (workspace.root / "backups").iterdir()
    assert (version(workspace.database), version(saved / "ledger.duckdb")) == (old + 1, old)
    monkeypatch.undo()
    assert standing(open_workspace(saved)) == before
    for use in (lambda: open_workspace(workspace.root), lambda: add(workspace, sighting(2))):
        with pytest.raises(SeamsError, match="saved by a newer Seam Workbench"):
            use()


def test_a_failed_migration_leaves_the_old_format(workspace, monkeypatch):
    failing = [lambda db: db.execute("DROP TABLE sightings"), lambda db: db.execute("FROM nowhere")]
    monkeypatch.setattr(migrations, "STEPS", migrations.STEPS + failing)
    with pytest.raises(duckdb.Error):
        open_workspace(workspace.root)
    monkeypatch.undo()
    assert add(open_workspace(workspace.root), sighting(1)) == list(standing(workspace))


def test_init_twice_is_harmless_and_a_workspace_can_move(workspace, tmp_path):
    rows = add(workspace, sighting(1))
    assert list(standing(init_workspace(workspace.root))) == rows
    with pytest.raises(SeamsError, match="another schema"):
        init_workspace(workspace.root, schema="prompt_harm")
    assert list(standing(open_workspace(workspace.root.rename(tmp_path / "moved")))) == rows
    with pytest.raises(SeamsError, match="No workspace"):
        open_workspace(workspace.root)
    with pytest.raises(SeamsError, match="cannot hold"):
        init_workspace(tmp_path / "what?")


@pytest.mark.parametrize("name", ["it's [1]", "día=1*"])
def test_any_folder_name_will_do(tmp_path, name):
    workspace = init_workspace(tmp_path / name)
    assert add(workspace, sighting(1)) == list(standing(workspace))


def test_a_file_held_by_another_program_is_named(workspace, monkeypatch):
    monkeypatch.setattr("ledger.store.connection.FOREIGN_PATIENCE", 0)
    with duckdb.connect(workspace.database), pytest.raises(SeamsError, match="held by another process"):
        standing(workspace)


def test_nesting_connections_fails_instead_of_hanging(workspace):
    with writing(workspace.database), pytest.raises(RuntimeError, match="wait for itself"):
        standing(workspace)
