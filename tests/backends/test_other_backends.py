"""Keras on JAX and on PyTorch. A process has one backend, so the cases run in one of their own."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from thesis_repro.backends import choice

CASES = Path(__file__).with_name("cases_on_a_backend.py")


def require(backend):
    if importlib.util.find_spec(backend) is None:
        pytest.skip(f"only the stack frameworks has {backend}")


def run(*arguments, folder, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "KERAS_BACKEND"}
    environment |= {"JAX_PLATFORMS": "cpu", **variables}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


# What does not depend on the backend is tried on JAX alone.
@pytest.mark.parametrize(("backend", "chosen"), [("jax", "test_"), ("torch", "on_each_backend")])
def test_the_cases_pass_in_python(backend, chosen, tmp_path):
    require(backend)
    options = ["-q", "-p", "no:cacheprovider", "--noconftest", "-k", chosen]
    output = run("-m", "pytest", CASES, *options, folder=tmp_path, KERAS_BACKEND=backend)
    assert "passed" in output and "skipped" not in output


def test_the_commands_follow_keras_json(tmp_path):
    require("jax")
    import keras  # on TensorFlow, as the settings below do not exist yet

    rng = np.random.default_rng(0)
    for name, count in (("data", 400), ("test", 200)):
        x = rng.normal(size=(count, 4))
        np.savez(tmp_path / f"{name}.npz", x=x, y=(x[:, 0] > 0) * 1)
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2)])
    kernel = rng.uniform(-0.1, 0.1, (4, 2))
    for name, slope in (("init", 0), ("model", 3)):
        model.set_weights([kernel + slope * np.eye(4, 2, 1) * [[1], [0], [0], [0]], np.zeros(2)])
        model.save(tmp_path / f"{name}.keras")
    home = Path(os.environ["KERAS_HOME"])
    home.mkdir(exist_ok=True)
    (home / "keras.json").write_text('{"backend": "jax"}')

    def command(*arguments):
        return " ".join(run("-m", "thesis_repro", *arguments, folder=tmp_path).split())

    files = ["--model=model.keras", "--init=init.keras", "--data=data.npz", "--holdout=test.npz"]
    assert "Your model runs on JAX" in command("certify", *files, "--out=out")
    content = json.loads((tmp_path / "out" / "certificate.json").read_text())
    found = {(each["method"], each["inputs"]["certified"]) for each in content["certificates"]}
    assert found == {("holdout", "both"), ("pac_bayes", "copy")}
    assert content["copies"]["init"]["rows"] == 400
    assert "Verified" in command("verify", "out", *files)
    assert "200 rows" in command("predict", "out", "--data=test.npz")


@pytest.mark.parametrize(
    ("variable", "settings", "version", "expected"),
    [
        (None, None, "3.9.0", "tensorflow"),
        (None, '{"backend": "torch"}', "3.9.0", "torch"),
        ("jax", '{"backend": "torch"}', "3.9.0", "jax"),
        ("", '{"backend": "torch"}', "3.9.0", "torch"),
        (None, "{", "3.9.0", "tensorflow"),
        ("jax", None, "2.15.0", "tensorflow"),
    ],
)
def test_the_backend_is_known_before_keras_is_imported(
    variable, settings, version, expected, monkeypatch, tmp_path
):
    monkeypatch.delitem(sys.modules, "keras", raising=False)
    monkeypatch.setattr("importlib.metadata.version", lambda name: version)
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    monkeypatch.delenv("KERAS_BACKEND", raising=False)
    if variable is not None:
        monkeypatch.setenv("KERAS_BACKEND", variable)
    if settings:
        (tmp_path / "keras.json").write_text(settings)
    assert choice.current_backend() == expected
