"""Ordinary training by minibatches."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from thesis_repro.errors import UserError
from thesis_repro.networks import compat, kernel_ops, mlp
from thesis_repro.progress import track

# The loss of a batch, from its inputs, its labels and a seed for stateless noise.
BatchLoss = Callable[[tf.Tensor, tf.Tensor, tf.Tensor], tf.Tensor]


def cross_entropy(logits: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))


class Minimiser:
    """Minibatch descent on one loss. It compiles once, however often it runs."""

    def __init__(
        self,
        loss: BatchLoss,
        variables: Sequence[tf.Variable],
        optimizer: Any,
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
        x: Any,
        y: np.ndarray,
        *,
        epochs: int,
        batch_size: int,
        rng: np.random.Generator,
        label: str = "training",
    ) -> None:
        inputs = tf.nest.map_structure(kernel_ops.share, x)
        for _ in track(range(epochs), label):
            key = rng.integers(2**62)
            self.follow(inputs, y, rng.permutation(len(y)), batch_size, key)

    def follow(
        self, x: Any, y: np.ndarray, order: np.ndarray, batch_size: int, key: Any = 0
    ) -> None:
        """Take the rows in this order. A loss with noise in it needs a new `key` each time."""
        self._epoch(x, y, order, tf.constant(batch_size, tf.int64), tf.constant(key, tf.int64))


def batches(n: int, length: int, rng: np.random.Generator) -> np.ndarray:
    """This many rows, from one shuffled epoch after another."""
    return np.concatenate([rng.permutation(n) for _ in range(-(-length // n))])[:length]


def require_finite(weights: mlp.Weights, flag: str) -> mlp.Weights:
    if not mlp.is_finite(weights):
        raise UserError(f"Training diverged: the weights are not finite. Lower {flag}.")
    return weights
