"""No file is unpickled, and no library is imported unless the user's model needs it."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from thesis_repro import evaluate
from thesis_repro.cli.main import main


class LeavesAFile:
    def __reduce__(self):
        return open, ("unpickled", "w")


@pytest.mark.parametrize("name", ["m.pkl", "m.joblib", "m.pt", "m.pth", "m.json", "model"])
def test_a_pickle_is_refused_unopened(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(pickle.dumps(LeavesAFile()))
    (tmp_path / "test.csv").write_text("p,y\n0.1,0\n0.8,1\n")
    with pytest.raises(ValueError, match="is a pickle.*load it in Python"):
        evaluate(name, np.eye(2), [0, 1])
    for flags in (
        f"evaluate --data=test.csv --model={name}",
        f"evaluate --data=test.csv --predictions=p --against={name}",
        f"certify --holdout=test.csv --model={name}",
    ):
        assert main([*flags.split(), "--label=y"]) == 2
        assert "is a pickle" in capsys.readouterr().err
    assert not (tmp_path / "unpickled").exists()


def test_a_file_that_is_no_model_or_lacks_its_library_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    for name in ("rows.json", "model.onnx"):
        (tmp_path / name).write_text('{"p": [0.1, 0.8]}')
    for name, message in [
        ("rows.json", "is no model file of Keras, ONNX, XGBoost or LightGBM"),
        ("gone.txt", "does not exist"),
        ("model.onnx", "pip install onnxruntime"),
    ]:
        with pytest.raises(ValueError, match=message):
            evaluate(name, np.eye(2), [0, 1])


def test_a_function_imports_no_library_of_models():
    script = """
import sys, numpy, thesis_repro
x = numpy.random.default_rng(0).normal(size=(100, 2))
thesis_repro.evaluate(lambda rows: rows[:, 0] > 0, x, x.sum(axis=1) > 0)
heavy = "jax keras lightgbm numba onnx onnxruntime sklearn tensorflow torch xgboost".split()
assert not set(heavy) & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
