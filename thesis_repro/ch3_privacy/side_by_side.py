"""This module runs DP-SGD on a two-class linear softmax, at many noise levels at once."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from thesis_repro.dp.sgd import Recipe, poisson_batch


def train_side_by_side(
    start: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    recipes: Sequence[Recipe],
    rng: np.random.Generator,
) -> np.ndarray:
    """Return a column for each recipe: class 1's weights less class 0's, with the bias last.

    The recipes may differ only in their noise. They share their batches and draws, which makes
    the accuracy smooth in the noise. So the runs are not private together: certify none of them.
    """
    recipe, mechanism = recipes[0], recipes[0].mechanism
    # The two classes' gradients are opposite, and their noise is independent.
    deviations = [math.sqrt(2) * recipe.clip * each.mechanism.noise_multiplier for each in recipes]
    inputs = np.column_stack([x, np.ones(len(x))])
    limits = recipe.clip / (math.sqrt(2) * np.linalg.norm(inputs, axis=1, keepdims=True))
    weights = np.outer(start[:, 1] - start[:, 0], np.ones(len(recipes)))
    for _ in range(mechanism.steps):
        rows = poisson_batch(len(y), mechanism.sampling_rate, rng)
        batch, limit = inputs[rows], limits[rows]
        errors = np.clip(special.expit(batch @ weights) - y[rows, None], -limit, limit)
        summed = 2 * batch.T @ errors + np.outer(rng.standard_normal(len(weights)), deviations)
        weights -= recipe.rate / (mechanism.sampling_rate * len(y)) * summed
    return weights
