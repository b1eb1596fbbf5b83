"""This module shows why `talk.direct` stays beside a prior that was trained on a prefix.

Either its optimiser fails, or the bound's minimum is there. To tell which, the posterior's mean is
moved along the gradient of the risk on all the examples. To first order, no other move of the
same KL lowers the risk more. Nothing here is a certificate.
"""

import math

import numpy as np
import tensorflow as tf

from thesis_repro.data_priors.direct import learn_posterior
from thesis_repro.data_priors.outcomes import published
from thesis_repro.data_priors.settings import Direct, Steepest
from thesis_repro.data_priors.setups import make_setup
from thesis_repro.gibbs.posterior import Gaussian, isotropic, kl_divergence
from thesis_repro.lab.dense_engine import estimate_risks
from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.mlp import Weights
from thesis_repro.store.cache import Values

# An example's error is smoothed over about this much of its margin, in logits.
_SMOOTHING = 0.3
_CHUNK = 2000


def moves_from_the_prior(space: Workspace) -> Result:
    """Return the MNIST MLP's risk and bound after Adam's move and after each steepest one."""
    settings = space.settings(Steepest)
    direct_flags = space.settings(Direct).as_flags()
    setup = make_setup(space, "mnist_mlp", repeat=0)
    size = setup.prefix_size(settings.fraction)
    rest = setup.train.subset(slice(size, None))

    def compute() -> Values:
        learnt = learn_posterior(space, setup, size, space.random("direct", *setup.name, size))
        (x,) = rest.inputs(slice(None))
        y = rest.labels()

        def row(move: str, posterior: Gaussian, variance: float) -> Result:
            # Every row has the same noise, so that their differences stand out.
            rng = space.random("steepest risks")
            (found,) = estimate_risks([posterior], x, y, passes=settings.passes, rng=rng)
            kl = kl_divergence(posterior, isotropic(learnt.prior_mean, variance))
            return {"move": move, "prior_variance": variance, "kl": kl, "risk": found.risk}

        rows = []
        for factor in sorted(set(settings.variance_factors)):
            variance = factor * learnt.prior_variance
            prior = isotropic(learnt.prior_mean, variance)
            rows.append(row("none", prior, variance))
            if factor == 1:
                rows.append(row("adam", learnt.posterior(), variance))
            gradient = risk_gradient(prior.mean, variance, x, y, space.random("steepest gradient"))
            for kl in sorted(set(settings.kls)):
                rows.append(row("steepest", moved(prior.mean, variance, gradient, kl), variance))
        return {"rows": rows}

    key = [setup.key, size, direct_flags, settings.as_flags()]
    rows = space.cached("steepest_moves", key, compute)["rows"]
    for each in rows:
        each["published_bound"] = published(space, each["risk"], each["kl"], len(rest))
    return {**setup.labels, "fraction": settings.fraction, "n": len(rest), "rows": rows}


def moved(mean: Weights, variance: float, gradient: Weights, kl: float) -> Gaussian:
    """Return the isotropic Gaussian that is moved against the gradient until its KL is `kl`."""
    norm = math.sqrt(sum(float(np.sum(layer**2)) for layer in gradient))
    step = math.sqrt(2 * kl * variance) / norm
    shifted = [own - step * slope for own, slope in zip(mean, gradient, strict=True)]
    return isotropic(shifted, variance)


def risk_gradient(
    mean: Weights, variance: float, x: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> Weights:
    """Return the gradient in the mean of a dense network's smoothed risk, under isotropic noise."""
    weights = [tf.constant(layer) for layer in mean]
    total = [np.zeros_like(layer) for layer in mean]
    for start in range(0, len(y), _CHUNK):
        rows = slice(start, start + _CHUNK)
        with tf.GradientTape() as tape:
            tape.watch(weights)
            logits = _noisy_logits(weights, variance, x[rows], rng)
            is_label = tf.one_hot(y[rows], logits.shape[1], True, False)
            rival = tf.reduce_max(tf.where(is_label, -np.inf, logits), axis=1)
            margins = tf.gather(logits, y[rows], batch_dims=1) - rival
            errors = tf.reduce_sum(tf.sigmoid(-margins / _SMOOTHING))
        for own, slope in zip(total, tape.gradient(errors, weights), strict=True):
            own += slope.numpy() / len(y)
    return total


def _noisy_logits(
    weights: list[tf.Tensor], variance: float, x: np.ndarray, rng: np.random.Generator
) -> tf.Tensor:
    """Return each example's logits under a network of its own."""
    inputs = tf.constant(x)
    for layer in weights:
        deviations = tf.sqrt(variance * (1 + tf.reduce_sum(inputs**2, axis=1, keepdims=True)))
        noise = rng.standard_normal((len(x), layer.shape[1]), np.float32)
        outputs = inputs @ layer[:-1] + layer[-1] + deviations * noise
        inputs = tf.nn.relu(outputs)
    return outputs
