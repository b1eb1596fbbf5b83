import keras
import numpy as np
import pytest

from thesis_repro.ch1_spectral.convnet import build_convnet
from thesis_repro.ch1_spectral.parseval import parseval_step
from thesis_repro.ch1_spectral.runs import RunKey, run, top_two_gap
from thesis_repro.ch1_spectral.settings import Invariance
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.locally_connected import LocallyConnected2D


def test_the_thesis_margin_is_the_lead_of_the_likeliest_class():
    assert top_two_gap(np.array([[0.1, 0.7, 0.2], [0.5, 0.1, 0.4]])) == pytest.approx(0.3)


@pytest.mark.parametrize("kind", [keras.layers.Conv2D, LocallyConnected2D])
def test_a_parseval_step_moves_each_singular_value_towards_1(kind, rng):
    model = build_convnet(kind, (4,), rng)

    def singular_values():
        first, _, head, _ = model.get_weights()
        if kind is keras.layers.Conv2D:
            first = np.moveaxis(first, 2, 0).reshape(3, -1)
        return [np.sort(np.linalg.svd(each, compute_uv=False)) for each in (first, head)]

    before = singular_values()
    parseval_step(model, 0.01)
    for old, new in zip(before, singular_values(), strict=True):
        np.testing.assert_allclose(new, old + 0.01 * (old - old**3), rtol=1e-5)


def test_a_run_until_an_accuracy_is_the_start_of_the_whole_run(tmp_path, rng):
    labels = rng.integers(10, size=100)
    pixels = (rng.integers(100, size=(3, 32, 32, 100)) + 15 * labels).T
    np.savez(tmp_path / "cifar10.npz", x_train=pixels, y_train=labels, x_test=pixels, y_test=labels)
    small = Invariance(size=100, channels=(2,), conv_epochs=4)
    space = Workspace(tmp_path / "cache", data_dir=tmp_path, sections=[small])
    whole = run(space, RunKey())["epochs"]
    assert len(whole) == 4
    assert run(space, RunKey(), until=1 - whole[0]["train_error"])["epochs"] == whole[:1]
