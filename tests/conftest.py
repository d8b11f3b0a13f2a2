import json
import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from ledger.workspace import init_workspace, open_workspace
from workbench.cli.main import seams as seams_group

SHARED = Path(__file__).resolve().parents[2] / "shared"

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Tiny models run faster on one thread.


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


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a tiny ModernBERT."""
    from tests.tiny import make_encoder

    return make_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory, encoder):
    from ledger.building import build
    from pipelines.training.train import train
    from tests.tiny import add_rows, starter_rows, use_encoder

    workspace = init_workspace(tmp_path_factory.mktemp("trained") / "workspace")
    use_encoder(workspace, encoder)
    add_rows(workspace, starter_rows()[:400])
    build(workspace)
    train(workspace)
    return workspace


@pytest.fixture
def trained(trained_once, workspace):
    """The test's workspace, holding 400 starter rows in the pool `rows`, a build and a tiny checkpoint."""
    shutil.rmtree(workspace.root)
    shutil.copytree(trained_once.root, workspace.root)
    return open_workspace(workspace.root)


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
