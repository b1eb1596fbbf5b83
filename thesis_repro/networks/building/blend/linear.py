"""The linear member of a blend: ridge-penalised, with the penalty that validates best."""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from thesis_repro.networks.building.blend.problem import BlendProblem

# Each multiplies half the squared norm of the kernel, beside the sum of the examples' losses.
_PENALTIES = (1000.0, 250.0, 60.0, 15.0, 4.0, 1.0, 0.25, 0.06)
_MOST_ITERATIONS = 40


class Linear(NamedTuple):
    """A linear model of the scaled features."""

    kernel: np.ndarray  # features by outputs
    bias: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Return a row of scores for each row of features."""
        return np.asarray(features @ self.kernel + self.bias)


def fit_linear(problem: BlendProblem) -> tuple[Linear, np.ndarray]:
    """Return the mean of the folds' models, and the validation scores.

    The penalty is relaxed step by step, each fit starting from the last, until validation worsens.
    """
    descent = _Descent(problem)
    models = [
        Linear(np.zeros((problem.features.shape[1], problem.outputs), np.float32), problem.baseline)
    ] * len(problem.folds)
    best_models, best_scores = models, _validation_scores(problem, models)
    best_loss = np.inf
    for penalty in _PENALTIES:
        models = descent.run(models, penalty)
        scores = _validation_scores(problem, models)
        loss = problem.validation_loss(scores)
        if not loss < best_loss:
            break
        best_models, best_scores, best_loss = models, scores, loss
    kernel = np.mean([model.kernel for model in best_models], axis=0)
    bias = np.mean([model.bias for model in best_models], axis=0)
    return Linear(kernel, bias), best_scores


def _validation_scores(problem: BlendProblem, models: list[Linear]) -> np.ndarray:
    pairs = zip(models, problem.folds, strict=True)
    return np.concatenate([model.scores(problem.features[f.validation]) for model, f in pairs])


class _Descent:
    """L-BFGS for the models of all the folds at once, so that they share each matrix product."""

    def __init__(self, problem: BlendProblem) -> None:
        self._problem = problem
        folds = len(problem.folds)
        # Each example comes once for each fold, with no weight where that fold leaves it out.
        weights = np.zeros((len(problem.features), folds), np.float32)
        for place, fold in enumerate(problem.folds):
            weights[fold.training, place] = problem.weights[fold.training]
        self._weights = weights.ravel()
        self._targets = np.repeat(problem.targets, folds, axis=0)
        self._energies = np.einsum("ij,ij->j", problem.features, problem.features)

    def run(self, models: list[Linear], penalty: float) -> list[Linear]:
        """Improve these models, one for each fold."""
        # The last row holds the biases, and each fold has its own columns.
        start = np.hstack([np.vstack(model) for model in models])
        # L-BFGS needs far fewer steps in units that give each weight about the same curvature.
        energies = np.append(self._energies, len(self._problem.features))
        units = 1 / np.sqrt(energies / 4 + penalty)[:, None]

        def in_units(point: np.ndarray) -> tuple[float, np.ndarray]:
            matrix = (units * point.reshape(start.shape)).astype(np.float32)
            value, gradient = self._value_and_gradient(matrix, penalty)
            return value, (units * gradient).ravel()

        found = optimize.minimize(
            in_units,
            (start / units).ravel(),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _MOST_ITERATIONS, "ftol": 1e-5},
        )
        matrix = (units * found.x.reshape(start.shape)).astype(np.float32)
        return [Linear(part[:-1], part[-1]) for part in np.hsplit(matrix, len(models))]

    def _value_and_gradient(self, matrix: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
        features, objective = self._problem.features, self._problem.objective
        kernel, bias = matrix[:-1], matrix[-1]
        scores = (features @ kernel + bias).reshape(self._targets.shape)
        loss = np.sum(self._weights * objective.losses(scores, self._targets), dtype=np.float64)
        slopes = self._weights[:, None] * objective.slopes(scores, self._targets)
        slopes = slopes.reshape(len(features), -1)
        gradient = np.vstack([features.T @ slopes + penalty * kernel, slopes.sum(axis=0)])
        return float(loss + penalty * np.sum(kernel**2) / 2), gradient
