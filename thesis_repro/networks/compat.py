"""The differences between the two stacks, decided by what is installed."""

import importlib
import importlib.util
import inspect
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import keras
import numpy as np
import tensorflow as tf

# In Keras 3 a plain operation, such as a sum, can stand in a model wherever a layer can.
Layer: TypeAlias = keras.layers.Layer
# A tensor of a model that is being built. Keras 2 has no public name for its class.
Symbolic: TypeAlias = "keras.KerasTensor"
# One tensor, or lists and dictionaries of them to any depth, as a layer may take or return.
Nested: TypeAlias = Any
# The positional and the named arguments of one call of a layer.
Args: TypeAlias = tuple[Nested, ...]
Kwargs: TypeAlias = dict[str, Nested]
# The shape that Keras hands to a layer, with None for a size that is not known.
Shape: TypeAlias = tf.TensorShape
# What a layer's `get_config` returns.
Config: TypeAlias = dict[str, Any]

KERAS_MAJOR = int(keras.__version__.split(".")[0])
HAS_TF_PRIVACY = KERAS_MAJOR == 2 and importlib.util.find_spec("tensorflow_privacy") is not None

# Keras 2 still has optimizers with fused kernels, which are faster on a CPU for large layers.
FUSED = keras.optimizers.legacy if KERAS_MAJOR == 2 else keras.optimizers
# These fail on other than small whole numbers. Keras 3's CategoryEncoding takes any.
TAKE_INDICES: tuple[type[Layer], ...] = (keras.layers.Embedding,)
if KERAS_MAJOR == 2:
    TAKE_INDICES += (keras.layers.CategoryEncoding,)
# Operations on a model's symbolic tensors, which Keras can save and load by itself.
if KERAS_MAJOR == 2:
    asinh, cast, is_nan = tf.math.asinh, tf.cast, tf.math.is_nan
    where, zeros_like = tf.where, tf.zeros_like
else:
    asinh, cast, is_nan = keras.ops.arcsinh, keras.ops.cast, keras.ops.isnan
    where, zeros_like = keras.ops.where, keras.ops.zeros_like


class Call(NamedTuple):
    """One use of a layer in a Functional model, in terms of symbolic tensors."""

    layer: Layer
    args: Args
    kwargs: Kwargs
    outputs: list[Symbolic]


def keras_2() -> ModuleType:
    """Return the Keras that TF-Probability's layers are built in."""
    return keras if KERAS_MAJOR == 2 else importlib.import_module("tf_keras")


def on_tensorflow() -> bool:
    """Return whether Keras uses TensorFlow as its backend."""
    return bool(keras.backend.backend() == "tensorflow")


def raw(variable: "tf.Variable | keras.Variable") -> tf.Variable:
    """Return the TensorFlow variable behind one of Keras's, which a gradient tape can watch."""
    return variable if isinstance(variable, tf.Variable) else variable.value


def prepare(optimizer: keras.optimizers.Optimizer, variables: Sequence[tf.Variable]) -> None:
    """Build the optimizer's own variables, which Keras 3 cannot do inside a compiled loop."""
    if isinstance(optimizer, keras.optimizers.Optimizer):
        optimizer.build(list(variables))


def is_functional(layer: Layer) -> bool:
    """Return whether the layer is a Functional model."""
    return not isinstance(layer, keras.Sequential) and bool(getattr(layer, "_nodes_by_depth", None))


def calls_of(model: keras.Model) -> list[Call]:
    """Return a Functional model's calls, in an order in which they can be run."""
    by_depth = model._nodes_by_depth  # Keras has no public name for it
    calls = []
    for depth in sorted(by_depth, reverse=True):
        for node in by_depth[depth]:
            if node.is_input:
                continue
            if KERAS_MAJOR == 2:
                outputs = tf.nest.flatten(node.outputs)
                calls.append(Call(node.layer, node.call_args, node.call_kwargs, outputs))
            else:
                given = node.arguments
                calls.append(Call(node.operation, given.args, given.kwargs, node.outputs))
    return calls


def parts_of(layer: Layer) -> list[Layer]:
    """Return the layer and all the layers inside it. Keras 3's plain operations hold none."""
    return list(layer._flatten_layers()) if isinstance(layer, keras.layers.Layer) else [layer]


def takes_training(layer: Layer) -> bool:
    """Return whether the layer can tell training from inference."""
    return "training" in inspect.signature(layer.call).parameters


def mask_of(tensor: tf.Tensor) -> tf.Tensor | None:
    """Return the mask that Keras has attached to a tensor, or None."""
    return getattr(tensor, "_keras_mask", None)


def pass_mask(source: tf.Tensor, target: tf.Tensor) -> None:
    """Attach the source's mask to the target, if it has one."""
    if mask_of(source) is not None:
        target._keras_mask = mask_of(source)


def copy_lambda(layer: keras.layers.Lambda) -> keras.layers.Lambda:
    """Return a new Lambda layer round the same function, which a config would hold as bytecode."""
    options = {"name": layer.name, "dtype": layer.dtype_policy}
    return keras.layers.Lambda(
        layer.function, layer._output_shape, layer.mask, layer.arguments, **options
    )


def input_structure(model: keras.Model) -> Nested:
    """Return the inputs as the model was built with them: one alone, a list or a dictionary."""
    if isinstance(model, keras.Sequential):
        return model.inputs[0] if len(model.inputs) == 1 else model.inputs
    return model._nested_inputs if KERAS_MAJOR == 2 else model._inputs_struct


def set_statistics(
    layer: keras.layers.Normalization, mean: np.ndarray, variance: np.ndarray
) -> None:
    """Set the layer's mean and variance, whether it keeps them as variables or in its config."""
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
