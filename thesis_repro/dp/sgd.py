"""DP-SGD (thesis, Algorithm 1) with Poisson sampling and fast clipping."""

import dataclasses
import weakref
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from thesis_repro.bounds.privacy import Mechanism
from thesis_repro.data.labels import CLASSES
from thesis_repro.dp.clipping import model_clipped_sum
from thesis_repro.gibbs.stochastic import Features, StochasticModel
from thesis_repro.kernels import aligned
from thesis_repro.progress import track

_STEPS_IN_CALL = 20  # of the compiled loop

_StepInput = tuple[list[np.ndarray], np.ndarray, list[np.ndarray]]  # a batch, its labels, and noise


@dataclasses.dataclass(frozen=True)
class Recipe:
    """The settings of one run. Only `mechanism` enters the certificate."""

    mechanism: Mechanism
    rate: float
    clip: float = 1.0
    averaged_fraction: float = 0.0  # the output is the mean of this last part of the iterates


class PrivateTrainer:
    """Trains a network's matrices on features like these. It compiles once for all its runs."""

    def __init__(self, network: StochasticModel, features: Features) -> None:
        self._variables = [tf.Variable(matrix) for matrix in network.mean]
        self._totals = [tf.Variable(matrix) for matrix in network.mean]  # of the averaged iterates
        # An open batch dimension: Poisson batches vary in size, and may be empty.
        self._inputs = [tf.TensorSpec([None, *each.shape[1:]], each.dtype) for each in features]
        if network.classifier.loss.task == CLASSES:
            self._labels = tf.TensorSpec([None], tf.int32)
        else:
            self._labels = tf.TensorSpec([None, network.classifier.classes])
        self._summed = model_clipped_sum(network, self._variables)
        self._source: Iterator[_StepInput] = iter(())
        signature = [tf.TensorSpec([None], tf.bool), tf.TensorSpec([]), tf.TensorSpec([])]
        self._compiled = tf.function(self._steps, input_signature=signature)

    def train(
        self,
        start: Sequence[np.ndarray],
        x: Sequence[np.ndarray],
        y: np.ndarray,
        recipe: Recipe,
        rng: np.random.Generator,
        label: str = "DP-SGD",
    ) -> list[np.ndarray]:
        """Run DP-SGD and return its output weights. `start` must not depend on the data."""
        mechanism = recipe.mechanism
        for variable, total, values in zip(self._variables, self._totals, start, strict=True):
            variable.assign(values)
            total.assign(np.zeros_like(values))
        # The expected batch size, because the actual one would leak and could be zero.
        step_size = tf.constant(recipe.rate / (mechanism.sampling_rate * len(y)), tf.float32)
        clip = tf.constant(recipe.clip, tf.float32)
        averaged = max(1, round(recipe.averaged_fraction * mechanism.steps))
        is_averaged = np.arange(mechanism.steps) >= mechanism.steps - averaged
        self._source = self._draws(x, y, recipe, rng)
        for first in track(range(0, mechanism.steps, _STEPS_IN_CALL), label):
            part = is_averaged[first : first + _STEPS_IN_CALL]
            self._compiled(tf.constant(part), clip, step_size)
        self._source = iter(())
        return [total.numpy() / np.float32(averaged) for total in self._totals]

    def _steps(self, is_averaged: tf.Tensor, clip: tf.Tensor, step_size: tf.Tensor) -> None:
        """Take a step for each entry of `is_averaged`, and add up the iterates that it marks."""
        layout = self._inputs, self._labels, self._variables
        specs = tf.nest.flatten(layout)

        # TensorFlow keeps the callback for good, so it must not keep the trainer and its data.
        trainer = weakref.proxy(self)

        def fetch() -> list[np.ndarray]:
            return tf.nest.flatten(next(trainer._source))

        for is_counted in is_averaged:
            tf.autograph.experimental.set_loop_options(parallel_iterations=1)
            drawn = tf.numpy_function(fetch, [], [spec.dtype for spec in specs])
            drawn = [tf.ensure_shape(a, s.shape) for a, s in zip(drawn, specs, strict=True)]
            x, y, noises = tf.nest.pack_sequence_as(layout, drawn)
            sums = self._summed(x, y, clip)
            for variable, summed, noise in zip(self._variables, sums, noises, strict=True):
                tf.raw_ops.ResourceApplyGradientDescent(
                    var=variable.handle, alpha=step_size, delta=summed + noise
                )
            if is_counted:
                for total, variable in zip(self._totals, self._variables, strict=True):
                    total.assign_add(variable)

    def _draws(
        self, x: Sequence[np.ndarray], y: np.ndarray, recipe: Recipe, rng: np.random.Generator
    ) -> Iterator[_StepInput]:
        """Yield each step's Poisson batch and its Gaussian noise, without end."""
        deviation = recipe.mechanism.noise_multiplier * recipe.clip
        kinds = [spec.dtype.as_numpy_dtype for spec in self._inputs]
        while True:
            rows = poisson_batch(len(y), recipe.mechanism.sampling_rate, rng)
            noise = [aligned.empty(*variable.shape) for variable in self._variables]
            for matrix in noise:
                rng.standard_normal(dtype=np.float32, out=matrix)
                matrix *= np.float32(deviation)
            batch = [
                aligned.take(a, rows).astype(k, copy=False) for a, k in zip(x, kinds, strict=True)
            ]
            yield batch, y[rows].astype(self._labels.dtype.as_numpy_dtype), noise


def poisson_batch(n: int, sampling_rate: float, rng: np.random.Generator) -> np.ndarray:
    """Return a batch that each of `n` rows joins independently, as the accountant assumes."""
    return np.flatnonzero(rng.random(n) < sampling_rate)


def sampling_rate(batch_size: int, n: int) -> float:
    """Return the probability with which a row joins a batch of this expected size."""
    return min(1.0, batch_size / n)
