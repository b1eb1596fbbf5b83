"""This module describes the inputs of a network's last layer, and fits classifiers to them."""

import bisect
import copy
import dataclasses
import warnings
from collections.abc import Callable
from typing import TypedDict

import keras
import numpy as np
from scipy import linalg, stats

from thesis_repro.ch3_privacy.settings import Latent
from thesis_repro.errors import UserError
from thesis_repro.lab.descent import ObjectiveChange, require_descent, training_loss
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.problems import Problem
from thesis_repro.networks import mlp
from thesis_repro.networks.training import Minimiser, cross_entropy
from thesis_repro.wording import argument

_DENSITY_STEPS = 36


class Cloud(TypedDict):
    """A cloud is one class in the plane of two principal components."""

    label: int
    mean: list[float]
    inside_ellipse: float  # the share inside the fitted Gaussian's 95% ellipse
    points: list[list[float]]  # two rows, of the first examples
    axes: list[list[float]]  # of the grid on which the density is estimated
    relative_density: list[list[float]]


def latent_problem(network: TrainedNetwork) -> Problem:
    """Return the same examples as the last layer sees them. These features have seen the data."""
    problem = network.problem
    x, x_test = (mlp.activations(network.weights, x)[-2] for x in (problem.x, problem.x_test))
    return dataclasses.replace(problem, x=x, x_test=x_test, digest=f"{network.digest} latent")


def generative_layer(x: np.ndarray, y: np.ndarray, classes: int, cutoff: float) -> np.ndarray:
    """Return the Gaussian classifier with a shared covariance, thesis (3.17), as a dense layer.

    Dead units make the covariance singular, so this takes its pseudo-inverse.
    """
    return _gaussian_layer(x, y, classes, lambda covariance: linalg.pinvh(covariance, rtol=cutoff))


def plain_inverse_error(problem: Problem, precision: type[np.floating]) -> float | None:
    """Return the training error of thesis (3.17) with a plain inverse, or None if there is none."""

    def invert(covariance: np.ndarray) -> np.ndarray:
        # What a badly conditioned matrix does to the error is the very question.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", linalg.LinAlgWarning)
            # NumPy would invert in double precision whatever it is given.
            return linalg.inv(covariance.astype(precision))

    try:
        layer = _gaussian_layer(problem.x, problem.y, problem.classes, invert)
    except linalg.LinAlgError:
        return None
    return mlp.error_rate([layer], problem.x, problem.y)


def _gaussian_layer(
    x: np.ndarray, y: np.ndarray, classes: int, invert: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return the layer of thesis (3.17), with this way to invert the shared covariance."""
    counts = np.bincount(y, minlength=classes)
    means = np.eye(classes)[y].T @ x / np.maximum(counts, 1)[:, None]
    centred = x - means[y]
    kernel = invert(centred.T @ centred / len(y)) @ means.T
    with np.errstate(divide="ignore"):
        bias = np.log(counts / len(y)) - np.sum(means.T * kernel, axis=0) / 2
    return np.vstack([kernel, bias])


def discriminative_layer(
    problem: Problem, settings: Latent, rng: np.random.Generator
) -> tuple[np.ndarray, ObjectiveChange]:
    """Return a softmax layer that SGD has trained afresh, and its loss before and after."""
    initial = mlp.initial_weights([problem.x.shape[1], problem.classes], rng)
    model = mlp.build_model(initial)
    Minimiser(
        lambda x, y, _: cross_entropy(model(x), y),
        model.trainable_variables,
        keras.optimizers.SGD(settings.rate),
    ).run(problem.x, problem.y, epochs=settings.epochs, batch_size=settings.batch_size, rng=rng)
    trained = mlp.join_biases(model.get_weights())
    start, end = (training_loss(each, problem.x, problem.y) for each in (initial, trained))
    require_descent(start, end, argument("latent_rate"))
    return trained[0], ObjectiveChange(start=start, end=end)


def intrinsic_dimension(problem: Problem, settings: Latent, rng: np.random.Generator) -> int:
    """Return the fewest singular directions that keep a linear classifier's validation error.

    This is thesis 3.3.3, by bisection. Every classifier has the same initial weights and batches.
    """
    directions = _principal_directions(problem.x.astype(np.float64)).astype(np.float32)

    def error(count: int) -> float:
        projection = directions[:, :count] @ directions[:, :count].T
        projected = dataclasses.replace(problem, x=problem.x @ projection)
        if settings.classifier == "generative":
            layer = generative_layer(projected.x, problem.y, problem.classes, settings.cutoff)
        else:
            layer, _ = discriminative_layer(projected, settings, copy.deepcopy(rng))
        return mlp.error_rate([layer], problem.x_test @ projection, problem.y_test)

    allowed = error(len(directions)) + settings.tolerance
    counts = range(1, len(directions))
    too_few = bisect.bisect(counts, False, key=lambda count: error(count) <= allowed)
    return too_few + 1


def class_clouds(problem: Problem, shown: int) -> list[Cloud]:
    """Return classes 0 and 1 on their two principal components, with their densities."""
    rows = problem.y < 2
    centred = problem.x[rows] - problem.x[rows].mean(axis=0, dtype=np.float64)
    plane = centred @ _principal_directions(centred)[:, :2]
    return [_cloud(plane[problem.y[rows] == label], label, shown) for label in (0, 1)]


def _principal_directions(x: np.ndarray) -> np.ndarray:
    """Return the right singular vectors as columns, the most important first."""
    return linalg.eigh(x.T @ x)[1][:, ::-1]


def _cloud(points: np.ndarray, label: int, shown: int) -> Cloud:
    """Return the cloud of one class, with a Gaussian kernel estimate of its density."""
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
