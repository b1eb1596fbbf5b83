"""The differences between the two stacks, decided by what is installed."""

import importlib
import importlib.util
import inspect
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

KERAS_MAJOR = int(keras.__version__.split(".")[0])
HAS_TF_PRIVACY = KERAS_MAJOR == 2 and importlib.util.find_spec("tensorflow_privacy") is not None

# Keras 2 still has optimizers with fused kernels, which are faster on a CPU for large layers.
FUSED = keras.optimizers.legacy if KERAS_MAJOR == 2 else keras.optimizers
# These fail on other than small whole numbers. Keras 3's CategoryEncoding takes any.
TAKE_INDICES = (keras.layers.Embedding, *[keras.layers.CategoryEncoding] * (KERAS_MAJOR == 2))
# Operations on a model's symbolic tensors, which Keras can save and load by itself.
if KERAS_MAJOR == 2:
    asinh, cast, is_nan = tf.math.asinh, tf.cast, tf.math.is_nan
    where, zeros_like = tf.where, tf.zeros_like
else:
    asinh, cast, is_nan = keras.ops.arcsinh, keras.ops.cast, keras.ops.isnan
    where, zeros_like = keras.ops.where, keras.ops.zeros_like


class Call(NamedTuple):
    """One use of a layer in a Functional model, in terms of symbolic tensors."""

    layer: Any
    args: Any
    kwargs: Any
    outputs: list[Any]


def keras_2() -> Any:
    """The Keras that TF-Probability's layers are built in."""
    return keras if KERAS_MAJOR == 2 else importlib.import_module("tf_keras")


def on_tensorflow() -> bool:
    return bool(keras.backend.backend() == "tensorflow")


def raw(variable: Any) -> tf.Variable:
    """The variable that a gradient tape can watch."""
    return variable if isinstance(variable, tf.Variable) else variable.value


def prepare(optimizer: Any, variables: Any) -> None:
    """Keras 3's optimizers cannot make their own variables inside a compiled loop."""
    if isinstance(optimizer, keras.optimizers.Optimizer):
        optimizer.build(list(variables))


def is_functional(layer: Any) -> bool:
    return not isinstance(layer, keras.Sequential) and bool(getattr(layer, "_nodes_by_depth", None))


def calls_of(model: keras.Model) -> list[Call]:
    """A Functional model's calls, in an order that can be run. Keras has no public name for it."""
    by_depth = model._nodes_by_depth
    nodes = [n for depth in sorted(by_depth, reverse=True) for n in by_depth[depth]]
    nodes = [node for node in nodes if not node.is_input]
    if KERAS_MAJOR == 2:
        return [
            Call(n.layer, n.call_args, n.call_kwargs, tf.nest.flatten(n.outputs)) for n in nodes
        ]
    return [Call(n.operation, n.arguments.args, n.arguments.kwargs, n.outputs) for n in nodes]


def parts_of(layer: Any) -> list[Any]:
    """The layer and all the layers inside it. Keras 3's plain operations have none."""
    return list(layer._flatten_layers()) if isinstance(layer, keras.layers.Layer) else [layer]


def takes_training(layer: Any) -> bool:
    """Whether the layer can tell training from inference."""
    return "training" in inspect.signature(layer.call).parameters


def mask_of(tensor: Any) -> Any:
    return getattr(tensor, "_keras_mask", None)


def pass_mask(source: tf.Tensor, target: tf.Tensor) -> None:
    if mask_of(source) is not None:
        target._keras_mask = mask_of(source)


def copy_lambda(layer: Any) -> Any:
    """A Lambda layer round the same function. Its config would hold the function as bytecode."""
    options = {"name": layer.name, "dtype": layer.dtype_policy}
    return keras.layers.Lambda(
        layer.function, layer._output_shape, layer.mask, layer.arguments, **options
    )


def input_structure(model: keras.Model) -> Any:
    """The inputs as the model was built with them: one alone, a list or a dictionary."""
    if isinstance(model, keras.Sequential):
        return model.inputs[0] if len(model.inputs) == 1 else model.inputs
    return model._nested_inputs if KERAS_MAJOR == 2 else model._inputs_struct


def set_statistics(layer: Any, mean: np.ndarray, variance: np.ndarray) -> None:
    """Give a Normalization layer these, whether it keeps them as variables or in its config."""
    if layer.weights:
        layer.adapt_mean.assign(mean.reshape(layer.adapt_mean.shape).astype(np.float32))
        layer.adapt_variance.assign(variance.reshape(layer.adapt_mean.shape).astype(np.float32))
        layer.finalize_state()
        return
    shape = layer.mean.shape
    layer.input_mean, layer.input_variance = (
        values.reshape(shape).squeeze().tolist() for values in (mean, variance)
    )
    layer.mean, layer.variance = (
        tf.constant(values.reshape(shape), layer.compute_dtype) for values in (mean, variance)
    )
