import numpy as np
import pytest
import tensorflow as tf
from scipy import optimize, special

from thesis_repro.ch2_variational import closed_forms, curvature
from thesis_repro.gibbs.families import optimal_variance
from thesis_repro.gibbs.posterior import kl_divergence
from thesis_repro.networks import mlp


def objective(curvature, shift, kl_weight, posterior, prior):
    """Thesis (2.5) for one weight."""
    kl = (posterior / prior - 1 + np.log(prior / posterior) + shift**2 / prior) / 2
    return curvature * posterior / 2 + kl_weight * kl


def numerical_minimum(function, size):
    options = {"xatol": 1e-9, "fatol": 1e-16, "maxiter": 5000}
    return optimize.minimize(function, np.zeros(size), method="Nelder-Mead", options=options).x


@pytest.mark.parametrize(("h", "shift", "t"), [(2.0, 0.5, 0.3), (1e-3, 0.02, 1e-5), (40, 3, 0.01)])
def test_the_closed_forms_match_a_numerical_minimiser(h, shift, t):
    found = np.exp(numerical_minimum(lambda v: objective(h, shift, t, np.exp(v[0]), 0.2) / t, 1))
    variance = optimal_variance(np.array(h), kl_weight=t, prior_variance=0.2)
    assert variance == pytest.approx(found[0], rel=1e-4)
    found = np.exp(numerical_minimum(lambda v: objective(h, shift, t, *np.exp(v)) / t, 2))
    pair = closed_forms.oracle_variances(np.array(h), np.array(shift**2), kl_weight=t)
    assert pair == pytest.approx(tuple(found), rel=1e-4)


def test_the_oracle_has_the_short_kl_and_survives_dead_weights(tiny, rng):
    mean = tiny[0]
    start = [layer * (rng.random(layer.shape) < 0.5) for layer in mean]
    fisher = [rng.random(layer.shape) * (rng.random(layer.shape) < 0.5) for layer in mean]
    posterior, prior = closed_forms.oracle_pair(mean, start, fisher, 0.01, 1e-8)
    layers = zip(mean, start, posterior.covariances, strict=True)
    short = sum(np.log1p((a - b) ** 2 / c.variances).sum() for a, b, c in layers) / 2
    assert kl_divergence(posterior, prior) == pytest.approx(short, rel=1e-5)


@pytest.mark.parametrize("full", [False, True])
def test_factored_posteriors_invert_the_explicit_curvature(tiny, full):
    weights, x, y = tiny
    inputs, (_, outputs) = (
        curvature.input_moments(weights, x),
        curvature.gradient_moments(weights, x, y),
    )
    family = closed_forms.skfac_family(weights, curvature.decompose(inputs))
    if full:
        family = closed_forms.kronecker_family(
            weights, *map(curvature.decompose, (inputs, outputs))
        )
    posterior = family.posterior(0.05, [0.3] * len(weights))
    for mean, a, g, layer in zip(weights, inputs, outputs, posterior.covariances, strict=True):
        identity = np.eye(len(g))
        precision = np.kron(a, g if full else identity) / 0.05 + np.eye(mean.size) / 0.3
        axes = np.kron(layer.input_basis, layer.output_basis if full else identity)
        covariance = axes * np.broadcast_to(layer.variances, mean.shape).ravel() @ axes.T
        np.testing.assert_allclose(covariance, np.linalg.inv(precision), atol=1e-6)


def test_the_moments_match_explicit_per_example_gradients(tiny, monkeypatch):
    weights, x, y = tiny
    monkeypatch.setattr(curvature, "_CHUNK", 7)
    model, gradients = mlp.build_model(weights), []
    for example, label in zip(x, y, strict=True):
        with tf.GradientTape() as tape:
            loss = -tf.nn.log_softmax(model(example[None]))[0, label]
        gradients.append(mlp.join_biases(tape.gradient(loss, model.trainable_variables)))
    squares, factors = curvature.gradient_moments(weights, x, y)
    for depth in range(len(weights)):
        explicit = np.array([example[depth] for example in gradients])
        errors = explicit[:, -1]  # the bias's gradient is the layer's error
        np.testing.assert_allclose(squares[depth], np.mean(explicit**2, axis=0), atol=1e-5)
        np.testing.assert_allclose(factors[depth], errors.T @ errors / len(x), atol=1e-5)
    extended = np.column_stack([x, np.ones(len(x))])
    moments = np.mean([np.outer(row, row) for row in extended], axis=0)
    np.testing.assert_allclose(curvature.input_moments(weights, x)[0], moments, atol=1e-5)


def test_the_fishers_labels_follow_the_networks_softmax(tiny, rng):
    weights, x, _ = tiny
    weights[-1] *= 0.3
    labels = curvature.sample_labels(weights, np.repeat(x[:1], 20_000, axis=0), rng)
    expected = special.softmax(mlp.activations(weights, x[:1])[-1][0])
    np.testing.assert_allclose(np.bincount(labels, minlength=3) / 20_000, expected, atol=0.015)
