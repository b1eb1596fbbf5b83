"""The Fisher information of any Keras classifier: its diagonal, and its Kronecker factors.

It shapes posteriors and enters no bound, so an approximation costs only tightness.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import linalg

from thesis_repro.cores import side_by_side
from thesis_repro.gibbs.layer_gaussian import LayerGaussian
from thesis_repro.gibbs.noisy_layers import NoisyLayer, NoisyLinear, first_input
from thesis_repro.gibbs.stochastic import Features, StochasticModel, as_matrix, new_seed, split_seed
from thesis_repro.networks.compat import Args, Kwargs, Nested
from thesis_repro.progress import track

# Beyond these sizes a factor's eigenvectors cost too much to find, or to apply to each kernel.
_WIDEST_DENSE, _WIDEST_SHARED = 4096, 600


class Factor(NamedTuple):
    """The eigenvalues and eigenvectors of one Kronecker factor."""

    values: np.ndarray
    basis: np.ndarray


class Curvature(NamedTuple):
    """One layer's Fisher. Only Dense layers and convolutions of moderate width have factors."""

    diagonal: np.ndarray
    inputs: Factor | None = None
    outputs: Factor | None = None


def model_curvature(
    network: StochasticModel,
    features: Features,
    gaussians: Sequence[LayerGaussian],
    rng: np.random.Generator,
    factors: bool = True,
    dense_batch: int = 100,
) -> list[Curvature]:
    """Return each noisy layer's Fisher, averaged over weights drawn from `gaussians`.

    The labels are drawn from the network's own predictions. Each batch has one draw of weights.
    """

    def moments(
        batch: Features, gaussians: Sequence[LayerGaussian], seed: tf.Tensor, factors: bool
    ) -> list[list[tf.Tensor]]:
        return _moments(network, batch, gaussians, seed, factors)

    size = dense_batch if network.is_dense else 25
    count = len(features[0])
    seeds = {start: new_seed(rng) for start in range(0, count, size)}

    def batch_moments(start: int) -> list[list[tf.Tensor]]:
        batch = [tensor[start : start + size] for tensor in features]
        return network.call(moments, batch, list(gaussians), seeds[start], factors)

    totals = batch_moments(0)  # alone, because it compiles
    others = side_by_side(batch_moments, list(seeds)[1:], network.threads)
    for found in track(others, "curvature", len(seeds) - 1):
        totals = tf.nest.map_structure(tf.add, totals, found)
    means = tf.nest.map_structure(
        lambda total: np.nan_to_num(total.numpy() / count, posinf=0, neginf=0), totals
    )
    return [Curvature(diagonal, *map(eigen_factor, others)) for diagonal, *others in means]


def _moments(
    network: StochasticModel,
    batch: Features,
    gaussians: Sequence[LayerGaussian],
    seed: tf.Tensor,
    factors: bool,
) -> list[list[tf.Tensor]]:
    """Return, for each noisy layer, a batch's summed squared gradient and then any factors."""
    *seeds, label_seed = split_seed(seed, len(gaussians) + 1)
    weights = [gaussian.draw(each) for gaussian, each in zip(gaussians, seeds, strict=True)]
    inputs, products = {}, {}

    def run_noisy(index: int, noisy: NoisyLayer, args: Args, kwargs: Kwargs) -> Nested:
        if not isinstance(noisy, NoisyLinear):
            return noisy.apply(args, kwargs, weights[index])
        x = first_input(args, kwargs)
        inputs[index] = tf.cast(x, tf.float32)
        products[index] = noisy.transform(inputs[index], weights[index])
        return noisy.finish(x, products[index])

    with tf.GradientTape(watch_accessed_variables=False) as tape:
        sources = [
            noisy.variables or [w] for noisy, w in zip(network.noisy_layers, weights, strict=True)
        ]
        tape.watch(sources)
        logits = network.classifier.logits(network.outputs(batch, run_noisy))
        loss = network.classifier.task.sampled_surprise(logits, label_seed)
    gradients, errors = tape.gradient(loss, (sources, products), unconnected_gradients="zero")
    found = []
    for index, noisy in enumerate(network.noisy_layers):
        # With sampled labels the examples' gradients are independent and have mean zero, so the
        # square of their sum estimates the sum of their squares.
        sums = [tf.square(as_matrix(gradients[index], weights[index].shape))]
        if isinstance(noisy, NoisyLinear):
            sums = _linear_moments(noisy, inputs[index], errors[index], sums[0], factors)
        found.append(sums)
    return found


def _linear_moments(
    noisy: NoisyLinear, x: tf.Tensor, errors: tf.Tensor, squares: tf.Tensor, factors: bool
) -> list[tf.Tensor]:
    """Return those sums for a Dense layer or a convolution, from its inputs and errors."""
    widest = _WIDEST_DENSE if noisy.meets_once else _WIDEST_SHARED
    factored = factors and max(squares.shape) <= widest
    if not (factored or noisy.meets_once):
        return [squares]
    rows, errors = noisy.extend(x), tf.reshape(errors, (-1, squares.shape[1]))
    if noisy.meets_once:
        squares = tf.matmul(tf.square(rows), tf.square(errors), transpose_a=True)
    if not factored:
        return [squares]
    positions = tf.cast(tf.shape(rows)[0] / tf.shape(x)[0], tf.float32)
    inputs = tf.matmul(rows, rows, transpose_a=True) / positions
    return [squares, inputs, tf.matmul(errors, errors, transpose_a=True)]


def eigen_factor(factor: np.ndarray) -> Factor:
    """Return the eigenvalues and eigenvectors of a positive semi-definite matrix."""
    values, basis = linalg.eigh(factor.astype(np.float64), driver="evd")
    return Factor(np.maximum(values, 0), np.ascontiguousarray(basis, np.float32))
