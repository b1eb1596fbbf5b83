import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp

from thesis_repro.ch2_variational.variational_fit import as_stochastic
from thesis_repro.gibbs import keras_engine, mean_field
from thesis_repro.gibbs.layer_gaussian import layer_gaussians
from thesis_repro.gibbs.mean_field import MeanField
from thesis_repro.gibbs.posterior import diagonal, isotropic, kl_divergence
from thesis_repro.lab.dense_engine import estimate_risks

ESTIMATORS = ["flipout", "local"]


def objective(weights, estimator="flipout", variance=0.3, kl_weight=0.02, seed=0):
    rng = np.random.default_rng(seed)
    network = as_stochastic(weights, np.ones((1, len(weights[0]) - 1), np.float32))
    return MeanField(
        network, prior_variance=variance, kl_weight=kl_weight, estimator=estimator, rng=rng
    )


def fit(tiny, estimator, seed=0, epochs=30):
    weights, x, y = tiny
    model = objective(weights, estimator, seed=seed)
    model.minimiser(0.03).run([x], y, epochs=epochs, batch_size=10, rng=np.random.default_rng(seed))
    return model


def seed(number):
    return tf.constant([0, number], tf.int64)


def test_the_layers_are_tf_probabilitys(tiny):
    assert {type(layer) for layer in objective(tiny[0])._layers.values()} == {
        tfp.layers.DenseFlipout
    }


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_training_samples_the_distribution_that_the_engine_certifies(tiny, estimator, rng):
    weights, x, y = tiny
    model = objective(weights, estimator)
    logits = tf.function(model.logits)
    rates = [np.mean(np.argmax(logits([x], seed(draw)), axis=1) != y) for draw in range(1500)]
    posterior = diagonal(weights, model.variances())
    (estimate,) = estimate_risks([posterior], x, y, passes=1500, rng=rng)
    assert np.mean(rates) == pytest.approx(estimate.risk, abs=0.02)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_biases_are_noisy_and_two_draws_in_one_compiled_loop_differ(estimator):
    model = objective([np.zeros((3, 4), np.float32)], estimator)
    draws = tf.function(
        lambda: tf.map_fn(
            lambda i: model.logits([tf.zeros((1, 2))], tf.stack([i, i])),
            tf.range(500, dtype=tf.int64),
            fn_output_signature=tf.float32,
        )
    )()
    assert np.var(draws, axis=0).mean() == pytest.approx(0.3, rel=0.15)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_fit_narrows_the_posterior_and_its_kl_is_the_final_one(tiny, estimator):
    weights, model = tiny[0], fit(tiny, estimator)
    assert np.median(np.concatenate([layer.ravel() for layer in model.variances()])) < 0.27
    gained = float(model.variance_kl() - objective(weights).variance_kl())
    kl = kl_divergence(diagonal(weights, model.variances()), isotropic(weights, 0.3))
    assert kl == pytest.approx(gained, rel=1e-3)


def test_the_same_seed_repeats_a_fit(tiny):
    first, again, other = (fit(tiny, "flipout", s, epochs=3).variances()[0] for s in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_objective_does_not_scale_with_the_batch(tiny):
    weights, x, y = tiny
    model = objective(weights, variance=1e-16, kl_weight=1e-3)
    means = []
    for size in (1, 3, 10):
        batches = [slice(start, min(start + size, 10)) for start in range(0, 10, size)]
        means.append(
            sum(float(model.loss([x[b]], y[b], seed(0))) * len(y[b]) for b in batches) / 10
        )
    assert means == pytest.approx([means[0]] * 3, rel=1e-5)


def test_the_quick_noise_is_the_librarys_own(tiny, monkeypatch):
    def logits():
        tf.random.set_seed(0)
        return objective(tiny[0]).logits([tf.constant(tiny[1])], seed(1))

    quick = logits()
    monkeypatch.setattr(mean_field, "_sample", lambda normal, seed: normal.sample(seed=seed))
    np.testing.assert_allclose(quick, logits(), atol=1e-4)
    tf.random.set_seed(None)


def test_flipout_on_convolutions_gives_each_example_the_posteriors_noise(zoo, rng):
    model = zoo.randomise(zoo.sequence(), rng)
    x = zoo.inputs_for(model, 1, rng).repeat(40, axis=0)
    network, _ = zoo.stochastic(model, x, np.zeros(40))
    field = MeanField(network, prior_variance=0.01, kl_weight=0, estimator="flipout", rng=rng)
    logits = tf.function(field.logits)
    ours = np.array([logits([x], seed(draw))[:, 1] for draw in range(100)])
    gaussians = layer_gaussians(isotropic(network.mean, 0.01))
    outputs = network.sampled_outputs([x.repeat(100, axis=0)], gaussians, seed(0), False)
    exact = network.classifier.logits(outputs)[:, 1]
    assert ours.std() == pytest.approx(np.std(exact), rel=0.1)
    # One draw for the whole batch would leave its mean as noisy as each example. As it is, the
    # examples share only the noise on the last bias, which TF-Probability's layer does not flip.
    assert ours.mean(axis=1).std() < 0.5 * ours.std()


@pytest.mark.parametrize("name", ["normalised", "custom"])
def test_a_fit_moves_every_kind_of_layer_and_lowers_the_risk(zoo, rng, name):
    model = zoo.randomise(getattr(zoo, name)(), rng)
    x = zoo.inputs_for(model, 200, rng)
    network, examples = zoo.stochastic(model, x, zoo.predicted(model, x))
    fit = mean_field.fit_variances(network, examples, prior_variance=0.1, beta=100, rng=rng)
    assert all(layer.variances.min() < 0.07 for layer in fit.covariances)
    both = keras_engine.gibbs(
        network, [fit, isotropic(network.mean, 0.1)], keras_engine.Plan(10), rng
    )
    fitted, start = keras_engine.estimate(both, examples)
    assert fitted.risk < start.risk - 0.03
