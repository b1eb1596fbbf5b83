"""The Monte Carlo engine: an independent network for each example, and a whole grid in one sweep.

A dense layer meets each example once, so its pre-activations are Gaussian given its input, and
sampling them is the same as sampling its weights. One pass over n examples gives n samples.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from thesis_repro.bounds.ledger import Estimate
from thesis_repro.gibbs.posterior import Gaussian
from thesis_repro.networks.losses import is_wrong
from thesis_repro.progress import track

CHUNK = 1000


class _Layer(NamedTuple):
    kernel: tf.Tensor
    bias: tf.Tensor
    variances: tf.Tensor  # stacked over the grid
    input_basis: tf.Tensor | None
    output_basis: tf.Tensor | None


def estimate_risks(
    posteriors: Sequence[Gaussian],
    x: np.ndarray,
    y: np.ndarray,
    *,
    passes: int,
    rng: np.random.Generator,
    label: str = "Monte Carlo",
    chunk: int = CHUNK,
) -> list[Estimate]:
    """Estimate the Gibbs empirical risk of posteriors that differ only in their variances.

    Every example is used exactly `passes` times. The posteriors share their noise, which a union
    bound allows. A tie or a NaN among the logits is an error.
    """
    layers = _stack(posteriors)
    classes = posteriors[0].mean[-1].shape[1]
    if len(x) != len(y) or not len(y) or passes < 1:
        raise ValueError(f"cannot make {passes} passes over {len(x)} inputs and {len(y)} labels")
    if not np.isin(y, range(classes)).all():
        raise ValueError(f"labels must be whole numbers from 0 to {classes - 1}")
    errors = np.zeros(len(posteriors), np.int64)
    for start in track(range(0, len(y), chunk), label):
        inputs = tf.constant(x[start : start + chunk], tf.float32)
        labels = tf.constant(y[start : start + chunk].astype(np.int32))
        seeds = tf.constant(rng.integers(2**63, size=(passes, len(layers), 2)))
        errors += _count_errors(layers, inputs, labels, seeds).numpy()
    return [Estimate(int(count), passes * len(y)) for count in errors]


def _stack(posteriors: Sequence[Gaussian]) -> list[_Layer]:
    layers = []
    for index, mean in enumerate(posteriors[0].mean):
        first = posteriors[0].covariances[index]
        for posterior in posteriors:
            covariance = posterior.covariances[index]
            if (
                posterior.mean[index] is not mean
                or covariance.input_basis is not first.input_basis
                or covariance.output_basis is not first.output_basis
            ):
                raise ValueError("the posteriors of one sweep must share their mean and bases")
        first.require_orthogonal()
        variances = np.stack([p.covariances[index].variances for p in posteriors], dtype=np.float32)
        parts = (mean[:-1], mean[-1], variances, first.input_basis, first.output_basis)
        layers.append(_Layer(*(p if p is None else tf.constant(p, tf.float32) for p in parts)))
    return layers


@tf.function
def _count_errors(layers: list[_Layer], x: tf.Tensor, y: tf.Tensor, seeds: tf.Tensor) -> tf.Tensor:
    first, members = layers[0], len(layers[0].variances)
    # The grid shares the first layer's mean and input statistics.
    first_mean, first_energy = _affine(x, first.kernel, first.bias), _energy(first, x)
    errors = tf.zeros(members, tf.int32)
    for index in tf.range(tf.shape(seeds)[0]):
        noise = [
            tf.random.stateless_normal((len(y), len(layer.bias)), seeds[index, depth])
            for depth, layer in enumerate(layers)
        ]

        def member_errors(member: tf.Tensor, noise: list[tf.Tensor] = noise) -> tf.Tensor:
            outputs = first_mean + _perturbation(first, member, first_energy, noise[0])
            for layer, normal in zip(layers[1:], noise[1:], strict=True):
                inputs = tf.nn.relu(outputs)
                outputs = _affine(inputs, layer.kernel, layer.bias)
                outputs += _perturbation(layer, member, _energy(layer, inputs), normal)
            return tf.reduce_sum(tf.cast(is_wrong(outputs, y), tf.int32))

        counts = tf.map_fn(member_errors, tf.range(members), parallel_iterations=4)
        errors += tf.ensure_shape(counts, [members])
    return errors


def _affine(inputs: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    return tf.nn.bias_add(inputs @ kernel, bias)


def _energy(layer: _Layer, inputs: tf.Tensor) -> tf.Tensor:
    """The squared coordinates of (inputs, 1) on the covariance's axes, as far as they matter."""
    if layer.variances.shape[1] == 1:
        return tf.reduce_sum(tf.square(inputs), axis=1, keepdims=True) + 1
    if layer.input_basis is None:
        return tf.square(inputs)
    return tf.square(_affine(inputs, layer.input_basis[:-1], layer.input_basis[-1]))


def _perturbation(
    layer: _Layer, member: tf.Tensor, energy: tf.Tensor, normal: tf.Tensor
) -> tf.Tensor:
    variances = layer.variances[member]
    if energy.shape[1] < variances.shape[0]:
        # The constant input has no column of its own: its variance is the bias's.
        variance = _affine(energy, variances[:-1], variances[-1])
    else:
        variance = energy @ variances
    noise = tf.sqrt(variance) * normal
    if layer.output_basis is None:
        return noise
    return tf.matmul(noise, layer.output_basis, transpose_b=True)
