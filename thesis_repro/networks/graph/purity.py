"""What a user's model must be for any bound to cover it: a fixed function of each example."""

import keras
import numpy as np
import numpy.typing as npt
import tensorflow as tf

from thesis_repro.errors import UserError
from thesis_repro.networks import compat
from thesis_repro.networks.compat import Config, Layer, Nested
from thesis_repro.networks.graph import model_graph
from thesis_repro.networks.graph.model_graph import layer_label

# A prime, so that a layer which folds the batch into another axis cannot keep its size by luck.
PROBE_SIZE = 13


def require_model(model: object, role: str) -> None:
    """Refuse all but a built Keras model whose layers can be followed and treat examples alone.

    `role` is what the message calls the model.
    """
    if not compat.on_tensorflow():
        raise UserError(
            f"This needs Keras on TensorFlow, and here it runs on {keras.backend.backend()}. Set "
            "KERAS_BACKEND=tensorflow before Keras is imported. A saved model loads on any backend."
        )
    if not isinstance(model, keras.Model):
        kind = f"{type(model).__module__}.{type(model).__name__}"
        raise UserError(f"{role} must be a model of Keras {keras.__version__}, not a {kind}.")
    if not model_graph.is_composite(model):
        raise UserError(
            f"{role}, {layer_label(model)}, is a subclass of Model, whose layers cannot be "
            "followed. Rebuild it as a Sequential or Functional model."
        )
    if not model.built or not getattr(model, "inputs", None):
        raise UserError(f"{role} has no known input shape. Start it with keras.Input(shape).")
    for part in compat.parts_of(model):
        if getattr(part, "stateful", False) is True and isinstance(part, keras.layers.RNN):
            raise UserError(
                f"Layer {layer_label(part)} carries state between examples. Set stateful=False."
            )
        if isinstance(part, keras.layers.TextVectorization) and _pads_by_batch(part.get_config()):
            raise UserError(
                f"Layer {layer_label(part)} pads each text to the longest of its batch. Set its "
                "output_sequence_length."
            )


def _pads_by_batch(config: Config) -> bool:
    is_sequence = config["output_mode"] == "int" and config["split"] is not None
    return is_sequence and not (config["output_sequence_length"] or config["ragged"])


def require_pure(layer: Layer, whole: Nested, again: Nested, alone: Nested) -> None:
    """Refuse a layer that is random, keeps state or mixes the examples of a batch.

    `whole` and `again` are its outputs in two runs on the probe, and `alone` is its output for the
    probe's last example by itself.
    """
    if not isinstance(whole, tf.Tensor):
        return
    if not close(whole, again):
        raise UserError(
            f"Layer {layer_label(layer)} is random or keeps state in inference mode, and a bound "
            "needs the same output for the same input. Make it do so only in training."
        )
    if whole.shape[:1] == [PROBE_SIZE] and not close(whole[-1:], alone, scale=whole):
        raise UserError(
            f"Layer {layer_label(layer)} mixes the examples of a batch, and a bound needs each "
            "prediction to depend on its own example alone. Replace that layer."
        )


def close(first: npt.ArrayLike, second: npt.ArrayLike, scale: npt.ArrayLike | None = None) -> bool:
    """Return whether two arrays are equal but for rounding, relative to the size of `scale`.

    Rounding differs with the batch size, and is coarse in 16 bits.
    """
    first, second = np.asarray(first), np.asarray(second)
    if first.dtype.kind in "OSU":
        return np.array_equal(first, second)
    coarse = min(first.dtype.itemsize, second.dtype.itemsize) == 2
    sizes = np.abs(np.asarray(first if scale is None else scale, np.float64))
    size = np.max(sizes, initial=0, where=np.isfinite(sizes))
    room = (0.05 if coarse else 1e-3) * size + 1e-7
    pair = first.astype(np.float64), second.astype(np.float64)
    return first.shape == second.shape and np.allclose(*pair, rtol=0, atol=room, equal_nan=True)
