"""Context managers that each put a library's plain way in place of one compiled kernel."""

import contextlib
import importlib
import importlib.util
from collections.abc import Iterator
from unittest import mock

import numpy as np
import tensorflow as tf

from benchmarks.timing import Skipped
from thesis_repro.gibbs.noisy_layers import NoisyConvolution, NoisyLinear
from thesis_repro.networks import kernel_ops
from thesis_repro.networks.building.blend import members, trees
from thesis_repro.networks.building.blend.problem import BlendProblem

# The forest that our own kernel grew for the benchmark's one table, with its validation scores.
_grown: list[tuple[trees.Forest, np.ndarray]] = []


@contextlib.contextmanager
def library_normals() -> Iterator[None]:
    """Draw normals with TensorFlow's own generator."""

    def random(shape: kernel_ops.Sizes, seed: tf.Tensor, _: object = None) -> tf.Tensor:
        return tf.random.stateless_normal(shape, seed)

    with mock.patch.object(kernel_ops, "random", random):
        yield


@contextlib.contextmanager
def tensorflow_patches() -> Iterator[None]:
    """Convolve by `extract_patches` and batched products, for a Conv2D without padding."""

    def patches_of(noisy: NoisyConvolution, x: tf.Tensor) -> tf.Tensor:
        size, strides = [1, *noisy.layer.kernel_size, 1], [1, *noisy.layer.strides, 1]
        return tf.image.extract_patches(x, size, strides, [1, 1, 1, 1], "VALID")

    def extend(noisy: NoisyConvolution, x: tf.Tensor) -> tf.Tensor:
        return NoisyLinear.extend(noisy, patches_of(noisy, x))

    def multiply_each(noisy: NoisyConvolution, x: tf.Tensor, matrices: tf.Tensor) -> tf.Tensor:
        patches = patches_of(noisy, x)
        _, height, width, taps = patches.shape
        rows = tf.reshape(patches, (-1, height * width, taps))
        outputs = rows @ matrices[:, :-1] + matrices[:, -1:]
        return tf.reshape(outputs, (-1, height, width, noisy.layer.filters))

    def sample(noisy: NoisyConvolution, *arguments: object) -> tf.Tensor:
        return NoisyLinear.sample(noisy, *arguments)  # type: ignore[arg-type]

    with mock.patch.multiple(
        NoisyConvolution,
        extend=extend,
        sample=sample,
        gradient_of_each=NoisyLinear.gradient_of_each,
        _multiply_each=multiply_each,
    ):
        yield


@contextlib.contextmanager
def scikit_learn_trees() -> Iterator[None]:
    """Fit the folds' forests and the last one by scikit-learn, with the same number of rounds.

    Only the time counts. The blend gets the forest that our own kernel grew in the first call.
    """
    if importlib.util.find_spec("sklearn") is None:
        raise Skipped("tree_growth is timed against scikit-learn, which is not installed")
    ensemble = importlib.import_module("sklearn.ensemble")

    def fit_forest(
        problem: BlendProblem, table: np.ndarray, rng: np.random.Generator
    ) -> tuple[trees.Forest, np.ndarray]:
        if not _grown:
            _grown.append(trees.fit_forest(problem, table, rng))
        rounds, y = len(_grown[0][0].trees), problem.targets[:, 0]
        booster = ensemble.HistGradientBoostingClassifier(
            learning_rate=0.15,
            max_leaf_nodes=16,
            min_samples_leaf=3,
            l2_regularization=3.0,
            max_features=0.5,
            max_bins=64,
            early_stopping=False,
        )
        for fold in problem.folds:
            # A fold goes on for 15 rounds after its best one, and validates each.
            booster.set_params(max_iter=rounds + 15).fit(table[fold.training], y[fold.training])
            list(booster.staged_decision_function(table[fold.validation]))
        booster.set_params(max_iter=rounds).fit(table, y)
        return _grown[0]

    with mock.patch.object(members, "fit_forest", fit_forest):
        yield


def keras_gradients() -> contextlib.AbstractContextManager[object]:
    """Let TensorFlow compute the gradients of the talk's convolutions."""
    return mock.patch("thesis_repro.data_priors.coupling.pooled_outputs", lambda m, x: m(x))
