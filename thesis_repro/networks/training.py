"""Ordinary training by minibatches."""

import functools
import math
from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.errors import UserError
from thesis_repro.networks import compat, kernel_ops, mlp
from thesis_repro.networks.compat import Nested
from thesis_repro.progress import track

# The loss of a batch, from its inputs, its labels and a seed for stateless noise.
BatchLoss = Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor]


def cross_entropy(logits: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """Return the mean cross-entropy of a batch, for labels that are whole numbers."""
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))


class Minimiser:
    """Minibatch descent on one loss. It compiles once, however often it runs."""

    def __init__(
        self,
        loss: BatchLoss,
        variables: Sequence[tf.Variable],
        optimizer: keras.optimizers.Optimizer,
        after_step: Callable[[], None] = lambda: None,
    ) -> None:
        watched = [compat.raw(variable) for variable in variables]
        compat.prepare(optimizer, variables)

        def epoch(
            x: tf.Tensor, y: tf.Tensor, order: tf.Tensor, batch_size: tf.Tensor, key: tf.Tensor
        ) -> None:
            for start in tf.range(0, tf.size(order, tf.int64), batch_size):
                # One step at a time, so that a layer's own random state advances in order.
                tf.autograph.experimental.set_loop_options(parallel_iterations=1)
                rows = order[start : start + batch_size]
                with tf.GradientTape(watch_accessed_variables=False) as tape:
                    tape.watch(watched)
                    inputs = tf.nest.map_structure(functools.partial(tf.gather, indices=rows), x)
                    value = loss(inputs, tf.gather(y, rows), tf.stack([key, start]))
                gradients = tape.gradient(value, watched)
                optimizer.apply_gradients(list(zip(gradients, variables, strict=True)))
                after_step()

        self._epoch = tf.function(epoch, reduce_retracing=True)

    def run(
        self,
        x: Nested,
        y: np.ndarray,
        *,
        epochs: int,
        batch_size: int,
        rng: np.random.Generator,
        label: str = "training",
    ) -> None:
        """Train for this many epochs, each in a new random order."""
        inputs = tf.nest.map_structure(kernel_ops.share, x)
        for _ in track(range(epochs), label):
            key = rng.integers(2**62)
            self.follow(inputs, y, rng.permutation(len(y)), batch_size, key)

    def follow(
        self,
        x: Nested,
        y: np.ndarray,
        order: np.ndarray,
        batch_size: int,
        key: int | np.integer = 0,
    ) -> None:
        """Take the rows in this order. A loss with noise in it needs a new `key` each time."""
        self._epoch(x, y, order, tf.constant(batch_size, tf.int64), tf.constant(key, tf.int64))


def batches(n: int, length: int, rng: np.random.Generator) -> np.ndarray:
    """Return `length` of the `n` rows' numbers, from one shuffled epoch after another."""
    epochs = math.ceil(length / n)
    return np.concatenate([rng.permutation(n) for _ in range(epochs)])[:length]


def require_finite(weights: mlp.Weights, rate_name: str) -> mlp.Weights:
    """Return the weights, or refuse them if training diverged and name the rate to lower."""
    if not mlp.is_finite(weights):
        raise UserError(f"Training diverged: the weights are not finite. Lower {rate_name}.")
    return weights
