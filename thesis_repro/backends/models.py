"""Take a Keras model to another backend, as a .keras file with the user's own classes beside it."""

from __future__ import annotations

import inspect
import tempfile
import types
import warnings
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from thesis_repro.backends.choice import TENSORFLOW, backend_in_words, current_backend
from thesis_repro.errors import UserError, first_line, quoted
from thesis_repro.wording import argument

if TYPE_CHECKING:
    import keras

_BATCH = 256

# For each copy that has arrived on TensorFlow, the runner of the model that it was made from.
ORIGINALS: weakref.WeakKeyDictionary[keras.Model, Runner] = weakref.WeakKeyDictionary()


class Runner:
    """A runner stays beside a model, and runs it for the process that has its copy."""

    def __init__(self, model: keras.Model) -> None:
        self._model = model

    def outputs(self, inputs: Any) -> np.ndarray:
        """Return the model's first output for these inputs, as its own `predict` gives it."""
        import keras

        try:
            outputs = self._model.predict(inputs, batch_size=_BATCH, verbose=0)
        except Exception as error:
            raise UserError(
                f"The model {quoted(self._model.name)} fails on these inputs on "
                f"{backend_in_words(current_backend())}: {first_line(error)}"
            ) from error
        return np.asarray(keras.tree.flatten(outputs)[0], np.float64)

    def trainable_layers(self) -> dict[int, str]:
        """Return the name of each layer that training changes, by its id. A copy loses that."""
        layers = self._model._flatten_layers(include_self=False)
        return {id(layer): layer.name for layer in layers if layer.trainable_weights}


class Parcel(NamedTuple):
    """A parcel has all that rebuilds a model on another backend.

    Attributes:
        name: The model's name.
        file: The content of its .keras file.
        was_traced: Whether it is a Sequential model that Keras has followed from its input.
        code: The user's classes and functions, under the names that the file has for them.
        history: What `fit` recorded, if it validated. A check looks there for the test set's loss.
        loss: The config of the loss in that history.
        fitted_parts: The names of the models inside it that remember a `fit`. The file forgets
            that, and a check asks about their frozen weights.
        runner: The runner of the model itself, unless that is on TensorFlow.
    """

    name: str
    file: bytes
    was_traced: bool
    code: dict[str, Any]
    history: types.SimpleNamespace | None
    loss: object
    fitted_parts: set[str]
    runner: Runner | None


def pack(model: keras.Model) -> Parcel:
    """Return the parcel for a model, which is not changed."""
    import keras

    for layer in model._flatten_layers():
        if isinstance(layer, keras.layers.TorchModuleWrapper):  # Keras would save it as a pickle
            reason = ValueError(f"its layer {quoted(layer.name)} holds a module of PyTorch")
            raise UserError(cannot_travel(model.name, TENSORFLOW, reason))
    history, loss = _validation_of(model)
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model.save(path := Path(folder) / "model.keras")
            file = path.read_bytes()
            loss_config = keras.saving.serialize_keras_object(loss)
    except OSError:
        raise
    except Exception as error:
        raise UserError(
            f"The model {quoted(model.name)} must be copied to another backend, and Keras cannot "
            f"save it: {first_line(error)} Give each layer of your own a complete get_config()."
        ) from error
    runner = None if current_backend() == TENSORFLOW else Runner(model)
    was_traced = isinstance(model, keras.Sequential) and bool(getattr(model, "inputs", None))
    code = _own_code(model, loss)
    parts = model._flatten_layers(include_self=False)
    fitted = {part.name for part in parts if remembers_training(part)}
    return Parcel(model.name, file, was_traced, code, history, loss_config, fitted, runner)


def unpack(parcel: Parcel) -> keras.Model:
    """Return the model in a parcel, on the backend of this process."""
    import keras

    for name, each in parcel.code.items():
        if ">" in name:  # it was registered, and a file that is saved here must name it alike
            keras.saving.register_keras_serializable(*name.split(">", 1))(each)
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            (path := Path(folder) / "model.keras").write_bytes(parcel.file)
            # `pack` made the file from a live model, whose code has run already.
            model = keras.saving.load_model(path, parcel.code, compile=False, safe_mode=False)
            if parcel.was_traced and not getattr(model, "inputs", None):
                _trace(model)
    except OSError:
        raise
    except Exception as error:
        raise UserError(cannot_travel(parcel.name, current_backend(), error)) from error
    if parcel.history:
        model.history = parcel.history
        model.loss = keras.saving.deserialize_keras_object(
            parcel.loss, parcel.code, safe_mode=False
        )
    for part in model._flatten_layers(include_self=False):
        if isinstance(part, keras.Model) and part.name in parcel.fitted_parts:
            part.history = types.SimpleNamespace(history={}, epoch=[0], params={})
    if parcel.runner is not None:
        ORIGINALS[model] = parcel.runner
    return model


def remembers_training(part: object) -> bool:
    """Tell whether this is a model with a history of `fit`, or with an optimizer that has run."""
    import keras

    if not isinstance(part, keras.Model):
        return False
    epochs = getattr(getattr(part, "history", None), "epoch", None)
    steps = getattr(getattr(part, "optimizer", None), "iterations", 0)
    return bool(epochs or np.array(steps))


def cannot_travel(name: str, backend: str, error: BaseException) -> str:
    """Return the message for a model whose copy fails on this backend."""
    while error.__cause__ or error.__context__:  # Keras wraps a layer's error in the model's
        error = error.__cause__ or error.__context__ or error
    cure = (
        "Write each layer of your own with keras.ops alone, give it a complete get_config(), and "
        "use def in place of lambda."
    )
    if backend == TENSORFLOW:
        cure += f" Or give {argument('holdout')} alone, which needs no copy."
    return (
        f"The model {quoted(name)} cannot be copied to Keras on {backend_in_words(backend)}: "
        f"{first_line(error).rstrip('.')}. {cure}"
    )


def _trace(model: keras.Sequential) -> None:
    """Raise the error of the layer that fails, which a Sequential model hides as it is built."""
    tensor = model._layers[0].output  # that of its Input
    for layer in model.layers:
        tensor = layer(tensor)


def _validation_of(model: keras.Model) -> tuple[types.SimpleNamespace | None, object]:
    """Return the model's history and its loss if `fit` had validation data, and else two Nones."""
    history: Any = getattr(model, "history", None)
    if "val_loss" not in getattr(history, "history", {}):
        return None, None
    recorded = {name: getattr(history, name) for name in ("history", "epoch", "params")}
    return types.SimpleNamespace(**recorded), model.loss


def _own_code(model: keras.Model, loss: object) -> dict[str, Any]:
    """Return the classes and functions in a model and its loss that are not those of Keras."""
    import keras

    saved_kinds = (
        keras.Operation,
        keras.Initializer,
        keras.Regularizer,
        keras.constraints.Constraint,
        keras.Loss,
    )
    parts = [*model._flatten_layers(), *keras.tree.flatten(loss)]
    for layer in model._flatten_layers():
        parts += getattr(layer, "operations", [])
        config = vars(layer)
        parts += [config[name] for name in config if not name.startswith("_") and name != "loss"]
    code = {}
    for part in parts:
        each = type(part) if isinstance(part, saved_kinds) else part
        is_code = isinstance(part, saved_kinds) or inspect.isfunction(part)
        if is_code and not str(each.__module__).startswith(("keras.", "jax.", "torch.")):
            code[keras.saving.get_registered_name(each)] = each
    return code


def as_plain(structure: Any) -> Any:
    """Return inputs in plain dictionaries and lists, in place of those that Keras tracks."""
    if isinstance(structure, Mapping):
        return {name: as_plain(part) for name, part in structure.items()}
    if isinstance(structure, list | tuple):
        return [as_plain(part) for part in structure]
    return structure
