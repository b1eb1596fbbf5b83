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
from thesis_repro.lab.private_dense import train_privately
from thesis_repro.networks import compat, mlp

needs_tf_privacy = pytest.mark.skipif(not compat.HAS_TF_PRIVACY, reason="only on the thesis stack")


@pytest.fixture(params=["fast", pytest.param("tf_privacy", marks=needs_tf_privacy)])
def engine(request):
    return request.param


def draw_batches_with(monkeypatch, sampler):
    # In this order, or the first import of TF-Privacy's engine would keep the patch for good.
    if compat.HAS_TF_PRIVACY:
        monkeypatch.setattr("thesis_repro.lab.tf_privacy_engine.poisson_batch", sampler)
    monkeypatch.setattr(dp_sgd, "poisson_batch", sampler)


def fix_batches(monkeypatch, batches):
    """The engines use their random numbers differently, so one seed gives them other batches."""
    remaining = iter(batches)
    draw_batches_with(monkeypatch, lambda *_: next(remaining))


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


@pytest.mark.parametrize("size", [0, 1, 3, 40])
def test_a_step_divides_the_clipped_sum_by_the_expected_batch(tiny, engine, size, monkeypatch, rng):
    weights, x, y = tiny
    fix_batches(monkeypatch, [np.arange(size)])
    recipe = Recipe(Mechanism(1e-9, 0.25, 1), rate=0.5, clip=0.7)
    trained = train_privately(weights, x, y, recipe, rng, engine=engine)
    step = flat(mlp.split_biases(weights)) - flat(mlp.split_biases(trained))
    expected = 0.5 * explicit_clipped_sum(weights, x[:size], y[:size], 0.7) / 10
    np.testing.assert_allclose(step, expected, atol=5e-6)


def test_one_huge_example_moves_the_sum_by_the_clip(tiny, engine, monkeypatch, rng):
    weights, x, y = tiny
    x[0] *= 1e4
    y[0] = mlp.activations(weights, x[:1])[-1].argmin()
    fix_batches(monkeypatch, [np.arange(40), np.arange(1, 40)])
    recipe = Recipe(Mechanism(1e-9, 0.25, 1), rate=10.0)  # so that a step is the sum
    both = [flat(train_privately(weights, x, y, recipe, rng, engine=engine)) for _ in range(2)]
    assert np.linalg.norm(both[0] - both[1]) == pytest.approx(1, abs=1e-4)


@needs_tf_privacy
def test_the_two_engines_take_the_same_steps(tiny, monkeypatch, rng):
    batches = [poisson_batch(40, 0.25, rng) for _ in range(30)]
    batches[7] = np.arange(0)
    recipe = Recipe(Mechanism(1e-9, 0.25, 30), rate=0.3, clip=0.7, averaged_fraction=0.2)
    ends = []
    for engine in ("fast", "tf_privacy"):
        fix_batches(monkeypatch, batches)
        ends.append(flat(train_privately(*tiny, recipe, rng, engine=engine)))
    assert np.linalg.norm(ends[0] - flat(tiny[0])) > 0.3
    np.testing.assert_allclose(*ends, atol=1e-5)


def pure_noise(recipe, engine, n=16, seed=0):
    """A run on two dead layers of one shape, whose gradients are zero."""
    start = [np.zeros((101, 100), np.float32) for _ in range(2)]
    start[0][-1], start[1][-1, 0] = -1e3, 1e3
    x, y = np.zeros((n, 100), np.float32), np.zeros(n, np.int32)
    trained = train_privately(start, x, y, recipe, np.random.default_rng(seed), engine=engine)
    return np.array(trained) - start


@pytest.mark.parametrize(("clip", "deviation"), [(1.0, 0.25), (3.0, 0.75)])
def test_the_noise_goes_on_the_sum(clip, deviation, engine):
    update = pure_noise(Recipe(Mechanism(2.0, 0.5, 1), rate=1.0, clip=clip), engine)
    assert update.std() == pytest.approx(deviation, rel=0.02)
    assert stats.kstest(update.ravel() / deviation, "norm").pvalue > 0.001


def test_every_step_and_layer_has_fresh_noise_and_a_seed_repeats_it(engine):
    recipe = Recipe(Mechanism(2.0, 0.5, 9), rate=1.0)
    update = pure_noise(recipe, engine)
    assert update.std() == pytest.approx(0.25 * 3, rel=0.02)  # frozen noise would give 0.25 * 9
    assert abs(np.corrcoef(update.reshape(2, -1))[0, 1]) < 0.04
    assert np.array_equal(update, pure_noise(recipe, engine))
    assert not np.array_equal(update, pure_noise(recipe, engine, seed=1))


def test_batches_are_poisson_and_an_empty_one_still_gets_noise(monkeypatch, engine):
    sizes = []

    def recorded(*arguments):
        rows = poisson_batch(*arguments)
        sizes.append(len(rows))
        return rows

    draw_batches_with(monkeypatch, recorded)
    update = pure_noise(Recipe(Mechanism(1.0, 0.05, 400), rate=0.05), engine, n=10)
    assert len(sizes) == 400
    assert len(set(sizes)) > 2
    assert stats.binomtest(sizes.count(0), 400, 0.95**10).pvalue > 0.001
    assert update.std() == pytest.approx(0.05 * np.sqrt(400) / 0.5, rel=0.02)


def test_averaging_returns_the_mean_of_the_last_iterates(tiny, engine):
    def run(steps, **options):
        recipe = dataclasses.replace(Recipe(Mechanism(1.0, 0.5, steps), 0.3), **options)
        return flat(train_privately(*tiny, recipe, np.random.default_rng(0), engine=engine))

    np.testing.assert_allclose(run(4, averaged_fraction=0.5), (run(3) + run(4)) / 2, atol=1e-6)


def test_a_finished_trainer_is_freed(tiny, zoo, rng):
    weights, x, y = tiny
    trainer = PrivateTrainer(zoo.stochastic(mlp.build_model(weights), x, y)[0], [x])
    trainer.train(weights, [x], y, Recipe(Mechanism(1.0, 0.5, 1), 0.1), rng)
    trainer = weakref.ref(trainer)
    gc.collect()
    assert trainer() is None
