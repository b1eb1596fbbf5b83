"""The engine for any Keras model, against whole Keras models that are drawn one at a time."""

import dataclasses
import pickle

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from scipy import stats

from thesis_repro.data.duplicates import sample_of
from thesis_repro.gibbs import keras_engine
from thesis_repro.gibbs.keras_engine import Plan, default_plan, gibbs
from thesis_repro.gibbs.layer_gaussian import layer_gaussians, standard_normal
from thesis_repro.gibbs.memo import no_memo
from thesis_repro.gibbs.model_curvature import model_curvature
from thesis_repro.gibbs.posterior import Covariance, Gaussian, isotropic
from thesis_repro.gibbs.stochastic import new_seed
from thesis_repro.networks.graph.model_graph import Graph

PER_EXAMPLE = ["dense", "normalised", "residual", "sequence", "siamese"]
BLOCKS = ["recurrent", "custom"]


def rotated(mean, rng, scale=0.15):
    def basis(size):
        return np.linalg.qr(rng.normal(size=(size, size)))[0].astype(np.float32)

    variances = [scale * rng.uniform(0.01, 1, layer.shape) ** 3 for layer in mean]
    return Gaussian(mean, [Covariance(v, *map(basis, v.shape)) for v in variances])


@pytest.mark.parametrize("name", PER_EXAMPLE + BLOCKS)
def test_the_engine_computes_what_the_sampled_keras_models_do(name, zoo, rng):
    model = zoo.randomise(getattr(zoo, name)(), rng)
    x = zoo.inputs_for(model, 8, rng)
    network, examples = zoo.stochastic(model, x, zoo.predicted(model, x))
    assert network.per_example == (name in PER_EXAMPLE)
    features, posterior = network.features_of(examples), rotated(network.mean, rng)

    def with_weights(weights):
        return network.outputs(features, lambda i, noisy, *given: noisy.apply(*given, weights[i]))

    plain = model(x, training=False)
    np.testing.assert_allclose(with_weights(map_tensors(network.mean)), plain, atol=1e-4)
    draws = [posterior.sample(rng) for _ in range(8)]
    drawn = network.realise(draws[0])(x, training=False)
    np.testing.assert_allclose(with_weights(map_tensors(draws[0])), drawn, atol=1e-4)
    if network.per_example:
        each = [with_weights(map_tensors(draw))[row] for row, draw in enumerate(draws)]
        stacked = [np.stack(layer) for layer in zip(*draws, strict=True)]
        np.testing.assert_allclose(with_weights(map_tensors(stacked)), each, atol=1e-4)


def map_tensors(weights):
    return [tf.constant(layer) for layer in weights]


@pytest.mark.parametrize("name", ["dense", "sequence", "siamese", "custom"])
def test_the_risk_is_that_of_whole_network_draws(name, zoo, rng):
    model = zoo.randomise(getattr(zoo, name)(), rng)
    x = zoo.inputs_for(model, 20, rng)
    y = zoo.predicted(model, x)
    network, examples = zoo.stochastic(model, x, y)
    posterior, twin = rotated(network.mean, rng, 0.4), network.realise(network.mean)
    weighted, predict, draws = Graph(twin).weighted, tf.function(twin), []
    for _ in range(400):
        for noisy, layer, matrix in zip(
            network.noisy_layers, weighted, posterior.sample(rng), strict=True
        ):
            noisy.write(layer, matrix)
        draws.append(np.mean(zoo.predicted(lambda x, training: predict(x), x) != y))
    plan = Plan(2000) if network.per_example else Plan(200, 10)
    (estimate,) = keras_engine.estimate(gibbs(network, [posterior], plan, rng), examples)
    assert estimate.samples == (40_000 if network.per_example else 400)
    spread = np.std(draws) * np.sqrt(1 / len(draws) + 2 / estimate.samples)
    assert estimate.risk == pytest.approx(np.mean(draws), abs=4 * spread)
    assert 0.05 < estimate.risk < 0.6


@pytest.mark.parametrize("name", ["dense", "residual", "siamese"])
def test_copies_of_an_example_get_independent_networks_and_a_seed_repeats_them(name, zoo, rng):
    model = zoo.randomise(getattr(zoo, name)(), rng)
    x = tf.nest.map_structure(lambda a: a.repeat(200, axis=0), zoo.inputs_for(model, 1, rng))
    network, examples = zoo.stochastic(model, x, np.zeros(200))
    features, gaussians = (
        network.features_of(examples),
        layer_gaussians(isotropic(network.mean, 0.1)),
    )

    def scores(seed):
        return network.sampled_scores(features, gaussians, np.random.default_rng(seed), False)[:, 0]

    assert len(np.unique(scores(0))) == 200
    assert abs(np.corrcoef(scores(0), scores(1))[0, 1]) < 0.3
    assert np.array_equal(scores(0), scores(0))


def test_the_noise_is_standard_normal_and_its_pairs_are_independent(rng):
    noise = standard_normal((200_001,), new_seed(rng)).numpy()
    assert stats.kstest(noise, "norm").pvalue > 0.001
    first, second = noise[:100_000], noise[100_001:]
    assert stats.kstest(first**2 + second**2, "chi2", (2,)).pvalue > 0.001
    assert abs(np.corrcoef(first**2, second**2)[0, 1]) < 0.015


def test_drawn_matrices_have_the_covariance_that_the_kl_assumes(rng):
    posterior = rotated([np.zeros((3, 2), np.float32)], rng, scale=1)
    (gaussian,), (covariance,) = layer_gaussians(posterior), posterior.covariances
    basis = np.kron(covariance.input_basis, covariance.output_basis)
    expected = basis * covariance.variances.ravel() @ basis.T
    draws = gaussian.draw(new_seed(rng), 100_000).numpy().reshape(-1, 6)
    np.testing.assert_allclose(np.cov(draws.T), expected, atol=0.01)


def test_two_layers_of_one_shape_get_different_noise(zoo, rng):
    model = zoo.chain((2,), *(layers.Dense(2, use_bias=False) for _ in range(2)))
    model.set_weights([np.eye(2)] * 2)
    network, examples = zoo.stochastic(model, np.tile([1.0, 0.0], (4000, 1)), np.zeros(4000))
    gaussians = layer_gaussians(isotropic(network.mean, 1e-4))
    outputs = network.sampled_outputs(
        network.features_of(examples), gaussians, new_seed(rng), False
    )
    assert np.var(outputs[:, 1]) == pytest.approx(2e-4, rel=0.1)  # the same noise would give 4e-4


def test_a_dense_layer_that_sees_an_example_as_several_rows_takes_blocks(zoo, rng):
    fold, unfold = (layers.Lambda(lambda x, n=n: tf.reshape(x, (-1, n))) for n in (2, 4))
    model = zoo.chain((4,), fold, layers.Dense(2), unfold)
    network, _ = zoo.stochastic(model, zoo.inputs_for(model, 5, rng), np.zeros(5))
    assert not network.per_example
    plan = default_plan(network, 100_000)
    assert plan.block > 1
    with pytest.raises(ValueError, match="must share"):
        network.sampled_outputs([], [], new_seed(rng), False)


def test_every_example_is_used_equally_often_whatever_the_chunk(zoo, rng):
    model = zoo.randomise(zoo.dense(), rng)
    x = zoo.inputs_for(model, 10, rng)
    y = zoo.predicted(model, x)
    y[[0, 4, 9]] = (y[[0, 4, 9]] + 1) % 3
    network, examples = zoo.stochastic(model, x, y)
    for network.chunk, block in ((1, 1), (3, 1), (10, 1), (7, 3), (4000, 4)):
        still = isotropic(network.mean, 1e-20)
        (estimate,) = keras_engine.estimate(gibbs(network, [still], Plan(5, block), rng), examples)
        assert (estimate.errors, estimate.risk, estimate.samples) == (15, 0.3, 50 // block)


@pytest.mark.parametrize("groups", [None, np.arange(12) // 2])
def test_each_posterior_counts_its_own_passes_with_copies_and_gaps(groups, zoo, rng):
    model = zoo.randomise(zoo.chain((4,), layers.Dense(3)), rng)
    x = zoo.inputs_for(model, 12, rng)
    y = zoo.predicted(model, x)
    network, examples = zoo.stochastic(model, x, y)
    y[0] = (y[0] + 1) % 3
    x[1, 0] = np.nan
    examples = dataclasses.replace(examples, arrays=[x], y=y, is_holed=True, groups=groups)
    sample = sample_of(examples, examples.subset([2]), None)
    still = [isotropic(network.mean, 1e-20)] * 2
    found = keras_engine.estimate(gibbs(network, still, [Plan(6), Plan(2)], rng), sample)
    # One row is wrong, one has a gap, and one was seen.
    assert [each.risk for each in found] == pytest.approx([3 / 12, 3 / 12])
    assert [each.samples for each in found] == [6 * sample.n, 2 * sample.n]


def test_whether_a_gap_is_filled_does_not_depend_on_the_other_rows(zoo):
    def filled(columns):
        return layers.Lambda(lambda x: tf.where(tf.math.is_nan(x) & columns, 0.0, x))

    # The root makes a NaN of its own, which the model then takes away.
    shifted = layers.Dense(1, tf.sqrt, bias_initializer=keras.initializers.Constant(-1))
    inner = filled([True, False]), shifted, layers.Dense(1), filled([True]), layers.Dense(2)
    x = np.array([[np.nan, 0], [5, np.nan]], np.float32)
    network, examples = zoo.stochastic(zoo.chain((2,), *inner), np.ones_like(x), np.zeros(2))
    examples = dataclasses.replace(examples, arrays=[x], is_holed=True)
    assert network.classifier.unfilled(examples).tolist() == [False, True]
    assert network.classifier.unfilled(examples.subset([0])).tolist() == [False]


def test_a_dense_layers_rows_have_a_known_width_even_if_its_input_has_none(zoo, rng):
    model = zoo.chain((4,), layers.Dense(3))
    network, _ = zoo.stochastic(model, zoo.inputs_for(model, 5, rng), np.zeros(5))
    traced = tf.function(network.noisy_layers[0].extend)
    assert traced.get_concrete_function(tf.TensorSpec([None, None])).output_shapes[1] == 5


@pytest.mark.skipif(keras.__version__[0] != "2", reason="Keras 3 itself allows no such layer")
def test_a_users_layer_may_branch_on_a_tensor(zoo, rng):
    class Clipped(layers.Layer):
        def call(self, x):
            if tf.reduce_max(x) > 1e9:
                x = tf.minimum(x, 1e9)
            return x

    model = zoo.chain((6, 2), layers.Conv1D(2, 3), Clipped(), layers.Flatten(), layers.Dense(3))
    x = zoo.inputs_for(zoo.randomise(model, rng), 20, rng)
    network, examples = zoo.stochastic(model, x, zoo.predicted(model, x))
    still = [isotropic(network.mean, 1e-20)]
    assert keras_engine.estimate(gibbs(network, still, Plan(1), rng), examples)[0].risk == 0


def test_a_frozen_front_runs_once_for_all_posteriors_and_passes(zoo, rng):
    seen = []
    spy = layers.Lambda(lambda x: seen.append(x.shape[0]) or x)
    model = zoo.chain((4,), layers.Dense(5), spy, layers.Dense(3))
    network, examples = zoo.stochastic(model, zoo.inputs_for(model, 50, rng), np.zeros(50), [0])
    seen.clear()
    keras_engine.estimate(
        gibbs(network, [isotropic(network.mean, 0.1)] * 3, Plan(4), rng), examples
    )
    assert seen == [50]


def test_a_frozen_embedding_keeps_its_mask(zoo, rng):
    model = zoo.randomise(zoo.recurrent(), rng)
    x = np.array([[1, 2, 0, 0], [3, 0, 0, 0]], np.int32)
    network, examples = zoo.stochastic(model, x, np.zeros(2), [0])
    still = layer_gaussians(isotropic(network.mean, 1e-20))
    scores = network.sampled_scores(network.features_of(examples), still, rng, True)
    np.testing.assert_allclose(scores, model(x), atol=1e-5)


def test_the_fisher_of_a_linear_model_is_its_closed_form(zoo, rng):
    model, _ = zoo.solver(rng)
    x, y = zoo.task(6000, rng)
    network, examples = zoo.stochastic(model, x / 3, y)
    still = layer_gaussians(isotropic(network.mean, 1e-20))
    (found,) = model_curvature(network, network.features_of(examples), still, rng)
    p, rows = tf.nn.softmax(model(x / 3)).numpy(), np.c_[x / 3, np.ones(len(x))]
    np.testing.assert_allclose(found.diagonal, rows.T**2 @ (p * (1 - p)) / len(x), rtol=0.12)
    values, basis = found.inputs
    np.testing.assert_allclose(basis * values @ basis.T, rows.T @ rows / len(x), atol=1e-4)


@pytest.mark.parametrize("channels", [1, 9])
@pytest.mark.parametrize("count", [1, 4, 5])
@pytest.mark.parametrize("shape", [(1, 1), None])
def test_kernels_drawn_in_place_are_the_drawn_matrices(channels, count, shape, zoo, rng):
    convolution = layers.Conv2D(3, 3, padding="same" if channels == 1 else "valid")
    model = zoo.randomise(zoo.chain((5, 40, channels), convolution, layers.GlobalMaxPool2D()), rng)
    x = zoo.inputs_for(model, count, rng)
    (noisy,), seed = (
        (network := zoo.stochastic(model, x, np.zeros(count))[0]).noisy_layers,
        new_seed(rng),
    )
    variances = rng.uniform(0.1, 1, shape or network.mean[0].shape)
    (gaussian,) = layer_gaussians(Gaussian(network.mean, [Covariance(variances)]))
    x = tf.constant(x)
    expected = [
        noisy.transform(x[row][None], w)[0] for row, w in enumerate(gaussian.draw(seed, count))
    ]
    np.testing.assert_allclose(noisy.sample([x], {}, gaussian, seed, False), expected, atol=1e-4)


def test_sharing_the_first_layers_products_changes_no_count(zoo, rng):
    model, (x, y) = zoo.randomise(zoo.dense(), rng), zoo.task(50, rng)
    network, examples = zoo.stochastic(model, x, y)
    posteriors = [isotropic(network.mean, 0.2), *(rotated(network.mean, rng) for _ in range(2))]
    posteriors.append(isotropic([-layer for layer in network.mean], 0.2))
    network.chunk = 25

    def counts():
        predictors = gibbs(network, posteriors, Plan(6), np.random.default_rng(0))
        return keras_engine.estimate(predictors, examples)

    shared = counts()
    assert pickle.loads(pickle.dumps(network.memo))(max, 1, 2) == 2
    network.memo = network.noisy_layers[0].memo = no_memo
    assert shared == counts()
