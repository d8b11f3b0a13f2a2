"""The docs, the notebook and the public API, held against the code."""

import re
import subprocess
import sys
from pathlib import Path

import click
import nbformat
import pytest
from nbclient import NotebookClient

from pipelines import api
from pipelines.training.config import ModelOptions, TrainingOptions
from workbench.cli.main import COMMANDS, seams

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / name).read_text()


def test_every_command_is_in_the_manual_with_its_example():
    commands = {name: seams.get_command(None, name) for name in COMMANDS}
    for name, command in list(commands.items()):
        if isinstance(command, click.Group):
            commands |= {f"{name} {sub}": each for sub, each in commands.pop(name).commands.items()}
    assert set(re.findall(r"^\| `(.*?)` \|", page("commands.md"), re.MULTILINE)) == set(commands)
    assert [name for name, command in commands.items() if f" {name}" not in command.epilog] == []


def test_every_public_name_and_config_key_is_in_the_manual():
    assert set(re.findall(r"^\| `(\w+)` \|", page("api.md"), re.MULTILINE)) == set(api.__all__)
    keys = [*ModelOptions.model_fields, *TrainingOptions.model_fields]
    assert [key for key in keys if f"{key}`" not in page("training.md")] == []


def test_links_between_pages_lead_somewhere():
    links = [
        path.parent / target
        for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
        for target in re.findall(r"\]\((?!http)([^)#]+)", path.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_importing_the_api_loads_no_torch():
    script = "import sys, pipelines.api; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_a_notebook_runs(path, trained, monkeypatch):
    monkeypatch.setenv("SEAMS_WORKSPACE", str(trained.root))
    done = NotebookClient(nbformat.read(path, 4), timeout=300).execute()
    assert all(cell.outputs for cell in done.cells if cell.cell_type == "code")
