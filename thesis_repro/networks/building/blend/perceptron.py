"""The neural member of a blend: a small perceptron for each fold, stopped early.

The folds' perceptrons train side by side, so every array of weights has the fold as its first axis.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from thesis_repro.networks.building.blend.problem import BlendProblem
from thesis_repro.progress import track

_UNITS = 64
_UNITS_IF_ALONE = 128  # a large table has one fold, and so time for a wider perceptron
_MOST_FIRST_WEIGHTS = 8_000_000  # over all the folds; a very wide table gets fewer units
_BATCH_SIZE = 128
_RATE, _WEIGHT_DECAY = 0.02, 0.3
_INPUTS_AT_FULL_RATE = 100
# Many inputs tend to repeat each other, as pixels do, and then dropping some helps. Few do not.
_MOST_INPUTS_WITHOUT_DROPOUT, _DROPOUT = 200, 0.2
# Validation comes after each stage, which is one pass over the rows within these limits.
_LEAST_STEPS_IN_STAGE, _MOST_STEPS_IN_STAGE = 15, 500
_MOST_STAGES = 40
_PATIENCE = 3  # stages without a better validation loss


class Perceptrons(NamedTuple):
    """Two layers with ReLU and a linear one. The member's scores are the mean over the folds."""

    kernels: list[np.ndarray]  # for each layer: folds by inputs by units
    biases: list[np.ndarray]  # for each layer: folds by 1 by units

    def activations(self, features: np.ndarray) -> list[np.ndarray]:
        """Return each layer's input, and last the scores. `features` has a batch for each fold."""
        found = [features]
        for kernel, bias in zip(self.kernels[:-1], self.biases[:-1], strict=True):
            found.append(np.maximum(found[-1] @ kernel + bias, 0))
        return [*found, found[-1] @ self.kernels[-1] + self.biases[-1]]

    def of_fold(self, fold: int) -> "Perceptrons":
        """Return the perceptron of one fold, whose arrays lack the first axis."""
        return Perceptrons([k[fold] for k in self.kernels], [b[fold] for b in self.biases])

    def copy(self) -> "Perceptrons":
        """Return perceptrons that share no array with these."""
        return Perceptrons([k.copy() for k in self.kernels], [b.copy() for b in self.biases])

    @property
    def arrays(self) -> list[np.ndarray]:
        """The kernels, and then the biases."""
        return [*self.kernels, *self.biases]


def fit_perceptrons(
    problem: BlendProblem, epochs: int | None, rate: float | None, rng: np.random.Generator
) -> tuple[Perceptrons, np.ndarray]:
    """Return the perceptrons, and the validation scores.

    They train for that many `epochs`, or else until validation stops improving.
    """
    descent = _Descent(problem, _initial_weights(problem, rng), rate or _RATE, rng)
    steps_in_epoch = math.ceil(len(problem.folds[0].training) / _BATCH_SIZE)
    if epochs:
        for _ in track(range(epochs), "training"):
            descent.run(steps_in_epoch)
        return descent.average, _validation_scores(problem, descent.average)

    steps_in_stage = min(max(steps_in_epoch, _LEAST_STEPS_IN_STAGE), _MOST_STEPS_IN_STAGE)
    best_loss, best_stage = math.inf, 0
    for stage in track(range(_MOST_STAGES), "training"):
        descent.run(steps_in_stage)
        scores = _validation_scores(problem, descent.average)
        loss = problem.validation_loss(scores)
        if stage == 0 or loss < best_loss:
            best_loss, best_stage, best = loss, stage, (descent.average.copy(), scores)
        if stage >= best_stage + _PATIENCE:
            break
    return best


def gradients_of(
    weights: Perceptrons, problem: BlendProblem, rows: np.ndarray, features: np.ndarray
) -> Perceptrons:
    """Return the gradients of each fold's mean weighted loss.

    `rows` has a batch for each fold, and `features` has what the perceptrons see of those rows.
    """
    *inputs, scores = weights.activations(features)
    all_rows = rows.ravel()
    slopes = problem.objective.slopes(scores.reshape(len(all_rows), -1), problem.targets[all_rows])
    slopes = (slopes * problem.weights[all_rows, None] / rows.shape[1]).reshape(scores.shape)
    gradients = Perceptrons([], [])
    for layer in reversed(range(len(inputs))):
        gradients.kernels.insert(0, inputs[layer].transpose(0, 2, 1) @ slopes)
        gradients.biases.insert(0, slopes.sum(axis=1, keepdims=True))
        if layer > 0:
            slopes = (slopes @ weights.kernels[layer].transpose(0, 2, 1)) * (inputs[layer] > 0)
    return gradients


def _initial_weights(problem: BlendProblem, rng: np.random.Generator) -> Perceptrons:
    folds, width = len(problem.folds), problem.features.shape[1]
    units = _UNITS_IF_ALONE if folds == 1 else _UNITS
    units = max(1, min(units, _MOST_FIRST_WEIGHTS // (folds * width)))
    weights = Perceptrons([], [])
    for inputs, outputs in itertools.pairwise([width, units, units, problem.outputs]):
        kernel = rng.uniform(-1, 1, (folds, inputs, outputs)) / math.sqrt(inputs)
        weights.kernels.append(kernel.astype(np.float32))
        weights.biases.append(np.zeros((folds, 1, outputs), np.float32))
    # A feature that is always 0 here, such as an unknown category, would keep its random weights.
    weights.kernels[0][:, ~problem.features.any(axis=0)] = 0
    weights.biases[-1] += problem.baseline
    return weights


def _validation_scores(problem: BlendProblem, weights: Perceptrons) -> np.ndarray:
    scores = [
        weights.of_fold(place).activations(problem.features[fold.validation])[-1]
        for place, fold in enumerate(problem.folds)
    ]
    return np.concatenate(scores)


class _Descent:
    """AdamW at a constant rate. The `average` of its recent weights is the model.

    Averaging does the job of a falling rate, without knowing beforehand when training will stop.
    """

    def __init__(
        self, problem: BlendProblem, start: Perceptrons, rate: float, rng: np.random.Generator
    ) -> None:
        self.average = start.copy()
        self._problem, self._weights, self._rate, self._rng = problem, start, rate, rng
        self._momenta = [np.zeros_like(array) for array in start.arrays]
        self._mean_squares = [np.zeros_like(array) for array in start.arrays]
        self._steps = 0
        # Adam moves every weight about equally far, which is too much for a unit with many inputs.
        self._rates = [rate] * len(start.arrays)
        self._rates[0] *= min(1, _INPUTS_AT_FULL_RATE / problem.features.shape[1])

    def run(self, steps: int) -> None:
        batches = [
            np.resize(self._rng.permutation(fold.training), (steps, _BATCH_SIZE))
            for fold in self._problem.folds
        ]
        for rows in np.stack(batches, axis=1):
            features = self._problem.features[rows]
            if features.shape[-1] > _MOST_INPUTS_WITHOUT_DROPOUT:
                is_kept = self._rng.random(features.shape[1:], np.float32) >= _DROPOUT
                features *= is_kept * np.float32(1 / (1 - _DROPOUT))
            self._step(gradients_of(self._weights, self._problem, rows, features))

    def _step(self, gradients: Perceptrons) -> None:
        self._steps += 1
        debiasing = math.sqrt(1 - 0.99**self._steps) / (1 - 0.9**self._steps)
        # The average covers about the last fifth of the steps.
        newest_share = 5 / (self._steps + 4)
        for kernel in self._weights.kernels:
            kernel *= 1 - self._rate * _WEIGHT_DECAY
        for array, gradient, rate, momentum, mean_square, average in zip(
            self._weights.arrays,
            gradients.arrays,
            self._rates,
            self._momenta,
            self._mean_squares,
            self.average.arrays,
            strict=True,
        ):
            momentum += 0.1 * (gradient - momentum)
            mean_square += 0.01 * (gradient**2 - mean_square)
            array -= rate * debiasing * momentum / (np.sqrt(mean_square) + 1e-7)
            average += newest_share * (array - average)
