"""The sum of clipped per-example gradients of any Keras classifier, in inference mode."""

import collections
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from thesis_repro.gibbs.noisy_layers import NoisyLinear, NoisyNormaliser, first_input
from thesis_repro.gibbs.stochastic import Features, StochasticModel
from thesis_repro.networks.compat import Args, Kwargs

# From inputs, labels and the clip, to one sum for each variable.
ClippedSum = Callable[[Features, tf.Tensor, tf.Tensor], Sequence[tf.Tensor]]


class _ExampleGradients(NamedTuple):
    """The gradients of one matrix for each example, perhaps only as factors of a product."""

    squared_norms: tf.Tensor
    factors: list[tf.Tensor]  # with the examples first
    weighted_sum: Callable[..., tf.Tensor]  # of a weight for each example, and the factors


def dense_norms(inputs: tf.Tensor, errors: tf.Tensor, has_bias: bool) -> tf.Tensor:
    """Return the squared norm of each example's gradient for a Dense layer that is used once.

    The gradient is the outer product of an input a and an error g, so its norm is |a| |g|.
    """
    bias_input = 1.0 if has_bias else 0.0
    return (_squared_norms(inputs) + bias_input) * _squared_norms(errors)


def model_clipped_sum(network: StochasticModel, matrices: Sequence[tf.Variable]) -> ClippedSum:
    """Return a function that clips each example's gradient and sums them (thesis, Algorithm 1).

    It takes a whole batch at once if we know each layer's computation, and else one example at a
    time.
    """
    if not network.per_example:
        return functools.partial(_one_at_a_time, network, matrices)

    def clipped_sum(features: Features, y: tf.Tensor, clip: tf.Tensor) -> list[tf.Tensor]:
        # Some of TensorFlow's operations fail on an empty batch.
        return tf.cond(
            tf.size(y) > 0,
            lambda: _at_once(network, matrices, features, y, clip),
            lambda: [tf.zeros(matrix.shape) for matrix in matrices],
        )

    return clipped_sum


@tf.autograph.experimental.do_not_convert  # it cannot read all that TF-Privacy calls
def _at_once(
    network: StochasticModel,
    matrices: Sequence[tf.Variable],
    features: Features,
    y: tf.Tensor,
    clip: tf.Tensor,
) -> list[tf.Tensor]:
    """Return the clipped sum from one backward pass.

    That pass gives the error at every use of a layer, and each example's gradient follows from its
    errors and its inputs.
    """
    inputs: dict[int, list[tf.Tensor]] = collections.defaultdict(list)
    probes: dict[int, list[tf.Tensor]] = collections.defaultdict(list)

    def run_noisy(
        index: int, noisy: NoisyLinear | NoisyNormaliser, args: Args, kwargs: Kwargs
    ) -> tf.Tensor:
        given = first_input(args, kwargs)
        x, matrix = tf.cast(given, tf.float32), tf.convert_to_tensor(matrices[index])
        if isinstance(noisy, NoisyLinear):
            probe = outputs = noisy.transform(x, matrix)
            tape.watch(probe)
        else:
            # It has so few weights that each example can have a copy, with a gradient of its own.
            probe = tf.tile(matrix[None], (tf.shape(x)[0], 1, 1))
            tape.watch(probe)
            outputs = noisy.transform(x, probe)
        inputs[index].append(x)
        probes[index].append(probe)
        return noisy.finish(given, outputs)

    with tf.GradientTape(watch_accessed_variables=False) as tape:
        loss = _summed_loss(network, y, network.outputs(features, run_noisy))
    errors = tape.gradient(loss, dict(probes), unconnected_gradients="zero")
    found = [
        _linear_gradients(noisy, inputs[index], errors[index])
        if isinstance(noisy, NoisyLinear)
        else _explicit(*errors[index])
        for index, noisy in enumerate(network.noisy_layers)
    ]
    # Not add_n, whose order of summing varies from run to run.
    scale = _clip_scale(tf.sqrt(tf.reduce_sum([g.squared_norms for g in found], axis=0)), clip)
    factors = [g.factors for g in found]
    # An example that overflowed has the weight 0, which would not cancel a NaN.
    factors = tf.cond(
        tf.reduce_all(scale > 0),
        lambda: factors,
        lambda: tf.nest.map_structure(functools.partial(_zero_unless, scale > 0), factors),
    )
    return [g.weighted_sum(scale, *own) for g, own in zip(found, factors, strict=True)]


def _linear_gradients(
    noisy: NoisyLinear, inputs: Sequence[tf.Tensor], errors: Sequence[tf.Tensor]
) -> _ExampleGradients:
    """Return a Dense layer's or a convolution's gradients, given each use's input and error."""
    if not noisy.meets_once:
        uses = zip(inputs, errors, strict=True)
        return _explicit(*[noisy.gradient_of_each(x, error) for x, error in uses])
    has_bias = noisy.layer.use_bias

    def weighted_sum(scale: tf.Tensor, x: tf.Tensor, error: tf.Tensor) -> tf.Tensor:
        error *= scale[:, None]
        for_kernel = tf.matmul(x, error, transpose_a=True)
        if not has_bias:
            return for_kernel
        return tf.concat([for_kernel, tf.reduce_sum(error, axis=0, keepdims=True)], axis=0)

    (x,), (error,) = inputs, errors
    return _ExampleGradients(dense_norms(x, error, has_bias), [x, error], weighted_sum)


def _explicit(*uses: tf.Tensor) -> _ExampleGradients:
    """Return gradients that are written out in full, summed over the uses of their layer."""
    gradients = functools.reduce(tf.add, uses)
    return _ExampleGradients(
        _squared_norms(gradients), [gradients], functools.partial(tf.tensordot, axes=1)
    )


def _one_at_a_time(
    network: StochasticModel,
    matrices: Sequence[tf.Variable],
    features: Features,
    y: tf.Tensor,
    clip: tf.Tensor,
) -> list[tf.Tensor]:
    """Return the clipped sum from a backward pass for each example, which suits any layer."""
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


def _clip_scale(norm: tf.Tensor, clip: tf.Tensor) -> tf.Tensor:
    """Return the factor that brings a gradient of this norm within the clip.

    It is 0 for a gradient that overflowed, so that its example adds nothing.
    """
    return tf.where(tf.math.is_finite(norm), clip / tf.maximum(clip, norm), 0.0)


def _zero_unless(kept: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """Return the values with zeros for the examples that are not `kept`."""
    return tf.where(tf.reshape(kept, (-1, *[1] * (values.shape.rank - 1))), values, 0.0)


def _squared_norms(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(values), axis=[*range(1, values.shape.rank)])


def _summed_loss(network: StochasticModel, y: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
    logits = network.classifier.logits(outputs)
    return tf.reduce_sum(network.classifier.task.surprise(logits, y))
