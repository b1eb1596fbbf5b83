"""DP-SGD (thesis, Algorithm 1) with Poisson sampling and fast clipping."""

import dataclasses
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import tensorflow as tf

from thesis_repro.bounds.accounting import Mechanism
from thesis_repro.dp.clipping import ClippedSum, model_clipped_sum
from thesis_repro.gibbs.stochastic import Features, StochasticModel
from thesis_repro.progress import track


@dataclasses.dataclass(frozen=True)
class Recipe:
    """One run. The certificate depends on `mechanism` alone; the rest affects only the error."""

    mechanism: Mechanism
    rate: float
    clip: float = 1.0
    averaged_fraction: float = 0.0  # the output is the mean of this last part of the iterates


class PrivateTrainer:
    """Trains these variables, on inputs of the given spec. It compiles once for all its runs."""

    def __init__(self, variables: Sequence[Any], summed: ClippedSum, inputs: Any) -> None:
        self._variables, self._inputs = variables, inputs
        self._sizes = [int(tf.size(variable)) for variable in variables]
        # An open batch dimension: Poisson batches vary in size, and may be empty.
        batch, scalar = (inputs, tf.TensorSpec([None], tf.int32)), tf.TensorSpec([])
        clipped_sum = tf.function(summed, input_signature=[*batch, scalar])

        @tf.function(input_signature=[*batch, scalar, tf.TensorSpec([None]), scalar])
        def step(x: Any, y: tf.Tensor, clip: tf.Tensor, noise: tf.Tensor, size: tf.Tensor) -> None:
            parts = clipped_sum(x, y, clip), tf.split(noise, self._sizes)
            for variable, total, normal in zip(variables, *parts, strict=True):
                variable.assign_sub(size * (total + tf.reshape(normal, variable.shape)))

        self.clipped_sum, self._step = clipped_sum, step

    @classmethod
    def of(cls, network: StochasticModel, features: Features) -> "PrivateTrainer":
        """For the matrices of a network's sites, on features like these."""
        variables = [tf.Variable(matrix) for matrix in network.mean]
        specs = [tf.TensorSpec([None, *tensor.shape[1:]], tensor.dtype) for tensor in features]
        return cls(variables, model_clipped_sum(network, variables), specs)

    def train(
        self,
        start: Sequence[np.ndarray],
        x: Any,
        y: np.ndarray,
        recipe: Recipe,
        rng: np.random.Generator,
        label: str = "DP-SGD",
    ) -> list[np.ndarray]:
        """The weights that one run outputs. `start` must not depend on the data."""
        mechanism = recipe.mechanism
        for variable, values in zip(self._variables, start, strict=True):
            variable.assign(values)
        # The expected batch size, because the actual one would leak and could be zero.
        size = tf.constant(recipe.rate / (mechanism.sampling_rate * len(y)), tf.float32)
        clip = tf.constant(recipe.clip, tf.float32)
        averaged = max(1, round(recipe.averaged_fraction * mechanism.steps))
        totals = [tf.zeros_like(variable) for variable in self._variables]
        draws = self._draws(x, y, recipe, rng)
        for remaining in track(range(mechanism.steps, 0, -1), label):
            inputs, labels, noise = next(draws)
            self._step(inputs, labels, clip, noise, size)
            if remaining <= averaged:
                totals = [t + v for t, v in zip(totals, self._variables, strict=True)]
        return [total.numpy() / np.float32(averaged) for total in totals]

    def _draws(
        self, x: Any, y: np.ndarray, recipe: Recipe, rng: np.random.Generator
    ) -> Iterator[tuple[tf.Tensor, ...]]:
        def draw() -> tuple[tf.Tensor, ...]:
            rows = poisson_batch(len(y), recipe.mechanism.sampling_rate, rng)
            noise = rng.standard_normal(sum(self._sizes), np.float32)
            noise *= recipe.mechanism.noise_multiplier * recipe.clip
            batch = tf.nest.map_structure(
                lambda a, s: tf.constant(a[rows], s.dtype), x, self._inputs
            )
            return batch, tf.constant(y[rows], tf.int32), tf.constant(noise)

        # The noise costs about as much as the gradients, so the next step's is drawn meanwhile.
        with ThreadPoolExecutor(1) as pool:
            pending = pool.submit(draw)
            for _ in range(recipe.mechanism.steps - 1):
                ready, pending = pending.result(), pool.submit(draw)
                yield ready
            yield pending.result()


def poisson_batch(n: int, sampling_rate: float, rng: np.random.Generator) -> np.ndarray:
    """Rows that each joined the batch independently, as the accountant assumes."""
    return np.flatnonzero(rng.random(n) < sampling_rate)


def sampling_rate(batch_size: int, n: int) -> float:
    return min(1.0, batch_size / n)
