"""The sum of clipped per-example gradients of a dense network, without forming any of them."""

import collections
import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from thesis_repro.networks import compat, graph

# From inputs, labels and the clip, to one sum for each trainable variable.
ClippedSum = Callable[[Any, tf.Tensor, tf.Tensor], Sequence[tf.Tensor]]


def clipped_sum_for(model: keras.Model) -> ClippedSum:
    """TF-Privacy's fast clipping where it is installed, and our stand-in elsewhere."""
    _require_clippable(model)
    if not compat.HAS_TF_PRIVACY:
        return functools.partial(own_clipped_sum, model)
    # It takes seconds to import, and a run from the cache does not need it.
    from tensorflow_privacy.privacy.fast_gradient_clipping import clip_grads, layer_registry

    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction="sum")
    model.compile(loss=loss)
    registry = layer_registry.make_default_layer_registry()
    return lambda x, y, clip: clip_grads.compute_clipped_gradients_and_outputs(
        model, clip, registry, x, y, clipping_loss=loss
    )[0]


def own_clipped_sum(
    model: keras.Model, x: tf.Tensor, y: tf.Tensor, clip: tf.Tensor
) -> list[tf.Tensor]:
    steps, inputs, products = graph.Graph(model), [], []

    def call(layer: Any, args: Any, _: Any) -> tf.Tensor:
        inputs.append(args[0])
        products.append(args[0] @ layer.kernel + (layer.bias if layer.use_bias else 0))
        return layer.activation(products[-1])

    with tf.GradientTape() as tape:
        tape.watch(x)
        logits = graph.run(steps.steps, {steps.inputs[0]: x}, call)[steps.outputs[0]]
        loss = tf.reduce_sum(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))
    layers = [step.layer for step in steps.steps]
    rows = [
        tf.pad(a, [(0, 0), (0, int(layer.use_bias))], constant_values=1)
        for layer, a in zip(layers, inputs, strict=True)
    ]
    totals, sums = clip_outer_products(rows, tape.gradient(loss, products), clip), {}
    for layer, total in zip(layers, totals, strict=True):
        sums[id(layer.kernel)], sums[id(layer.bias)] = total[: layer.kernel.shape[0]], total[-1]
    return [sums[id(variable)] for variable in model.trainable_variables]


def clip_outer_products(
    inputs: Sequence[tf.Tensor], errors: Sequence[tf.Tensor], clip: tf.Tensor
) -> list[tf.Tensor]:
    """An example's gradient for a matrix is the outer product of its input a and its error g.

    So its squared norm is |a|^2 |g|^2.
    """
    pairs = list(zip(inputs, errors, strict=True))
    # Not add_n, whose order of summing varies from run to run.
    norm = tf.sqrt(tf.reduce_sum([_row_squares(a) * _row_squares(g) for a, g in pairs], axis=0))
    scale = clip_scale(norm, clip)
    return [
        tf.matmul(tf.where(scale > 0, a, 0.0), tf.where(scale > 0, scale * g, 0.0), True)
        for a, g in pairs
    ]


def clip_scale(norm: tf.Tensor, clip: tf.Tensor) -> tf.Tensor:
    """An example whose gradient overflows adds nothing, which is within the clip too."""
    return tf.where(tf.math.is_finite(norm), clip / tf.maximum(clip, norm), 0.0)


def _row_squares(rows: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(rows), axis=1, keepdims=True)


def _require_clippable(model: keras.Model) -> None:
    """Refuse a model on which fast clipping would silently exceed the clip."""
    uses = collections.Counter(step.layer for step in graph.Graph(model).steps)
    for layer, count in uses.items():
        if type(layer) is not keras.layers.Dense or layer.losses:
            raise ValueError(
                f"fast clipping is exact only for plain Dense layers, and {layer.name!r} is a "
                f"{type(layer).__name__}{' with a regulariser' if layer.losses else ''}"
            )
        if layer.activation not in (keras.activations.relu, keras.activations.linear):
            # An arbitrary function could mix the examples of a batch.
            raise ValueError(f"the activation of {layer.name!r} is neither ReLU nor linear")
        if count != 1:
            raise ValueError(f"fast clipping needs each layer used once, and {layer.name!r} is not")
        if len(layer.input.shape) != 2:
            raise ValueError(f"fast clipping needs flat inputs, and {layer.name!r} has none")
