"""The parts of a backbone's hash. Saved models and ledgers hold it, so it must never change."""

import inspect
import json
from typing import Any

import keras
import numpy as np

from thesis_repro.networks.compat import Config, Layer
from thesis_repro.store.hashing import digest_arrays

# These change nothing in inference, or the layer saves or hashes them apart.
_LEFT_OUT = {"name", "trainable", "dtype", "config_file", "image_shape", "sequence_length"}
_TRAINING_ONLY = ("dropout", "drop_path", "stochastic_depth")


def digest_weights(network: keras.Model) -> str:
    """Return the hash of the network's published weights."""
    # What is interpolated for one size may round otherwise on another machine.
    return digest_arrays(np.asarray(w) for w in network.weights if "interpolated" not in w.name)


def deciding_settings(layer: Layer) -> Config:
    """Return the settings that decide a keras-hub layer's outputs.

    They come from the built layer and not from its files, so a key that nothing reads has no part
    in them. Defaults are left out, so that neither has an argument that keras-hub adds later.
    """
    classes: Any = type(layer).__mro__
    defaults = {
        name: _as_json(parameter.default)
        for kind in reversed(classes)
        for name, parameter in inspect.signature(kind.__init__).parameters.items()
        if parameter.default is not parameter.empty
    }
    settings = {
        name: _as_json(value)
        for name, value in layer.get_config().items()
        if name not in _LEFT_OUT and not any(word in name for word in _TRAINING_ONLY)
    }
    changed = {name: value for name, value in settings.items() if value != defaults.get(name)}
    return {"class": type(layer).__name__, **changed}


def _as_json(value: Any) -> Any:
    """Return plain data, in which a tuple equals a list of the same items."""
    return json.loads(json.dumps(value, default=_described))


def _described(value: Any) -> Any:
    """Return something that JSON can hold in place of a value that it cannot."""
    if isinstance(value, set):
        return sorted(value)
    if inspect.isclass(value):
        return value.__name__
    return keras.saving.serialize_keras_object(value)
