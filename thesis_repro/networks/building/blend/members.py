"""Fits the three members of a blend, and lets validation decide how much each counts."""

from typing import NamedTuple

import joblib
import numpy as np
from scipy import optimize

from thesis_repro.cores import one_thread_each
from thesis_repro.networks.building.blend.linear import Linear, fit_linear
from thesis_repro.networks.building.blend.perceptron import Perceptrons, fit_perceptrons
from thesis_repro.networks.building.blend.problem import BlendProblem
from thesis_repro.networks.building.blend.trees import Forest, fit_forest
from thesis_repro.networks.training import require_finite
from thesis_repro.wording import argument

# Beside the summed validation loss, this draws the shares towards equality where data is scarce.
_PULL = 2.0
# The least share is above 0, so that the classes do not all tie where nothing can be learnt.
_LEAST_SHARE, _MOST_SHARE = 0.001, 2.0


class Blend(NamedTuple):
    """A model whose scores are the sum of its members' scores, each times its share."""

    linear: Linear
    forest: Forest
    perceptrons: Perceptrons
    shares: np.ndarray


def fit_blend(
    problem: BlendProblem,
    table: np.ndarray,
    epochs: int | None,
    rate: float | None,
    rng: np.random.Generator,
) -> Blend:
    """Fit a blend. The trees split `table`, and `epochs` and `rate` are for the perceptrons."""
    forest_rng, perceptron_rng = rng.spawn(2)
    # Each member has one thread, so the number of cores changes no rounding. An interruption does
    # not wait for joblib's threads, as it would for those of `side_by_side`.
    with one_thread_each():
        fits = joblib.Parallel(min(3, joblib.cpu_count()), backend="threading")(
            [
                joblib.delayed(fit_forest)(problem, table, forest_rng),
                joblib.delayed(_fit_perceptrons_quietly)(problem, epochs, rate, perceptron_rng),
                joblib.delayed(fit_linear)(problem),
            ]
        )
    (forest, forest_scores), (perceptrons, perceptron_scores), (linear, linear_scores) = fits
    require_finite([*perceptrons.arrays, perceptron_scores], argument("rate"))
    shares = best_shares(problem, np.array([linear_scores, forest_scores, perceptron_scores]))
    return Blend(linear, forest, perceptrons, shares)


def _fit_perceptrons_quietly(
    problem: BlendProblem, epochs: int | None, rate: float | None, rng: np.random.Generator
) -> tuple[Perceptrons, np.ndarray]:
    """Fit them without NumPy's warnings of an overflow, which `fit_blend` reports as an error."""
    with np.errstate(over="ignore", invalid="ignore"):
        return fit_perceptrons(problem, epochs, rate, rng)


def best_shares(problem: BlendProblem, scores: np.ndarray) -> np.ndarray:
    """Return the shares that minimise the validation loss, given each member's scores."""
    rows = problem.validation_rows
    targets, weights = problem.targets[rows], problem.weights[rows]
    equal = np.full(len(scores), 1 / len(scores))

    def value_and_gradient(shares: np.ndarray) -> tuple[float, np.ndarray]:
        blended = np.tensordot(shares, scores, 1)
        loss = weights @ problem.objective.losses(blended, targets)
        slopes = weights[:, None] * problem.objective.slopes(blended, targets)
        excess = shares - equal
        value = loss + _PULL * excess @ excess
        gradient = np.tensordot(scores, slopes, 2) + 2 * _PULL * excess
        return value / len(rows), gradient / len(rows)

    bounds = [(_LEAST_SHARE, _MOST_SHARE)] * len(scores)
    # L-BFGS-B can stall far from the minimum here, since the members' scores are so alike.
    found = optimize.minimize(
        value_and_gradient, equal, jac=True, bounds=bounds, method="SLSQP", tol=1e-9
    )
    return np.asarray(found.x)
