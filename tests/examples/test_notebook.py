"""The example notebook runs in a real kernel, and its results show as pages with pictures."""

import sys
from pathlib import Path

import nbclient
import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

NOTEBOOK = Path(__file__).parents[2] / "examples" / "first_bounds.ipynb"


def test_the_notebook_runs_and_shows_its_results(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells), "store the notebook without its outputs"

    # Without any installed kernel to find, Jupyter starts this very Python.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    assert kernel.kernel_spec.argv[0] in (sys.executable, "python")
    client = nbclient.NotebookClient(notebook, kernel, startup_timeout=300)
    client.execute(cwd=tmp_path, cleanup_kc=True)
    nbformat.write(notebook, tmp_path / NOTEBOOK.name)

    outputs = [output for cell in cells for output in cell.outputs]
    shown = [output.data for output in outputs if output.output_type == "execute_result"]
    certified, certificates, figure, evaluation = shown
    assert all(len(each["text/plain"]) < 1000 for each in shown)
    assert "The error is at most" in certified["text/html"]
    assert "data:image/png" in certified["text/html"] and "data:image/png" in figure["text/html"]
    assert "method='pac_bayes'" in certificates["text/plain"]
    assert "Passed" in evaluation["text/html"] and "<svg" in evaluation["text/html"]
    # IPython prints the error of a display that fails, and goes on.
    assert not [output for output in outputs if "Traceback" in str(output)]
