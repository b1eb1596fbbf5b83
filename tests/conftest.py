import gc
import os
import platform
import runpy
import types
import urllib.request
from pathlib import Path

import hypothesis
import numpy as np
import pytest
from scipy import signal, spatial, stats

from thesis_repro.lab.workspace import Workspace

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# A function that AutoGraph cannot convert would greet users with a warning.
os.environ["AUTOGRAPH_STRICT_CONVERSION"] = "1"
# As `reproduce` sets them, which it cannot do once another test has started TensorFlow.
os.environ["TF_NUM_INTRAOP_THREADS"] = "1"
if platform.machine().lower() in ("x86_64", "amd64"):
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
# Tracing makes so many objects that the default spends a twelfth of the run on scanning them.
gc.set_threshold(100_000, 10, 10)
DATA = os.environ.get("THESIS_REPRO_DATA")
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--soundness", type=int, help="certify this many generated models, and stop")
    parser.addoption("--soundness-from", type=int, default=0, help="the seed of the first of them")
    parser.addoption("--download", action="store_true", help="also run the tests that download")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path, request):
    """No test sees the user's data or cache, or unless it is marked the network."""
    monkeypatch.setenv("KERAS_HOME", str(tmp_path / "keras"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr("thesis_repro.lab.sources._KERAS_SPARE_HOME", tmp_path / "spare")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache home"))
    monkeypatch.delenv("THESIS_REPRO_DATA", raising=False)
    # A command sets these for its own process, which here is that of every test.
    for name in ("TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "1")

    if request.node.get_closest_marker("download"):
        if not request.config.getoption("--download"):
            pytest.skip("give --download")
        return

    def offline(*args, **kwargs):
        raise OSError("no network")

    monkeypatch.setattr(urllib.request, "urlopen", offline)
    monkeypatch.setattr("requests.Session.send", offline)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path / "cache")


@pytest.fixture
def cifar_dir():
    if not DATA:
        pytest.skip("set THESIS_REPRO_DATA to a folder that holds CIFAR-10")
    return Path(DATA)


@pytest.fixture
def tiny(rng):
    """A 5-6-4-3 network with biases, and 40 examples that it mostly classifies correctly."""
    shapes = [(6, 6), (7, 4), (5, 3)]
    weights = [rng.normal(0, 0.7, shape).astype(np.float32) for shape in shapes]
    x = hidden = rng.normal(0, 1, (40, 5)).astype(np.float32)
    for layer in weights:
        logits = hidden @ layer[:-1] + layer[-1]
        hidden = np.maximum(logits, 0)
    y = logits.argmax(axis=1).astype(np.int32)
    y[:4] = (y[:4] + 1) % 3
    return weights, x, y


@pytest.fixture(scope="session")
def zoo():
    """The module of small Keras models. It is a fixture because test folders are no packages."""
    return types.SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("zoo.py"))))


@pytest.fixture
def series(rng):
    """2,000 steps of a slow random walk, with a new random label every 40 steps."""
    x = signal.lfilter([1], [1, -0.98], rng.normal(size=(2000, 8)), axis=0)
    return x, rng.integers(2, size=50).repeat(40)


@pytest.fixture
def smote(rng):
    """Adds rows of class 1 between its own, by the rule of Chawla et al. (2002), and shuffles."""

    def oversampled(x, y):
        rare = x[y == 1]
        neighbours = spatial.KDTree(rare).query(rare, k=6)[1][:, 1:]
        starts = rng.integers(len(rare), size=np.sum(y == 0) - len(rare))
        ends = neighbours[starts, rng.integers(5, size=len(starts))]
        made = rare[starts] + rng.random((len(starts), 1)) * (rare[ends] - rare[starts])
        order = rng.permutation(len(y) + len(made))
        return np.r_[x, made][order], np.r_[y, np.ones(len(made), int)][order]

    return oversampled


@pytest.fixture(params=["isotropic", "diagonal", "skfac", "kronecker"])
def grid(request, tiny, rng):
    """Two posteriors of one family, with variances that differ widely from weight to weight."""
    from thesis_repro.gibbs.posterior import Covariance, Gaussian

    weights, kind = tiny[0], request.param
    layers = []
    for rows, units in (layer.shape for layer in weights):
        shape = {"isotropic": (1, 1), "skfac": (rows, 1)}.get(kind, (rows, units))
        inputs, outputs = (stats.ortho_group.rvs(size, random_state=rng) for size in (rows, units))
        layers.append(
            (
                np.exp(rng.normal(-3.5, 1.5, shape)),
                inputs if kind in ("skfac", "kronecker") else None,
                outputs if kind == "kronecker" else None,
            )
        )
    return [
        Gaussian(weights, [Covariance(scale * variances, *bases) for variances, *bases in layers])
        for scale in (0.5, 3)
    ]
