"""The inputs of a trained network's last layer: their shape, and linear classifiers on them."""

import bisect
import copy
import dataclasses
from typing import Any

import keras
import numpy as np
from scipy import linalg, stats

from thesis_repro.ch3_privacy.settings import Latent
from thesis_repro.errors import UserError
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.problems import Problem
from thesis_repro.networks import mlp
from thesis_repro.networks.training import Minimiser, cross_entropy, require_finite

_DENSITY_STEPS = 36


def latent_problem(network: TrainedNetwork) -> Problem:
    """The same examples as the last layer sees them. These features have seen the data."""
    problem = network.problem
    x, x_test = (mlp.activations(network.weights, x)[-2] for x in (problem.x, problem.x_test))
    return dataclasses.replace(problem, x=x, x_test=x_test, digest=f"{network.digest} latent")


def generative_layer(x: np.ndarray, y: np.ndarray, classes: int, cutoff: float) -> np.ndarray:
    """The Gaussian classifier with a shared covariance, thesis (3.17), as one dense layer."""
    counts = np.bincount(y, minlength=classes)
    means = np.eye(classes)[y].T @ x / np.maximum(counts, 1)[:, None]
    centred = x - means[y]
    # Dead units make the covariance singular.
    kernel = linalg.pinvh(centred.T @ centred / len(y), rtol=cutoff) @ means.T
    with np.errstate(divide="ignore"):
        bias = np.log(counts / len(y)) - np.sum(means.T * kernel, axis=0) / 2
    return np.vstack([kernel, bias])


def discriminative_layer(
    problem: Problem, settings: Latent, rng: np.random.Generator
) -> np.ndarray:
    """A softmax layer trained afresh by SGD."""
    model = mlp.build_model(mlp.initial_weights([problem.x.shape[1], problem.classes], rng))
    Minimiser(
        lambda x, y, _: cross_entropy(model(x), y),
        model.trainable_variables,
        keras.optimizers.SGD(settings.rate),
    ).run(problem.x, problem.y, epochs=settings.epochs, batch_size=settings.batch_size, rng=rng)
    return require_finite(mlp.join_biases(model.get_weights()), "--latent_rate")[0]


def linear_layer(
    kind: str, problem: Problem, settings: Latent, rng: np.random.Generator
) -> np.ndarray:
    if kind == "generative":
        return generative_layer(problem.x, problem.y, problem.classes, settings.cutoff)
    return discriminative_layer(problem, settings, rng)


def intrinsic_dimension(problem: Problem, settings: Latent, rng: np.random.Generator) -> int:
    """The fewest singular directions that keep a linear classifier's validation error (3.3.3).

    It is found by bisection. Every classifier has the same initial weights and batches.
    """
    directions = _principal_directions(problem.x.astype(np.float64)).astype(np.float32)

    def error(count: int) -> float:
        projection = directions[:, :count] @ directions[:, :count].T
        projected = dataclasses.replace(problem, x=problem.x @ projection)
        layer = linear_layer(settings.classifier, projected, settings, copy.deepcopy(rng))
        return mlp.error_rate([layer], problem.x_test @ projection, problem.y_test)

    allowed = error(len(directions)) + settings.tolerance
    return 1 + bisect.bisect(range(1, len(directions)), False, key=lambda n: error(n) <= allowed)


def class_clouds(problem: Problem, shown: int) -> list[dict[str, Any]]:
    """Classes 0 and 1 on their two principal components, with a kernel density estimate."""
    rows = problem.y < 2
    centred = problem.x[rows] - problem.x[rows].mean(axis=0, dtype=np.float64)
    plane = centred @ _principal_directions(centred)[:, :2]
    return [_cloud(plane[problem.y[rows] == label], label, shown) for label in (0, 1)]


def _principal_directions(x: np.ndarray) -> np.ndarray:
    return linalg.eigh(x.T @ x)[1][:, ::-1]


def _cloud(points: np.ndarray, label: int, shown: int) -> dict[str, Any]:
    if len(points) < 3 or not np.linalg.cond(np.cov(points.T)) < 1e9:
        raise UserError(
            f"Class {label} spans no plane at the last layer's input, so it has no density to "
            "draw. Use more examples or wider layers."
        )
    centre, spread = points.mean(axis=0), points.std(axis=0)
    axes = np.linspace(centre - 3.5 * spread, centre + 3.5 * spread, _DENSITY_STEPS).T
    mesh = np.reshape(np.meshgrid(*axes), (2, -1))
    density = stats.gaussian_kde(points.T)(mesh).reshape(_DENSITY_STEPS, -1)
    offsets = points - centre
    squared_radii = np.sum(offsets * np.linalg.solve(np.cov(offsets.T), offsets.T).T, axis=1)
    return {
        "label": label,
        "mean": centre.tolist(),
        "inside_ellipse": float(np.mean(squared_radii <= stats.chi2.ppf(0.95, 2))),
        "points": points[:shown].T.round(3).tolist(),
        "axes": axes.round(4).tolist(),
        "relative_density": (density / density.max()).round(3).tolist(),
    }
