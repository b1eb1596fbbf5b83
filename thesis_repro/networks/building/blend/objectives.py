"""The smooth losses that the members of a blend minimise, in NumPy.

Scores and targets have a row for each example and a column for each output.
"""

from typing import Protocol

import numpy as np
from scipy import special


class Objective(Protocol):
    """A loss with the derivatives that descent and boosting need."""

    def losses(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the loss of each example."""

    def slopes(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the derivative of each example's loss by each of its scores."""

    def curvatures(self, slopes: np.ndarray) -> np.ndarray:
        """Return the curvatures by which a Newton step divides these slopes."""

    def baseline(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return good scores for a model that ignores its inputs."""


class Logistic:
    """Each output is the logit of a yes or a no: one of two classes, or one of several labels."""

    def losses(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return each example's binary cross-entropy, summed over the outputs."""
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        return _sum_of_outputs(softplus - targets * scores)

    def slopes(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the predicted probabilities minus the targets."""
        # This is the sigmoid, in a form that cannot overflow.
        return np.asarray(0.5 + 0.5 * np.tanh(0.5 * scores) - targets)

    def curvatures(self, slopes: np.ndarray) -> np.ndarray:
        """Return the second derivatives, p (1 - p)."""
        return _bernoulli_variances(slopes)

    def baseline(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the logit of how often each target is 1."""
        return np.asarray(special.logit(_smoothed_shares(targets, weights)))


class Softmax:
    """Each output is the logit of one class, and the targets are one-hot."""

    def losses(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return each example's cross-entropy."""
        lowered = _below_largest(scores)
        return np.asarray(
            np.log(_sum_of_outputs(np.exp(lowered))) - _sum_of_outputs(targets * lowered)
        )

    def slopes(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the predicted probabilities minus the targets."""
        odds = np.exp(_below_largest(scores))
        return np.asarray(odds / _sum_of_outputs(odds)[:, None] - targets)

    def curvatures(self, slopes: np.ndarray) -> np.ndarray:
        """Return the diagonal of the second derivatives, p (1 - p)."""
        return _bernoulli_variances(slopes)

    def baseline(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the centred logarithms of the classes' shares."""
        logits = np.log(_smoothed_shares(targets, weights))
        return np.asarray(logits - logits.mean())


class SmoothAbsolute:
    """The absolute error of standardised targets, rounded off near zero (the pseudo-Huber loss)."""

    _ROUNDING = 0.25

    def losses(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return each example's rounded absolute error, summed over the outputs."""
        return _sum_of_outputs(self._distances(scores - targets) - self._ROUNDING)

    def slopes(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the signs of the misses, smoothed near zero."""
        misses = scores - targets
        return np.asarray(misses / self._distances(misses))

    def curvatures(self, slopes: np.ndarray) -> np.ndarray:
        """Return the weights of reweighted least squares, 1 / distance."""
        # The true curvature vanishes so fast for large misses that Newton steps would overshoot.
        return np.asarray(np.sqrt(np.maximum(1 - slopes**2, 0)) / self._ROUNDING)

    def baseline(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the median of each target."""
        return np.asarray(np.median(targets, axis=0))

    def _distances(self, misses: np.ndarray) -> np.ndarray:
        return np.asarray(np.sqrt(misses**2 + self._ROUNDING**2))


def _sum_of_outputs(values: np.ndarray) -> np.ndarray:
    """Sum each row. NumPy's own `sum` is several times slower along so short an axis."""
    return np.asarray(np.einsum("ij->i", values))


def _below_largest(scores: np.ndarray) -> np.ndarray:
    """Subtract each row's largest score, so that no exponential overflows."""
    return np.asarray(scores - np.ascontiguousarray(scores.T).max(axis=0)[:, None])


def _bernoulli_variances(slopes: np.ndarray) -> np.ndarray:
    """Return p (1 - p). The size of a slope is p or 1 - p, as its target is 0 or 1."""
    sizes = np.abs(slopes)
    return np.asarray(sizes * (1 - sizes))


def _smoothed_shares(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return how often each target is 1, kept away from 0 and 1 so that its logit is finite."""
    return np.asarray((weights @ targets + 0.5) / (weights.sum() + 1))
