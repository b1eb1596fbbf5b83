import dataclasses
import gc
import weakref

import numpy as np
import pytest
import tensorflow as tf
from scipy import stats

from thesis_repro.bounds.privacy import Mechanism
from thesis_repro.dp import sgd as dp_sgd
from thesis_repro.dp.sgd import PrivateTrainer, Recipe, poisson_batch
from thesis_repro.lab.private_dense import dense_trainer, train_privately
from thesis_repro.networks import mlp


def flat(parts):
    return np.concatenate([np.ravel(part) for part in parts])


def explicit_clipped_sum(weights, x, y, clip):
    model = mlp.build_model(weights)
    total = np.zeros(sum(layer.size for layer in weights))
    for example, label in zip(x, y, strict=True):
        with tf.GradientTape() as tape:
            loss = -tf.nn.log_softmax(model(example[None]))[0, label]
        gradient = flat(tape.gradient(loss, model.trainable_variables))
        total += gradient / max(1, np.linalg.norm(gradient) / clip)
    return total


def clipped_sum(weights, x, y, clip):
    """With TF-Privacy's norms where it is installed."""
    trainer = dense_trainer(tuple(layer.shape for layer in weights))
    for variable, values in zip(trainer._variables, weights, strict=True):
        variable.assign(values)
    return flat(trainer._summed([x], y, clip))


def test_both_routines_match_explicit_gradients_at_any_batch_size(tiny, zoo):
    weights, x, y = tiny
    own = PrivateTrainer(zoo.stochastic(mlp.build_model(weights), x, y)[0], [x])
    for size in (0, 1, 3, 40):
        expected = explicit_clipped_sum(weights, x[:size], y[:size], 0.7)
        installed = clipped_sum(weights, x[:size], y[:size], 0.7)
        found = flat(own._summed([x[:size]], y[:size], 0.7))
        np.testing.assert_allclose([installed, found], [expected, expected], atol=1e-4)


def test_one_huge_example_moves_the_sum_by_the_clip(tiny):
    weights, x, y = tiny
    x[0] *= 1e4
    y[0] = mlp.activations(weights, x[:1])[-1].argmin()
    both = [clipped_sum(weights, x[first:], y[first:], 1.0) for first in (0, 1)]
    assert np.linalg.norm(both[0] - both[1]) == pytest.approx(1, abs=1e-4)


def test_a_step_divides_the_clipped_sum_by_the_expected_batch(tiny):
    weights, x, y = tiny
    recipe = Recipe(Mechanism(1e-9, 0.25, 1), rate=0.5, clip=0.7)
    rows = poisson_batch(40, 0.25, np.random.default_rng(1))
    assert len(rows) != 10
    trained = train_privately(weights, x, y, recipe, np.random.default_rng(1))
    step = flat(mlp.split_biases(weights)) - flat(mlp.split_biases(trained))
    expected = 0.5 * explicit_clipped_sum(weights, x[rows], y[rows], 0.7) / 10
    np.testing.assert_allclose(step, expected, atol=1e-5)


def pure_noise(recipe, n=16, seed=0):
    """A run on two dead layers of one shape, whose gradients are zero."""
    start = [np.zeros((101, 100), np.float32) for _ in range(2)]
    start[0][-1], start[1][-1, 0] = -1e3, 1e3
    x, y = np.zeros((n, 100), np.float32), np.zeros(n, np.int32)
    trained = train_privately(start, x, y, recipe, np.random.default_rng(seed))
    return np.array(trained) - start


@pytest.mark.parametrize(("clip", "deviation"), [(1.0, 0.25), (3.0, 0.75)])
def test_the_noise_goes_on_the_sum(clip, deviation):
    update = pure_noise(Recipe(Mechanism(2.0, 0.5, 1), rate=1.0, clip=clip))
    assert update.std() == pytest.approx(deviation, rel=0.02)
    assert stats.kstest(update.ravel() / deviation, "norm").pvalue > 0.001


def test_every_step_and_layer_has_fresh_noise_and_a_seed_repeats_it():
    recipe = Recipe(Mechanism(2.0, 0.5, 9), rate=1.0)
    update = pure_noise(recipe)
    assert update.std() == pytest.approx(0.25 * 3, rel=0.02)  # frozen noise would give 0.25 * 9
    assert abs(np.corrcoef(update.reshape(2, -1))[0, 1]) < 0.04
    assert np.array_equal(update, pure_noise(recipe))
    assert not np.array_equal(update, pure_noise(recipe, seed=1))


def test_batches_are_poisson_and_an_empty_one_still_gets_noise(monkeypatch):
    sizes = []

    def recorded(*arguments):
        rows = poisson_batch(*arguments)
        sizes.append(len(rows))
        return rows

    monkeypatch.setattr(dp_sgd, "poisson_batch", recorded)
    update = pure_noise(Recipe(Mechanism(1.0, 0.05, 400), rate=0.05), n=10)
    assert len(sizes) == 400
    assert len(set(sizes)) > 2
    assert stats.binomtest(sizes.count(0), 400, 0.95**10).pvalue > 0.001
    assert update.std() == pytest.approx(0.05 * np.sqrt(400) / 0.5, rel=0.02)


def test_averaging_returns_the_mean_of_the_last_iterates(tiny):
    def run(steps, **options):
        recipe = dataclasses.replace(Recipe(Mechanism(1.0, 0.5, steps), 0.3), **options)
        return flat(train_privately(*tiny, recipe, np.random.default_rng(0)))

    np.testing.assert_allclose(run(4, averaged_fraction=0.5), (run(3) + run(4)) / 2, atol=1e-6)


def test_a_finished_trainer_is_freed(tiny, zoo, rng):
    weights, x, y = tiny
    trainer = PrivateTrainer(zoo.stochastic(mlp.build_model(weights), x, y)[0], [x])
    trainer.train(weights, [x], y, Recipe(Mechanism(1.0, 0.5, 1), 0.1), rng)
    trainer = weakref.ref(trainer)
    gc.collect()
    assert trainer() is None
