from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


@pytest.mark.parametrize(
    ("name", "kind", "plots"),
    [("clusters", "demo_run", 4), ("clusters", "flat_run", 2), ("relations", "awkward_run", 1)],
)
def test_notebook_runs_and_plots_on_ones_own_run(name, kind, plots, request, tmp_path):
    notebook, run = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4), request.getfixturevalue(kind)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    for cell in notebook.cells:
        cell.source = cell.source.replace("vgse.demo()", f"vgse.load({str(run.path)!r})")
    NotebookClient(notebook, timeout=600).execute(cwd=str(tmp_path))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == plots
