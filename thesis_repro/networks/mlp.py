"""Fully connected ReLU networks, as Keras models and as plain weights."""

import itertools
from collections.abc import Sequence

import keras
import numpy as np

from thesis_repro.metrics.loss import ZERO_ONE

# One float32 matrix for each layer, of shape (inputs + 1, units). Its last row is the bias.
Weights = list[np.ndarray]


def initial_weights(widths: Sequence[int], rng: np.random.Generator) -> Weights:
    """Keras's default (Glorot uniform, zero biases), drawn from `rng` alone."""
    weights = []
    for inputs, units in itertools.pairwise(widths):
        limit = np.sqrt(6 / (inputs + units))
        kernel = rng.uniform(-limit, limit, (inputs, units))
        weights.append(np.vstack([kernel, np.zeros(units)]).astype(np.float32))
    return weights


def build_model(weights: Weights) -> keras.Model:
    """A Keras model with these weights, whose outputs are logits."""
    inputs = outputs = keras.Input((len(weights[0]) - 1,))
    for depth, layer in enumerate(weights, 1):
        activation = "relu" if depth < len(weights) else None
        outputs = keras.layers.Dense(layer.shape[1], activation)(outputs)
    model = keras.Model(inputs, outputs)
    model.set_weights(split_biases(weights))
    return model


def split_biases(weights: Weights) -> list[np.ndarray]:
    """Kernel, bias, kernel, bias: the order of Keras's variables."""
    return [part for layer in weights for part in (layer[:-1], layer[-1])]


def join_biases(parts: Sequence[np.ndarray]) -> Weights:
    """A convolution's kernel becomes a matrix with one column for each filter."""
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [np.vstack([np.reshape(kernel, (-1, len(bias))), bias]) for kernel, bias in pairs]


def activations(weights: Weights, x: np.ndarray) -> list[np.ndarray]:
    """The input of every layer, then the logits."""
    values = [x]
    for depth, layer in enumerate(weights, 1):
        output = values[-1] @ layer[:-1] + layer[-1]
        values.append(np.maximum(output, 0) if depth < len(weights) else output)
    return values


def margins(logits: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The true class's logit minus the best of the others."""
    is_true = np.eye(logits.shape[1], dtype=bool)[y]
    return logits[is_true] - np.where(is_true, -np.inf, logits).max(axis=1)


def error_rate(weights: Weights, x: np.ndarray, y: np.ndarray) -> float:
    return ZERO_ONE.mean(activations(weights, x)[-1], y)


def squared_distance(first: Weights, second: Weights) -> float:
    pairs = zip(first, second, strict=True)
    return float(sum(np.sum((a.astype(np.float64) - b) ** 2) for a, b in pairs))


def is_finite(weights: Weights) -> bool:
    return all(np.isfinite(layer).all() for layer in weights)
