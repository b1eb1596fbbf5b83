"""This module samples Gibbs posteriors by SGLD, on true and on random labels.

The bounds are proved for exact samples, which SGLD does not give: none is a certificate.
"""

import dataclasses
import functools
import math
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import special

from thesis_repro.bounds.slides import gibbs_epsilon, lever_bound, private_prior_bound
from thesis_repro.data_priors.settings import Langevin
from thesis_repro.errors import UserError
from thesis_repro.gibbs.posterior import Gaussian, isotropic
from thesis_repro.lab.problems import Problem, images_of
from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import kernel_ops, mlp
from thesis_repro.networks.training import batches, require_finite
from thesis_repro.progress import track
from thesis_repro.setting_fields import Confidence

_LARGEST_PULL = 0.02  # the share of the way to the Gaussian's mean that one step may cover


def bounded_loss(logits: tf.Tensor, y: tf.Tensor, cap: float | tf.Tensor) -> tf.Tensor:
    """Return a loss in [0, 1]: the mean cross-entropy over `cap`, with a floor of exp(-cap)."""
    chosen, floor = tf.gather(tf.nn.softmax(logits), y, batch_dims=1), tf.exp(-cap)
    return -tf.reduce_mean(tf.math.log(floor + (1 - floor) * chosen)) / cap


def sgld(
    base: Gaussian,
    x: np.ndarray,
    y: np.ndarray,
    temperature: float,
    settings: Langevin,
    rng: np.random.Generator,
) -> mlp.Weights:
    """Return the end of a chain whose target is the isotropic `base` * exp(-temperature * loss)."""
    variance = float(base.covariances[0].variances[0, 0])
    rate = min(settings.rate, _LARGEST_PULL * temperature * variance)
    factors = (
        rate,
        rate / (temperature * variance),
        np.sqrt(2 * rate / temperature),
        settings.loss_cap,
    )
    rows = batches(len(y), settings.steps * settings.batch_size, rng).reshape(settings.steps, -1)
    seeds = rng.integers(2**63, size=(settings.steps, len(base.mean), 2))
    end = _chain(base.sample(rng), base.mean, x, y, rows, seeds, np.array(factors, np.float32))
    return require_finite([layer.numpy() for layer in end], "--sgld_rate")


@tf.function
def _chain(weights: Any, centre: Any, x: Any, y: Any, rows: Any, seeds: Any, factors: Any) -> Any:
    """Return the weights after one step for each batch of `rows`."""
    rate, pull, deviation, cap = tf.unstack(factors)
    for step in tf.range(len(rows)):
        with tf.GradientTape() as tape:
            tape.watch(weights)
            outputs = tf.gather(x, rows[step])
            for depth, layer in enumerate(weights):
                outputs = (tf.nn.relu(outputs) if depth else outputs) @ layer[:-1] + layer[-1]
            loss = bounded_loss(outputs, tf.gather(y, rows[step]), cap)
        moved = []
        for depth, gradient in enumerate(tape.gradient(loss, weights)):
            noise = deviation * kernel_ops.random(tuple(gradient.shape), seeds[step, depth])
            drift = rate * gradient + pull * (weights[depth] - centre[depth])
            moved.append(weights[depth] - drift + noise)
        weights = moved
    return weights


def kl_estimate(losses: np.ndarray, temperature: float) -> float:
    """Return thesis (C.28), from the losses of networks drawn from the prior."""
    return float(-special.logsumexp(-temperature * losses, b=1 / len(losses)))


def gibbs_curves(space: Workspace) -> Result:
    """Return the errors and three bounds at each temperature, for both kinds of label."""
    curves = space.map(functools.partial(_curve, space), ("true", "random"))
    return {"optimistic": True, "curves": curves}


def _curve(space: Workspace, labels: str) -> Result:
    """Return the points for one kind of label."""
    settings, delta = space.settings(Langevin), space.settings(Confidence).delta
    problem, n = _problem(space, labels), settings.size
    mean = _sample(space, problem, settings.prior_temperature)["weights"]
    prior = isotropic(mean, settings.prior_deviation**2)
    temperatures = sorted(set(settings.temperatures))
    chains = space.map(
        lambda temperature: [_sample(space, problem, temperature, base) for base in (None, prior)],
        track(temperatures, f"SGLD, {labels} labels"),
    )
    rng = space.random("prior draws", labels)
    draws = (mlp.activations(prior.sample(rng), problem.x) for _ in range(settings.prior_draws))
    losses = np.array([bounded_loss(d[-1], problem.y, settings.loss_cap) for d in draws], float)
    bound = functools.partial(private_prior_bound, n=n, delta=delta)
    points = []
    for temperature, (own, second) in zip(temperatures, chains, strict=True):
        risk, kl = own["train_error"], kl_estimate(losses, temperature)
        points.append(
            {
                "temperature": temperature,
                "train_error": risk,
                "test_error": own["test_error"],
                "lever": lever_bound(
                    risk, inverse_temperature=temperature, n=n, delta=delta, as_printed=True
                ),
                "private_sample": bound(risk, kl=0, epsilon=gibbs_epsilon(temperature, n=n)),
                "second_train_error": second["train_error"],
                "kl_estimate": kl,
                "private_prior": bound(
                    second["train_error"],
                    kl=kl,
                    epsilon=gibbs_epsilon(settings.prior_temperature, n=n),
                ),
            }
        )
    return {"labels": labels, "points": points}


def _problem(space: Workspace, labels: str) -> Problem:
    """Return the first examples of MNIST, with their "true" labels or with "random" ones."""
    size, images = space.settings(Langevin).size, images_of(space, "mnist")
    if size > len(images.y_train):
        raise UserError(f"--sgld_size is {size}, but MNIST has {len(images.y_train)} examples.")
    arrays, rng = [], space.random("random labels")
    for x, y in ((images.x_train, images.y_train), (images.x_test, images.y_test)):
        x, y = x[:size], y[:size]
        if labels == "random":
            y = rng.integers(10, size=len(y))
        arrays += [np.divide(x.reshape(len(x), -1), 255, dtype=np.float32), y.astype(np.int32)]
    return Problem(labels, 10, arrays[0], arrays[1], arrays[2], arrays[3], images.digest)


def _sample(
    space: Workspace, problem: Problem, temperature: float, prior: Gaussian | None = None
) -> Result:
    """Return the end of a chain under the Gaussian at zero, or of a shorter one under `prior`."""
    settings = space.settings(Langevin)

    def compute() -> Result:
        rng = space.random("sgld", problem.name, temperature, prior is None)
        start = mlp.initial_weights([problem.x.shape[1], *settings.hidden, 10], rng)
        base = prior or isotropic([np.zeros_like(layer) for layer in start], settings.deviation**2)
        chain = settings
        if prior is not None:
            chain = dataclasses.replace(settings, steps=math.ceil(settings.steps / 4))
        weights = sgld(base, problem.x, problem.y, temperature, chain, rng)
        return {
            "weights": weights,
            "train_error": mlp.error_rate(weights, problem.x, problem.y),
            "test_error": mlp.error_rate(weights, problem.x_test, problem.y_test),
        }

    recipe = settings.as_flags() | {"sgld_temperatures": temperature}
    return space.cached("sgld", [problem.digest, problem.name, recipe, prior is None], compute)
