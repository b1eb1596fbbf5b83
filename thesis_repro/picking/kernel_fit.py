"""Fit a kernel classifier to a list of examples that grows, and average its fits."""

import numpy as np
from scipy import linalg, special

_STEPS = 4  # for each refit, which starts from the last one
# The average forgets a fit as the cube of the growth since: after a doubling, an eighth is left.
_FORGETTING = 3


class KernelFit:
    """This is kernel logistic regression, solved by a few kernel ridge regressions in each round.

    The softmax loss curves by at most 1/2 (Boehning 1992). So a ridge regression on the targets
    `scores + 2 (labels - probabilities)` lowers it, and all these regressions have one matrix,
    whose Cholesky factor only gains rows as examples arrive.

    A single fit overreacts to its newest examples, and the errors that this makes elsewhere would
    be picked in their turn. The average of the fits does not, so it needs far fewer picks.

    Attributes:
        weights: The average of the fits, with a row of weights for each example's kernel.
    """

    def __init__(self, classes: int, penalty: float) -> None:
        """Start without examples. The loss is their sum, plus `penalty` / 2 of the squared norm."""
        self._ridge = 2 * penalty
        self._factor = np.zeros((0, 0), np.float32)
        self._labels = np.zeros((0, classes), np.float32)
        self._latest = self._scores = self.weights = self._labels

    def add(self, kernel: np.ndarray, labels: np.ndarray) -> None:
        """Add some examples, and fit again.

        Args:
            kernel: A row for each new example, against all the earlier ones and then the new ones.
            labels: The new examples' classes.
        """
        before, classes = self._labels.shape
        self._extend_factor(kernel)
        self._labels = np.vstack([self._labels, np.eye(classes, dtype=np.float32)[labels]])
        self._scores = np.vstack([self._scores, kernel[:, :before] @ self._latest])
        self._refit()
        kept = np.float32((before / len(self._labels)) ** _FORGETTING)
        earlier = np.pad(self.weights, [(0, len(labels)), (0, 0)])
        self.weights = kept * earlier + (1 - kept) * self._latest

    def _extend_factor(self, kernel: np.ndarray) -> None:
        """Add the new examples' rows to the lower Cholesky factor of the kernel plus the ridge."""
        before, new = len(self._factor), len(kernel)
        factor = np.zeros((before + new, before + new), np.float32, order="F")
        if before:
            factor[:before, :before] = self._factor
            factor[before:, :before] = linalg.solve_triangular(
                self._factor, kernel[:, :before].T, lower=True, check_finite=False
            ).T
        cross = factor[before:, :before]
        rest = kernel[:, before:] - cross @ cross.T + self._ridge * np.eye(new)
        factor[before:, before:] = linalg.cholesky(rest, lower=True)
        self._factor = factor

    def _refit(self) -> None:
        """Take a fixed number of steps, with Nesterov's momentum."""
        ahead = self._scores
        for step in range(_STEPS):
            targets = ahead + 2 * (self._labels - special.softmax(ahead, axis=1))
            self._latest = linalg.cho_solve((self._factor, True), targets, check_finite=False)
            scores = targets - self._ridge * self._latest
            ahead = scores + step / (step + 3) * (scores - self._scores)
            self._scores = scores
