import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"

# The session's demo is made without names, and is copied here so that it is not trained a second time.
WITHOUT_NAMES = "import functools, vgse; vgse.demo = functools.partial(vgse.demo, set={'report.names': False})"


@pytest.mark.parametrize(("name", "plots"), [("clusters", 3), ("relations", 1)])
def test_notebook_runs_and_plots(name, plots, demo_run, tmp_path):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    shutil.copytree(demo_run.path, tmp_path / "artifacts" / "demo")
    notebook.cells.insert(0, nbformat.v4.new_code_cell(WITHOUT_NAMES))
    NotebookClient(notebook, timeout=600).execute(cwd=str(tmp_path))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == plots
