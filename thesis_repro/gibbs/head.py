"""The best Gaussian over a last Dense layer, by descent on the bound itself.

Its scores are Gaussian, so the Gibbs risk is a one-dimensional integral for each example. That
value only shapes the posterior: the certificate's risk comes from a Monte Carlo estimate.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import linalg, optimize

from thesis_repro.bounds.choices import PRIOR_VARIANCES, nearest_variance
from thesis_repro.bounds.kl import kl_inverse
from thesis_repro.gibbs.posterior import Covariance, Gaussian

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
_MOST_ROTATED = 5000  # inputs; beyond them the eigenvectors take too long
_MOMENT_ROWS = 20_000
_CHUNK = 2000
# Of L-BFGS. Fewer make the fit quicker and its bound looser, but never invalid.
ITERATIONS = 60


class HeadPrior(NamedTuple):
    """The isotropic prior on a last layer, and the other terms of the bound to be minimised."""

    mean: np.ndarray
    variance: float
    is_fixed: bool = False  # otherwise the descent moves the variance along its grid
    nats: float = 15.0  # all that the bound adds to the KL
    n: int | None = None  # of the bound, if the rows are only some of its examples


def fit_head(
    rows: np.ndarray, y: np.ndarray, prior: HeadPrior, class_weights: Sequence[float] | None = None
) -> tuple[Gaussian, float]:
    """Return the posterior with the least bound that descent finds, and the prior's variance.

    `rows` has the layer's inputs, and a column of ones if it has a bias.
    """
    energies, basis = _principal_axes(rows)
    weights = np.take(class_weights, y) if class_weights else np.ones(len(y))
    objective = _Objective(rows, basis, y, (weights / weights.mean()).astype(np.float32), prior)
    # The directions that carry the most noise into the scores start with the least variance.
    shrink = 1 / (1 + 0.002 * len(y) * energies / max(energies.sum(), 1e-30))
    units = np.sqrt(shrink)[:, None] * np.ones(prior.mean.shape)
    start = np.zeros(units.shape) if prior.is_fixed else np.log(units**2)
    point = np.concatenate([np.zeros(units.size), start.ravel(), [math.log(prior.variance)]])
    iterations = ITERATIONS
    if not prior.is_fixed:
        # The prior's variance first moves freely. A short second descent holds it on its grid.
        point = objective.descend(point, units, ITERATIONS, PRIOR_VARIANCES)
        iterations = ITERATIONS // 6
    variance = nearest_variance(math.exp(point[-1]))
    point[-1] = math.log(variance)
    point = objective.descend(point, units, iterations, [variance])
    shifts, log_ratios = point[:-1].reshape(2, *units.shape)
    shift = math.sqrt(variance) * units * shifts
    mean = prior.mean + (shift if basis is None else basis @ shift)
    covariance = Covariance((variance * np.exp(log_ratios)).astype(np.float32), basis)
    return Gaussian([mean.astype(np.float32)], [covariance]), variance


def gibbs_errors(means: tf.Tensor, variances: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """Return each example's probability that independent Gaussian scores name a wrong class.

    With several scores, the integral over the true class's is by Gauss-Hermite quadrature.
    """
    deviations = tf.sqrt(variances + 1e-30)
    if means.shape[1] == 1:
        return _normal_cdf(tf.cast(1 - 2 * y, tf.float32) * (means / deviations)[:, 0])
    mean, deviation = (tf.gather(each, y[:, None], batch_dims=1) for each in (means, deviations))
    own = mean + deviation * _NODES.astype(np.float32)[:, None, None]
    logs = tf.math.log(_normal_cdf((own - means) / deviations) + 1e-20)
    wins = tf.exp(tf.reduce_sum(logs * tf.one_hot(y, means.shape[1], 0.0, 1.0), axis=2))
    weights = (_NODE_WEIGHTS / _NODE_WEIGHTS.sum()).astype(np.float32)
    return 1 - tf.tensordot(weights, wins, 1)


def _normal_cdf(x: tf.Tensor) -> tf.Tensor:
    return 0.5 * tf.math.erfc(-x / math.sqrt(2))


def _principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the rows' mean square along each principal axis, and those axes.

    Very wide rows keep their own axes, for which the basis is None.
    """
    some = rows[:: math.ceil(len(rows) / _MOMENT_ROWS)]
    if rows.shape[1] > _MOST_ROTATED:
        return np.mean(np.square(some), axis=0), None
    energies, basis = linalg.eigh((some.T @ some).astype(np.float64) / len(some), driver="evd")
    return np.maximum(energies, 0), basis.astype(np.float32)


class _Objective:
    """The bound as a function of one vector, the point.

    A point holds the shifts of the mean, then the logarithms of the variances, both in the prior's
    units, and last the logarithm of the prior's variance.
    """

    def __init__(
        self,
        rows: np.ndarray,
        basis: np.ndarray | None,
        y: np.ndarray,
        weights: np.ndarray,
        prior: HeadPrior,
    ) -> None:
        self._n = prior.n or len(y)
        self._rows = len(y)
        self._nats = prior.nats
        self._chunks = []
        self._measure = tf.function(_risk_and_slopes, autograph=False)
        for start in range(0, len(y), _CHUNK):
            part, *labels = (each[start : start + _CHUNK] for each in (rows, y, weights))
            rotated = part if basis is None else part @ basis
            self._chunks.append([tf.constant(a) for a in (rotated, part @ prior.mean, *labels)])

    def descend(
        self, point: np.ndarray, units: np.ndarray, iterations: int, variances: Sequence[float]
    ) -> np.ndarray:
        """Return a better point, whose prior variance lies within the range of `variances`."""
        ends = np.tile([-25.0, 5.0], (len(point), 1))
        ends[: units.size] = -np.inf, np.inf
        ends[-1] = np.log([min(variances), max(variances)])
        # The prior's variance moves every score at once, so it takes far smaller steps.
        steps = np.append(np.ones(len(point) - 1), 0.05)

        def scaled(values: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._evaluate(values * steps, units)
            return self._n * value, self._n * gradient * steps

        found = optimize.minimize(
            scaled,
            point / steps,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(*(ends.T / steps)),
            options={"maxiter": iterations, "maxfun": 2 * iterations, "ftol": 1e-6},
        )
        return np.asarray(found.x * steps)

    def _evaluate(self, point: np.ndarray, units: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the bound at this point, and its gradient."""
        shifts, log_ratios = point[:-1].reshape(2, *units.shape)
        shifts = units * shifts
        given = [tf.constant(a, tf.float32) for a in (shifts, log_ratios, point[-1])]
        parts = [self._measure(*chunk, *given) for chunk in self._chunks]
        risk, *slopes = (np.sum(each, axis=0) / self._rows for each in zip(*parts, strict=True))
        kl = (np.sum(shifts**2) + np.sum(np.expm1(log_ratios) - log_ratios)) / 2
        risk = float(np.clip(risk, 1e-7, 1 - 1e-4))
        bound = min(kl_inverse(risk, (kl + self._nats) / self._n), 1 - 1e-9)
        # From differentiating kl(risk || bound) = budget.
        per_budget = bound * (1 - bound) / (bound - risk)
        per_risk = per_budget * math.log(bound * (1 - risk) / (risk * (1 - bound)))
        per_nat = per_budget / self._n
        gradient = (
            units * (per_risk * slopes[0] + per_nat * shifts),
            per_risk * slopes[1] + per_nat * np.expm1(log_ratios) / 2,
            per_risk * slopes[2],
        )
        return bound, np.concatenate([np.ravel(each) for each in gradient])


def _risk_and_slopes(
    rows: tf.Tensor, prior_scores: tf.Tensor, y: tf.Tensor, weights: tf.Tensor, *point: tf.Tensor
) -> list[tf.Tensor]:
    """Return a chunk's summed Gibbs error, and its gradient for each part of the point."""
    with tf.GradientTape() as tape:
        tape.watch(point)
        shifts, log_ratios, log_variance = point
        means = prior_scores * tf.exp(-log_variance / 2) + rows @ shifts
        each = gibbs_errors(means, tf.square(rows) @ tf.exp(log_ratios), y)
        errors = tf.reduce_sum(weights * each)
    return [errors, *tape.gradient(errors, point)]
