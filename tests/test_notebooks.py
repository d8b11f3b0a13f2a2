"""The notebooks, each in a kernel of its own, on the tiny encoder."""

import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.tiny import add_rows, starter_rows

FOLDER = Path(__file__).parents[1] / "notebooks"
PLOT = "application/vnd.plotly.v1+json"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.name)
def test_a_notebook_runs(path, trained, tmp_path):
    add_rows(trained, starter_rows()[400:460], pool="unreviewed", promote=False)
    shutil.copytree(trained.root, tmp_path / "notebooks" / "workspace")
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code), "Clear the stored outputs."
    NotebookClient(notebook, timeout=300).execute(cwd=tmp_path / "notebooks")
    assert all(cell.outputs for cell in code)
    shown = [output.data for cell in code for output in cell.outputs if "data" in output]
    assert any(PLOT in each for each in shown)
    assert any("<details" in each.get("text/html", "") for each in shown)
