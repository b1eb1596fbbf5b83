"""Writes the members of a blend as Keras's own layers, so that a saved model needs no code of ours.

Each function takes a symbolic tensor and returns the member's symbolic scores. Every fitted number
becomes a trainable weight and none a constant, so that a fresh copy holds nothing of the data.
"""

import keras
import numpy as np
from scipy import linalg

from thesis_repro.networks.building.blend.linear import Linear
from thesis_repro.networks.building.blend.perceptron import Perceptrons
from thesis_repro.networks.building.blend.trees import Forest, Tree
from thesis_repro.networks.compat import Layer, Symbolic

layers = keras.layers

_LEAST_STEP = 2.0**-100  # a steeper slope than 1 over this would come near float32's limit


def dense(x: Symbolic, kernel: np.ndarray, bias: np.ndarray, **options: str) -> Symbolic:
    """Apply a new Dense layer that has these weights."""
    return _applied(layers.Dense(kernel.shape[1], **options), x, kernel, bias)


def linear_scores(x: Symbolic, linear: Linear) -> Symbolic:
    """Apply the linear member as one Dense layer."""
    return dense(x, linear.kernel, linear.bias)


def perceptron_scores(x: Symbolic, perceptrons: Perceptrons) -> Symbolic:
    """Lay the folds' perceptrons side by side as one wide one, whose last layer averages them."""
    first, second, last = perceptrons.kernels
    first_bias, second_bias, last_bias = perceptrons.biases
    x = dense(x, np.hstack(list(first)), first_bias.ravel(), activation="relu")
    x = dense(x, linalg.block_diag(*second), second_bias.ravel(), activation="relu")
    return dense(x, np.vstack(list(last)) / len(last), last_bias.mean(axis=0).ravel())


def forest_scores(x: Symbolic, forest: Forest) -> Symbolic:
    """Compute the trees in four steps: the columns in use, the splits, the leaves and their sum.

    A split's unit is 1 above its threshold and 0 below. A leaf's unit is 1 if all the splits on its
    path go its way, and else 0. Smaller trees are padded with units that have no effect.
    """
    trees = forest.trees
    splits = max(1, *(len(tree.parents) for tree in trees))
    # Column 0 is always in use, so that the layer has a unit even if no tree has a split.
    used = np.unique(np.concatenate([[0], *(tree.columns for tree in trees)]))
    selection = np.zeros((x.shape[1], len(used)), np.float32)
    selection[used, np.arange(len(used))] = 1

    split_kernel = np.zeros((len(used), len(trees), splits), np.float32)
    split_bias = np.zeros((len(trees), splits), np.float32)
    leaf_kernel = np.zeros((len(trees), splits, splits + 1), np.float32)
    leaf_values = np.zeros((len(trees), splits + 1, len(forest.bias)), np.float32)
    for place, tree in enumerate(trees):
        count, slopes = len(tree.parents), _split_slopes(tree)
        split_kernel[np.searchsorted(used, tree.columns), place, np.arange(count)] = slopes
        split_bias[place, :count] = -slopes * tree.thresholds
        leaf_kernel[place, :count, : count + 1] = _paths(tree)
        leaf_values[place, : count + 1] = tree.values
    leaf_bias = 1 - np.sum(leaf_kernel > 0, axis=1)

    x = dense(x, selection, np.zeros(len(used)))
    x = dense(x, split_kernel.reshape(len(used), -1), split_bias.ravel())
    x = layers.ReLU(max_value=1.0)(x)
    # Each tree (b) has its own matrix from its splits (c) to its leaves (d).
    leaves = layers.EinsumDense("abc,bcd->abd", leaf_bias.shape, activation="relu", bias_axes="bd")
    x = _applied(leaves, layers.Reshape(split_bias.shape)(x), leaf_kernel, leaf_bias)
    return dense(layers.Flatten()(x), leaf_values.reshape(-1, len(forest.bias)), forest.bias)


def _split_slopes(tree: Tree) -> np.ndarray:
    """Return slopes at which a split's unit reaches 1 at the next float above its threshold.

    They are powers of two, so their products are exact.
    """
    steps = np.nextafter(tree.thresholds, np.float32(np.inf)) - tree.thresholds
    return np.asarray(1 / np.maximum(steps, _LEAST_STEP))


def _paths(tree: Tree) -> np.ndarray:
    """Return, by split and leaf: 1 if the leaf lies above the split, -1 if below, and else 0."""
    paths = np.zeros((len(tree.parents), len(tree.parents) + 1))
    for split, parent in enumerate(tree.parents):
        paths[:, split + 1] = paths[:, parent]
        paths[split, parent] = -1
        paths[split, split + 1] = 1
    return paths


def _applied(layer: Layer, x: Symbolic, kernel: np.ndarray, bias: np.ndarray) -> Symbolic:
    output = layer(x)  # Keras creates a layer's weights at its first call
    layer.set_weights([kernel.astype(np.float32), bias.astype(np.float32)])
    return output
