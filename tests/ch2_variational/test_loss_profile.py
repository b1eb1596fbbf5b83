import keras
import numpy as np
import pytest

from thesis_repro.ch2_variational import loss_profile
from thesis_repro.networks import mlp


def test_losses_match_keras_at_the_moved_weights(tiny, rng):
    weights, x, y = tiny
    direction = loss_profile.random_direction(weights, rng)
    assert sum(np.sum(part**2) for part in direction) == pytest.approx(1)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    moved = ([w + t * v for w, v in zip(weights, direction, strict=True)] for t in (-4, 0, 7))
    expected = [float(loss(y, mlp.build_model(layers)(x))) for layers in moved]
    found = loss_profile.losses_along(weights, direction, [-4, 0, 7], x, y)
    assert found == pytest.approx(expected, rel=1e-4)


def test_the_quadratic_fit_tells_a_parabola_from_a_cubic():
    offsets = np.linspace(-1, 1, 21)
    assert loss_profile.explained_by_quadratic(offsets, offsets**2 + offsets) == pytest.approx(1)
    assert loss_profile.explained_by_quadratic(offsets, offsets**3) < 0.9
