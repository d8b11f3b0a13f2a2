import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks import faults
from ledger.curation import count_rows, list_tranches, promote
from ledger.maintenance import check_workspace, run_sql
from ledger.workspace import init_workspace
from tests.ledger_rows import add, sighting, standing

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# The first listing loads what a command needs, which the restricted process might not be allowed to read.
RESTRICTED = """
import os, resource, sys
import pyarrow.parquet
from click.testing import CliRunner
from workbench.cli.main import seams
CliRunner().invoke(seams, [*sys.argv[1:3], "rows"])
{}
seams(sys.argv[1:])
"""


def restricted(how, workspace, *words):
    command = [sys.executable, "-B", "-c", RESTRICTED.format(how), "-w", workspace.root, *words]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_kill_loses_nothing_acknowledged_and_shows_nothing_half_made(tmp_path):
    report = faults.kill_at_random(tmp_path, kills=3, seed=1)
    assert [outcome.work for outcome in report] == ["import", "edit", "build"]
    assert [problem for outcome in report for problem in outcome.problems] == []


def test_eight_processes_edit_while_one_reads(tmp_path):
    outcome = faults.edit_together(tmp_path, editors=8, edits=3)
    assert (outcome.acknowledged, outcome.problems) == (24, [])


def test_threads_read_query_and_write_together(workspace):
    rows = add(workspace, *map(sighting, range(6)))

    def work(row):
        promote(workspace, row)
        return count_rows(workspace), len(run_sql(workspace, "FROM rows")), len(standing(workspace))

    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(work, rows)) == {(6, 6, 6)}
    assert (count_rows(workspace, status="promoted"), len(list_tranches(workspace))) == (6, 7)


def test_a_full_disk_is_named_and_loses_nothing(workspace):
    rows = add(workspace, *map(sighting, range(20)))
    before = standing(workspace)
    done = restricted("resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))", workspace, "remove", *rows)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and "is full" in done.stderr
    assert standing(workspace) == before and check_workspace(workspace).ok


def test_a_read_only_folder_can_be_read_and_says_why_not_written():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users.
        workspace = init_workspace(folder)
        (row,) = add(workspace, sighting(1))
        for path in (*Path(folder).iterdir(), Path(folder)):
            path.chmod(0o555)
        as_nobody = "os.setuid(65534)" if os.getuid() == 0 else ""
        assert row in restricted(as_nobody, workspace, "rows", "--ids").stdout
        done = restricted(as_nobody, workspace, "remove", row)
        assert done.returncode == 2 and "is read-only" in done.stderr
