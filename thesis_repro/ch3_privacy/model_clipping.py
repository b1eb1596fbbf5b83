"""The sum of clipped per-example gradients of any Keras classifier, in inference mode."""

import functools
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from thesis_repro.ch3_privacy.clipping import ClippedSum, clip_outer_products, clip_scale
from thesis_repro.gibbs.sites import LinearSite, first_input
from thesis_repro.gibbs.stochastic import Features, StochasticModel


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
    return clip_outer_products([inputs[i] for i in order], errors, clip)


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
        scale = clip_scale(norm, clip)
        pairs = zip(totals, gradients, strict=True)
        totals = [total + tf.math.multiply_no_nan(g, scale) for total, g in pairs]
    return totals


def _summed_loss(network: StochasticModel, y: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
    logits = network.classifier.logits(outputs)
    return tf.reduce_sum(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))
