"""The example notebook runs on pandas and scikit-learn, and is stored without outputs."""

import os
from importlib.util import find_spec
from pathlib import Path

import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

NOTEBOOK = Path(__file__).resolve().parents[1] / "examples" / "rapids.ipynb"


@pytest.fixture
def notebook():
    return nbformat.read(NOTEBOOK, as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_it_is_stored_without_outputs(notebook):
    nbformat.validate(notebook)
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(notebook))


def test_it_runs_without_a_gpu(notebook, tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    environment |= {"CUDA_VISIBLE_DEVICES": "", "IPYTHONDIR": str(tmp_path)}
    nbclient.NotebookClient(notebook, timeout=120).execute(cwd=tmp_path, env=environment)

    outputs = {cell.id: cell.outputs for cell in code_cells(notebook)}
    assert not [out for cell in outputs.values() for out in cell if out.get("name") == "stderr"]
    assert "pandas and scikit-learn" in outputs["imports"][-1].text
    assert "on cpu" in outputs["resample"][0].text
    assert all("image/png" in outputs[name][-1].data for name in ("scatter", "histograms"))
    scores = outputs["evaluate"][-1].data["text/plain"]
    assert "No resampling" in scores and "LeafSMOTE" in scores and "NaN" not in scores
    if find_spec("nvtx"):
        stages = "".join(output.text for output in outputs["profile"])
        assert "fit_resample" in stages and "generate" in stages
