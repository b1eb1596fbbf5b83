"""The sum of clipped per-example gradients of any Keras classifier, in inference mode."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from thesis_repro.gibbs.sites import LinearSite, first_input
from thesis_repro.gibbs.stochastic import Features, StochasticModel

# From inputs, labels and the clip, to one sum for each variable.
ClippedSum = Callable[[Any, tf.Tensor, tf.Tensor], Sequence[tf.Tensor]]


def model_clipped_sum(network: StochasticModel, matrices: Sequence[tf.Variable]) -> ClippedSum:
    """Fast clipping where each example meets each weight once, and else one example at a time."""
    dense = all(isinstance(site, LinearSite) and site.meets_once for site in network.sites)
    return functools.partial(_fast if dense else _one_at_a_time, network, matrices)


def _fast(
    network: StochasticModel,
    matrices: Sequence[tf.Variable],
    features: Features,
    y: tf.Tensor,
    clip: tf.Tensor,
) -> list[tf.Tensor]:
    inputs, products = {}, {}

    def at_site(index: int, site: LinearSite, args: Any, kwargs: Any) -> tf.Tensor:
        x = first_input(args, kwargs)
        inputs[index] = site.extend(tf.cast(x, tf.float32))
        products[index] = inputs[index] @ matrices[index]
        return site.finish(x, products[index])

    with tf.GradientTape() as tape:
        loss = _summed_loss(network, y, network.outputs(features, at_site))
    order = range(len(matrices))
    errors = tape.gradient(loss, [products[i] for i in order], unconnected_gradients="zero")
    return _clip_outer_products([inputs[i] for i in order], errors, clip)


def _one_at_a_time(
    network: StochasticModel,
    matrices: Sequence[tf.Variable],
    features: Features,
    y: tf.Tensor,
    clip: tf.Tensor,
) -> list[tf.Tensor]:
    weights = [tf.convert_to_tensor(matrix) for matrix in matrices]
    totals = [tf.zeros_like(matrix) for matrix in weights]
    for row in tf.range(tf.size(y)):
        tf.autograph.experimental.set_loop_options(parallel_iterations=1)
        loss = functools.partial(_summed_loss, network, tf.gather(y, [row]))
        example = [tf.gather(tensor, [row]) for tensor in features]
        gradients = network.gradients(example, weights, loss)
        norm = tf.sqrt(tf.reduce_sum([tf.reduce_sum(tf.square(g)) for g in gradients]))
        scale = _clip_scale(norm, clip)
        pairs = zip(totals, gradients, strict=True)
        totals = [total + tf.math.multiply_no_nan(g, scale) for total, g in pairs]
    return totals


def _clip_outer_products(
    inputs: Sequence[tf.Tensor], errors: Sequence[tf.Tensor], clip: tf.Tensor
) -> list[tf.Tensor]:
    """An example's gradient for a matrix is the outer product of its input a and its error g.

    So its squared norm is |a|^2 |g|^2.
    """
    pairs = list(zip(inputs, errors, strict=True))
    # Not add_n, whose order of summing varies from run to run.
    norm = tf.sqrt(tf.reduce_sum([_row_squares(a) * _row_squares(g) for a, g in pairs], axis=0))
    scale = _clip_scale(norm, clip)
    return [
        tf.matmul(tf.where(scale > 0, a, 0.0), tf.where(scale > 0, scale * g, 0.0), True)
        for a, g in pairs
    ]


def _clip_scale(norm: tf.Tensor, clip: tf.Tensor) -> tf.Tensor:
    """An example whose gradient overflows adds nothing, which is within the clip too."""
    return tf.where(tf.math.is_finite(norm), clip / tf.maximum(clip, norm), 0.0)


def _row_squares(rows: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(rows), axis=1, keepdims=True)


def _summed_loss(network: StochasticModel, y: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
    logits = network.classifier.logits(outputs)
    return tf.reduce_sum(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))
