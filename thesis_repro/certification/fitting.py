"""Learns a posterior for `train`, and estimates its risk with fresh noise."""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from thesis_repro.bounds.choices import nearest_variance
from thesis_repro.bounds.issuing import Estimate
from thesis_repro.gibbs.head import HeadPrior, fit_head
from thesis_repro.gibbs.learning import Descent, minimise_bound
from thesis_repro.gibbs.model_engine import Plan, count_errors, default_plan
from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.gibbs.spread import spreads_of
from thesis_repro.gibbs.stochastic import Features, StochasticModel
from thesis_repro.progress import track

_BATCH_SIZE, _EPOCHS, _LEAST_STEPS = 250, 6, 1000
_COLD_RATE, _WARM_RATE, _WARM_STEPS = 0.05, 0.005, 200
_HEAD_SAMPLES = 4_000_000
_QUIET_LOGITS = 0.1


class Fit(NamedTuple):
    family: str
    gaussian: Gaussian
    prior_variance: float


def quiet_variance(features: Features) -> float:
    """The prior variance at which a head's noise hardly changes its scores on these features."""
    energy = float(tf.reduce_mean(tf.reduce_sum(tf.square(features[0]), axis=1))) + 1
    return nearest_variance(_QUIET_LOGITS**2 / energy)


def fit_last_layer(
    network: StochasticModel, features: Features, y: np.ndarray, nats: float, variance: float | None
) -> Fit:
    """`nats` is all that the bound adds to the KL. With no `variance`, the descent chooses one."""
    assert network.head
    rows = np.asarray(network.head.extend(tf.cast(features[0], tf.float32)))
    prior = HeadPrior(network.mean[0], variance or _first_variance(network), bool(variance), nats)
    return Fit("rotated", *fit_head(rows, y, prior))


def fit_layers(
    network: StochasticModel,
    features: Features,
    y: np.ndarray,
    descent: Descent,
    rng: np.random.Generator,
) -> Fit:
    learnt = minimise_bound(network, network.mean, features, y, descent, rng)
    return Fit("diagonal", learnt.posterior(), learnt.prior_variance)


def cold_descent(
    network: StochasticModel, n: int, epochs: int | None, rate: float | None
) -> Descent:
    """From the initial weights."""
    steps = math.ceil((epochs or _EPOCHS) * n / min(_BATCH_SIZE, n))
    steps = steps if epochs else max(steps, _LEAST_STEPS)
    return Descent(steps, rate or _COLD_RATE, _BATCH_SIZE, _first_variance(network))


def warm_descent(network: StochasticModel) -> Descent:
    """From a trained prior, which wants little noise and little movement."""
    variance = nearest_variance(_first_variance(network) / 100)
    return Descent(_WARM_STEPS, _WARM_RATE, _BATCH_SIZE, variance)


def estimate_risk(
    network: StochasticModel,
    posterior: Gaussian,
    features: Features,
    y: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Estimate, Plan]:
    plan = default_plan(network, len(y))
    if network.head:
        samples = min(_HEAD_SAMPLES, 40 * _HEAD_SAMPLES // network.classifier.classes)
        plan = Plan(min(500, math.ceil(samples / len(y))))
    spreads, size = spreads_of(posterior), max(1, network.chunk // plan.block) * plan.block
    errors = 0
    for start in track(range(0, len(y), size), "Monte Carlo"):
        rows = slice(start, start + size)
        errors += count_errors(network, spreads, [f[rows] for f in features], y[rows], plan, rng)
    return Estimate(errors, plan.passes * len(y), plan.block), plan


def _first_variance(network: StochasticModel) -> float:
    """Noise of about the size of the prior's own weights."""
    energy = np.mean(np.concatenate([np.square(matrix).ravel() for matrix in network.mean]))
    return nearest_variance(float(energy) or 1.0)
