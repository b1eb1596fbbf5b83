import dataclasses

import keras
import numpy as np
import pytest

from thesis_repro.ch1_spectral import deformations, runs
from thesis_repro.ch1_spectral.convnet import build_convnet
from thesis_repro.ch1_spectral.experiments import free_complexity
from thesis_repro.ch1_spectral.runs import RunKey
from thesis_repro.networks.locally_connected import LocallyConnected2D
from thesis_repro.networks.model_norms import spectral_complexity


@pytest.mark.parametrize(
    ("architecture", "kind"),
    [("convolutional", keras.layers.Conv2D), ("locally_connected", LocallyConnected2D)],
)
def test_the_second_reading_of_r_counts_each_stored_weight_once(architecture, kind, rng):
    model = build_convnet(kind, (2, 3), rng)
    norms = list(spectral_complexity(model).layers.values())
    operators = np.array([layer.operator for layer in norms])
    frobenius = np.array([np.linalg.norm(kernel.ravel()) for kernel in model.get_weights()[::2]])
    found = free_complexity([*map(dataclasses.asdict, norms)], architecture, (2, 3))
    assert found == pytest.approx(operators.prod() * np.linalg.norm(frobenius / operators), 1e-5)


def test_a_scrambled_network_sees_every_batch_in_one_order_of_whole_pixels(space):
    image = np.arange(32 * 32 * 3, dtype=np.float32).reshape(1, 32, 32, 3)
    key = RunKey("scrambled")
    (alone,) = runs.network_inputs(space, key, image).numpy()
    _, second = runs.network_inputs(space, key, np.concatenate([0 * image, image])).numpy()
    assert np.array_equal(alone, second)
    assert sorted(alone.reshape(-1, 3).tolist()) == image.reshape(-1, 3).tolist()
    assert np.mean(alone == image[0]) < 0.01
    assert np.array_equal(runs.network_inputs(space, RunKey(), image), image)


def test_random_labels_replace_their_share_and_forget_the_true_ones(rng):
    true = np.full(4000, 3)
    labels = deformations.randomise_labels(true, 0.75, rng)
    assert np.bincount(labels[:3000]) == pytest.approx([300] * 10, abs=60)
    assert set(labels[3000:]) == set(true) == {3}
