"""The README, the docs and the commands' help, held against the code."""

import re
import shutil
import socket

import click
import pytest
from click.testing import CliRunner

from pipelines import api
from pipelines.training.config import ModelOptions, TrainingOptions
from tests import manual
from tests.manual import PAGES, ROOT
from tests.model_server import serving
from tests.surface import all_commands
from tests.tiny import starter_rows


def page(name):
    return (ROOT / "docs" / name).read_text()


def test_every_command_has_help_with_an_example_that_parses():
    for words, command in all_commands().items():
        shown = CliRunner().invoke(manual.seams, [*words.split()[1:], "--help"]).stdout
        assert command.help and "Example:" in shown, words
        for (example,) in manual.pipelines_of(shown.partition("Example:")[2]):
            assert f"seams {manual.parse(example)[0]}".startswith(words)


def test_every_command_is_in_the_manual():
    listed = {f"seams {name}" for name in re.findall(r"^\| `(.*?)` \|", page("commands.md"), re.MULTILINE)}
    assert listed == {words for words, each in all_commands().items() if not isinstance(each, click.Group)}


def test_every_public_name_and_config_key_is_in_the_manual():
    cells = re.findall(r"^\| (`\w+`(?:, `\w+`)*) \|", page("api.md"), re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(cells))) == set(api.__all__)
    keys = [*ModelOptions.model_fields, *TrainingOptions.model_fields]
    assert [key for key in keys if f"{key}`" not in page("training.md")] == []


def test_links_between_pages_lead_somewhere():
    links = [
        path.parent / target
        for path in PAGES
        for target in re.findall(r"\]\((?!http)([^)#]+)", path.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_commands_and_calls_in_prose_exist(path):
    for command in manual.inline_commands(path.read_text()):
        manual.check_flags(re.sub(r"\[[^]]*\]", "", command).split())
    assert set(re.findall(r"\b(?:seams|api)\.(\w+)\(", path.read_text())) <= set(api.__all__)


@pytest.fixture(scope="module")
def lived_in(trained_once, tmp_path_factory):
    """A trained workspace with an audit, and a pool to mine."""
    workspace = api.open_workspace(shutil.copytree(trained_once.root, tmp_path_factory.mktemp("docs") / "w"))
    api.import_files(workspace, starter_rows()[540:600], pool="starter-unreviewed")
    api.audit(workspace)
    return workspace


@pytest.fixture
def reader(lived_in, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SEAMS_WORKSPACE", raising=False)
    with serving(monkeypatch) as server:

        def only_the_server(host, port, *rest, look_up=socket.getaddrinfo, **options):
            assert f"http://{host}:{port}" == server.url, "An example reaches out. Mark its block `not run`."
            return look_up(host, port, *rest, **options)

        monkeypatch.setattr(socket, "getaddrinfo", only_the_server)
        yield manual.Reader(api.open_workspace(shutil.copytree(lived_in.root, "workspace")), server)


@pytest.mark.parametrize(
    "path", [x for x in PAGES if manual.blocks(x.read_text())], ids=lambda path: path.name
)
def test_the_code_on_a_page_runs(path, reader):
    for block in manual.blocks(path.read_text()):
        reader.follow(block)


def test_a_wrong_example_is_caught(reader):
    right = (
        "seams rows --limit 2 --ids |\\\n seams edge - # it's unclear\nseams sql 'SELECT\n1' && seams undo\n"
    )
    reader.follow(manual.Block("sh", right, runs=True))
    assert reader.ran == 4 and list(api.list_tranches(reader.workspace, limit=2)["events"]) == [2, 2]
    for wrong, runs in (
        ("seams audi", False),
        ("seams ui --no-such-flag", True),
        ("seams audit --head no_such_head", True),
        ("python -m benchmarks.edits --no-such-flag", True),
    ):
        with pytest.raises((click.UsageError, AssertionError)):
            reader.follow(manual.Block("sh", wrong, runs))
