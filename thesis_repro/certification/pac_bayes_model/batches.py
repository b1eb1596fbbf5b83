"""Read a batch that Keras hands to a `PacBayesModel`, in the forms that an ordinary model takes."""

from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import InputSpec
from thesis_repro.data.labels import CLASSES
from thesis_repro.errors import UserError
from thesis_repro.networks import kernel_ops
from thesis_repro.networks.compat import Nested
from thesis_repro.predictors.keras_model import KerasPredictor


def inputs_in(x: Nested, specs: Sequence[InputSpec]) -> list[tf.Tensor]:
    """Return a tensor for each of the model's inputs, in its order and with its type and rank."""
    names = [spec.name for spec in specs]
    if isinstance(x, Mapping) and set(names) <= set(x):
        given = [x[name] for name in names]
    elif isinstance(x, Mapping) and len(x) > 1:
        raise UserError(f"The model's inputs are named {names}, but the data has {list(x)}.")
    else:
        given = tf.nest.flatten(x)
    if len(given) != len(specs):
        raise UserError(f"The model has {len(specs)} inputs, but the data has {len(given)}.")
    return [_as_specified(part, spec) for part, spec in zip(given, specs, strict=True)]


def labels_in(y: tf.Tensor | None, classifier: KerasPredictor) -> tf.Tensor:
    """Return the labels as our losses take them: a class's number, or a row of numbers."""
    if y is None:
        raise UserError("The data has no labels. Give y, or a tf.data.Dataset of (inputs, label).")
    y, width = tf.convert_to_tensor(y), classifier.classes
    if classifier.loss.task != CLASSES:
        return tf.reshape(tf.cast(y, tf.float32), (-1, width))
    numbered = f"The labels must be the numbers from 0 to {width - 1}, or one-hot rows."
    if y.dtype == tf.string:
        raise UserError(numbered)
    if y.shape.rank == 2 and y.shape[1] == width:
        return tf.argmax(y, axis=1, output_type=tf.int32)
    labels = tf.reshape(tf.cast(y, tf.int32), [-1])
    tf.debugging.Assert(tf.reduce_all((labels >= 0) & (labels < width)), [numbered])
    return labels


def risk_of(outputs: tf.Tensor, labels: tf.Tensor, classifier: KerasPredictor) -> tf.Tensor:
    """Return the batch's mean of the loss that will be bounded, counted as a certificate does."""

    def mean(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        if classifier.loss.task == CLASSES:
            y = np.clip(y, 0, classifier.classes - 1)  # `labels_in` has the better message
        return np.array(classifier.loss.mean(scores, y), np.float32)

    return kernel_ops.call(mean, [tf.stop_gradient(classifier.scores(outputs)), labels], [[]])[0]


def _as_specified(values: Nested, spec: InputSpec) -> tf.Tensor:
    """Return one input's batch with its type, and with or without a last axis of size 1."""
    tensor = tf.convert_to_tensor(values)
    if not spec.is_text:
        tensor = tf.cast(tensor, spec.dtype)
    wanted = tf.TensorShape([None, *spec.shape])
    if tensor.shape.rank == wanted.rank - 1 and wanted[-1] == 1:
        tensor = tensor[..., None]
    elif tensor.shape.rank == wanted.rank + 1 and tensor.shape[-1] == 1:
        tensor = tensor[..., 0]
    if not wanted.is_compatible_with(tensor.shape):
        raise UserError(
            f"The model's input {spec.name!r} takes examples of shape {spec.shape}, but the "
            f"examples in the data have shape {tuple(tensor.shape[1:])}."
        )
    return tf.ensure_shape(tensor, wanted)
