"""Loads a user's saved model. Code in the file never runs unasked."""

import contextlib
import json
import logging
import re
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import keras
import numpy as np

# Importing the layers registers them with Keras.
import thesis_repro.networks.locally_connected
import thesis_repro.networks.scattering  # noqa: F401
from thesis_repro.errors import UserError, first_line
from thesis_repro.networks import compat
from thesis_repro.networks.copying import fresh_copy

_STACKS = {2: "thesis", 3: "current"}
_CODE_CLASSES = {"Lambda", "__lambda__", "TFSMLayer", "TensorFlowOpLayer", "TorchModuleWrapper"}
# Keras imports whatever module a file names, and calls what it finds there.
_SAFE_MODULES = re.compile(
    r"(tf_)?keras(\.src)?(\.(legacy\.)?(layers|activations|initializers|regularizers|constraints"
    r"|ops|models|engine|dtype_policies|mixed_precision|applications)(\.\w+)*)?"
    r"|thesis_repro\.networks\.\w+"
)
_SAFE_OPERATIONS = re.compile(
    r"(math|nn|linalg|__operators__)\.[\w.]+|(compat\.v1\.)?(cast|clip_by_value|concat|expand_dims"
    r"|gather|identity|pad|reshape|shape|split|squeeze|stack|tile|transpose|unstack|where)"
)


class _Contents(NamedTuple):
    suffix: str
    config: Any  # None if there are only weights
    keras_major: int


def load_model(path: Path, *, allow_code: bool = False, like: Any = None) -> keras.Model:
    """A file of weights alone is loaded into a copy of the model `like`."""
    contents = _inspect(path, allow_code)
    if not allow_code and (code := _find_code(contents.config)):
        raise UserError(
            f"{path} would run code when loaded: {code}. If you trust the file, add --allow_code. "
            "For classes of your own, call thesis_repro.certify from Python."
        )
    if contents.suffix and contents.config is None and like is None:
        raise UserError(f"{path} holds weights but no architecture. Save it with model.save().")
    try:
        with _named(path, contents.suffix) as named, _quiet():
            if contents.suffix and contents.config is None:
                model = fresh_copy(like, np.random.default_rng(0))
                model.load_weights(str(named))
                return model
            return keras.models.load_model(str(named), compile=False, safe_mode=not allow_code)
    except Exception as error:
        if contents.keras_major != compat.KERAS_MAJOR:
            raise UserError(_other_stack(path, contents.keras_major)) from error
        if unknown := re.search(r"(?:locate \w+|Unknown [\w ]+:) '([^']+)'", _causes(error)):
            raise UserError(
                f"{path} needs your own {unknown[1]!r}. Load the model in Python, where that is "
                "defined, and call thesis_repro.certify."
            ) from error
        raise UserError(f"Keras cannot load {path}: {first_line(error)}") from error


def _inspect(path: Path, allow_code: bool) -> _Contents:
    if (path / "saved_model.pb").exists():
        if compat.KERAS_MAJOR != 2:
            raise UserError(_other_stack(path, 2))
        if not allow_code:
            raise UserError(
                f"{path} is a SavedModel, which can run code. To trust it, --allow_code."
            )
        return _Contents("", None, 2)
    try:
        with path.open("rb") as stream:
            is_zip = stream.read(2) == b"PK"
        if is_zip:
            return _inspect_zip(path)
        if h5py.is_hdf5(path):
            return _inspect_hdf5(path)
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or first_line(error)
        raise UserError(f"Cannot read {path} as a Keras model: {reason}.") from error
    raise UserError(f"{path} is not a .keras or .h5 file. Save the model with model.save().")


def _inspect_zip(path: Path) -> _Contents:
    with zipfile.ZipFile(path) as archive:
        if "model.weights.npz" in archive.namelist():
            raise ValueError("Keras would unpickle its weights; save it again in the default way")
        version = json.loads(archive.read("metadata.json"))["keras_version"]
        return _Contents(".keras", json.loads(archive.read("config.json")), int(version[0]))


def _inspect_hdf5(path: Path) -> _Contents:
    with h5py.File(path, "r") as file:
        config, version = file.attrs.get("model_config"), file.attrs.get("keras_version")
        by_layer_name = "layer_names" in file.attrs
    version = version.decode() if isinstance(version, bytes) else version
    major = int(version[0]) if version else compat.KERAS_MAJOR
    suffix = ".h5" if config or by_layer_name else ".weights.h5"
    return _Contents(suffix, json.loads(config) if config else None, major)


def _find_code(config: Any, layer: str = "the model") -> str | None:
    """Describes the first thing in a model's config that would run code, if there is one."""
    if isinstance(config, dict):
        kind, own = config.get("class_name"), config.get("config")
        settings = own if isinstance(own, dict) else {}
        layer = f"layer {settings['name']!r}" if "name" in settings else layer
        if isinstance(kind, str) and kind in _CODE_CLASSES:
            return f"{layer} is or holds a {kind.strip('_').capitalize()}"
        if kind == "TFOpLambda" and not _SAFE_OPERATIONS.fullmatch(str(settings.get("function"))):
            return f"{layer} calls tf.{settings.get('function')}"
        if (module := config.get("module")) and not _SAFE_MODULES.fullmatch(str(module)):
            return f"{layer} imports {kind!r} from {module!r}"
        if kind == "function" and "." in str(own):
            return f"{layer} calls {own!r}"
        # Loading skips the optimizer, the loss and the metrics.
        config = [value for key, value in config.items() if key != "compile_config"]
    if isinstance(config, list):
        return next(filter(None, (_find_code(item, layer) for item in config)), None)
    return None


def _other_stack(path: Path, major: int) -> str:
    return (
        f"{path} was saved by Keras {major}, and Keras {keras.__version__} cannot load it. Give "
        f"the same arguments to: THESIS_REPRO_STACK={_STACKS.get(major, 'current')} scripts/run"
    )


def _causes(error: BaseException | None) -> str:
    return f"{error} {_causes(error.__cause__ or error.__context__)}" if error else ""


@contextlib.contextmanager
def _named(path: Path, suffix: str) -> Iterator[Path]:
    """Keras picks its reader by the file's name, which must agree with what was inspected."""
    if not suffix:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        yield Path(shutil.copyfile(path, Path(folder) / f"model{suffix}"))


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Without Keras's remarks about optimizers and old formats."""
    logger = logging.getLogger("absl")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logger.setLevel(level)
