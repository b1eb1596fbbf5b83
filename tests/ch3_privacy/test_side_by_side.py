import numpy as np
import pytest

from thesis_repro.bounds.privacy import Mechanism
from thesis_repro.ch3_privacy.side_by_side import train_side_by_side
from thesis_repro.dp.sgd import Recipe
from thesis_repro.lab.private_dense import train_privately
from thesis_repro.networks import mlp


def test_without_noise_it_is_the_general_trainer(rng):
    x, y = rng.normal(size=(60, 4)).astype(np.float32), rng.integers(2, size=60)
    start = mlp.initial_weights([4, 2], rng)
    recipe = Recipe(Mechanism(1e-9, 1.0, 7), rate=0.8, clip=1.3)
    (expected,) = train_privately(start, x, y, recipe, rng)
    found = train_side_by_side(start[0], x, y, [recipe], rng)
    np.testing.assert_allclose(found[:, 0], expected[:, 1] - expected[:, 0], atol=1e-5)


def test_its_noise_is_that_of_two_noisy_columns(rng):
    x, y, steps = np.zeros((40, 5000)), np.arange(40) % 2, 9
    recipes = [Recipe(Mechanism(noise, 0.5, steps), rate=0.1, clip=3.0) for noise in (2.0, 50.0)]
    found = train_side_by_side(np.zeros((5001, 2)), x, y, recipes, rng)[:-1].std(axis=0)
    assert found == pytest.approx(0.1 / 20 * 3 * np.array([2, 50]) * (2 * steps) ** 0.5, rel=0.04)
