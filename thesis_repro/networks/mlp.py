"""Fully connected ReLU networks, as Keras models and as plain weights."""

import itertools
from collections.abc import Sequence

import keras
import numpy as np

from thesis_repro.metrics.loss import ZERO_ONE

# One float32 matrix for each layer, of shape (inputs + 1, units). Its last row is the bias.
Weights = list[np.ndarray]

# So few rows stay in the processor's cache. The number is a multiple of the heights of BLAS's
# tiles, which otherwise rounds the rows at a chunk's end differently.
_CHUNK = 480


def initial_weights(widths: Sequence[int], rng: np.random.Generator) -> Weights:
    """Return Keras's default weights (Glorot uniform, zero biases), drawn from `rng` alone."""
    weights = []
    for inputs, units in itertools.pairwise(widths):
        limit = np.sqrt(6 / (inputs + units))
        kernel = rng.uniform(-limit, limit, (inputs, units))
        weights.append(np.vstack([kernel, np.zeros(units)]).astype(np.float32))
    return weights


def build_model(weights: Weights) -> keras.Model:
    """Return a Keras model with these weights, whose outputs are logits."""
    inputs = outputs = keras.Input((len(weights[0]) - 1,))
    for depth, layer in enumerate(weights, 1):
        activation = "relu" if depth < len(weights) else None
        outputs = keras.layers.Dense(layer.shape[1], activation)(outputs)
    model = keras.Model(inputs, outputs)
    model.set_weights(split_biases(weights))
    return model


def split_biases(weights: Weights) -> list[np.ndarray]:
    """Return the arrays in the order of Keras's variables: kernel, bias, kernel, bias."""
    return [part for layer in weights for part in (layer[:-1], layer[-1])]


def join_biases(parts: Sequence[np.ndarray]) -> Weights:
    """Return one matrix for each kernel and its bias. A convolution has a column per filter."""
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [np.vstack([np.reshape(kernel, (-1, len(bias))), bias]) for kernel, bias in pairs]


def activations(weights: Weights, x: np.ndarray) -> list[np.ndarray]:
    """Return the input of every layer, and then the logits."""
    values = [x]
    for depth, layer in enumerate(weights, 1):
        output = values[-1] @ layer[:-1]
        output += layer[-1]
        if depth < len(weights):
            np.maximum(output, 0, out=output)
        values.append(output)
    return values


def logits_of(weights: Weights, x: np.ndarray) -> np.ndarray:
    """Return the logits alone, without holding the hidden layers of all the examples at once."""
    chunks = np.split(x, range(_CHUNK, len(x), _CHUNK))
    return np.concatenate([activations(weights, chunk)[-1] for chunk in chunks])


def margins(logits: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return, for each example, the true class's logit minus the best of the others."""
    is_true = np.eye(logits.shape[1], dtype=bool)[y]
    return logits[is_true] - np.where(is_true, -np.inf, logits).max(axis=1)


def error_rate(weights: Weights, x: np.ndarray, y: np.ndarray) -> float:
    """Return the share of the examples that the network gets wrong."""
    return ZERO_ONE.mean(logits_of(weights, x), y)


def squared_distance(first: Weights, second: Weights) -> float:
    """Return the squared Euclidean distance between two networks, summed in float64."""
    pairs = zip(first, second, strict=True)
    return float(sum(np.sum((a.astype(np.float64) - b) ** 2) for a, b in pairs))


def is_finite(weights: Weights) -> bool:
    """Return whether every weight is finite."""
    return all(np.isfinite(layer).all() for layer in weights)
