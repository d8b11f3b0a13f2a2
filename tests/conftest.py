import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from ledger.workspace import init_workspace
from workbench.cli.main import seams as seams_group

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture
def workspace(tmp_path):
    return init_workspace(tmp_path / "workspace")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the public data in ../shared")
    return SHARED


@pytest.fixture
def seams(workspace):
    """Run a command on the test's workspace. `seams.json(...)` and `seams.lines(...)` expect success."""
    return Seams(workspace.root)


class Seams:
    def __init__(self, root):
        self.root = root

    def __call__(self, *arguments):
        words = ["-w", str(self.root), *map(str, arguments)]
        return CliRunner().invoke(seams_group, words, catch_exceptions=False)

    def lines(self, *arguments):
        result = self(*arguments, "--json")
        assert result.exit_code == 0, result.output
        return [json.loads(line) for line in result.stdout.split("\n") if line]

    def json(self, *arguments):
        (only,) = self.lines(*arguments)
        return only
