"""Loads a user's saved model. Code in the file never runs unasked."""

import contextlib
import json
import logging
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import h5py
import keras
import numpy as np
import tensorflow as tf

# Importing the layers registers them with Keras.
import thesis_repro.networks.backbone
import thesis_repro.networks.locally_connected
import thesis_repro.networks.scattering  # noqa: F401
from thesis_repro.errors import UserError, first_line
from thesis_repro.networks import compat
from thesis_repro.networks.graph.copying import fresh_copy, set_weights
from thesis_repro.networks.saved_code import find_code
from thesis_repro.wording import argument

_STACKS = {2: "thesis", 3: "current"}


def load_model(
    path: Path, *, allow_code: bool = False, like: keras.Model | None = None
) -> keras.Model:
    """Return the model in a file or folder. Weights alone go into a copy of the model `like`."""
    with tempfile.TemporaryDirectory() as folder, _quiet():
        try:
            saved = _inspect(path, Path(folder), allow_code)
        except UserError:
            raise
        except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
            reason = getattr(error, "strerror", None) or first_line(error)
            raise UserError(f"Cannot read {path} as a Keras model: {reason}.") from error
        if not allow_code and (code := find_code(saved.config)):
            raise UserError(
                f"{path} would run code when loaded: {code}. If you trust the file, add "
                f"{argument('allow_code')}. For classes of your own, call thesis_repro.certify "
                "from Python."
            )
        if saved.config is None and like is None:
            raise UserError(f"{path} holds weights but no architecture. Save it with model.save().")
        try:
            if saved.config is None:
                return _with_weights_from(fresh_copy(like, np.random.default_rng(0)), saved.path)
            return keras.models.load_model(str(saved.path), compile=False, safe_mode=not allow_code)
        except Exception as error:
            for cause in _causes(error):
                if isinstance(cause, UserError):
                    raise UserError(f"Cannot load {path}. {cause}") from error
            if saved.keras_major != compat.KERAS_MAJOR:
                raise UserError(_other_stack_message(path, saved.keras_major)) from error
            raise UserError(
                f"Keras cannot load {path}: {first_line(_causes(error)[-1])}\nIf it needs classes "
                "of your own, load it in Python and call thesis_repro.certify."
            ) from error


class _SavedFile(NamedTuple):
    path: Path
    config: object  # as read from JSON, or None if there are only weights
    keras_major: int


def _inspect(path: Path, folder: Path, allow_code: bool) -> _SavedFile:
    """Read a saved model's config and version without letting Keras load it.

    Keras picks its reader by a file's name, so it gets a copy in `folder` that is named for what
    was inspected.
    """
    if (path / "saved_model.pb").exists():
        if compat.KERAS_MAJOR != 2:
            raise UserError(_other_stack_message(path, 2))
        if not allow_code:
            raise UserError(
                f"{path} is a SavedModel, which can run code. If you trust it, add "
                f"{argument('allow_code')}."
            )
        return _SavedFile(path, {}, 2)
    if (path / "config.json").exists():
        parts = ("config.json", "metadata.json", "model.weights.*", "assets/**/*")
        with zipfile.ZipFile(folder / "model.keras", "w", strict_timestamps=False) as archive:
            for part in parts:
                for file in path.glob(part):
                    archive.write(file, file.relative_to(path))
        return _inspect_zip(folder / "model.keras")
    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as hdf5:
            config, version = hdf5.attrs.get("model_config"), hdf5.attrs.get("keras_version")
            name = "model.h5" if config or "layer_names" in hdf5.attrs else "model.weights.h5"
        major = int(version[:1]) if version else compat.KERAS_MAJOR
        return _SavedFile(shutil.copyfile(path, folder / name), json.loads(config or "null"), major)
    if zipfile.is_zipfile(path):
        return _inspect_zip(shutil.copyfile(path, folder / "model.keras"))
    if (index := Path(str(path).removesuffix(".index") + ".index")).is_file():
        return _SavedFile(index, None, 2)
    if not path.exists():
        raise UserError(f"Cannot load {path}, which does not exist.")
    raise ValueError(
        "it is not a whole, readable .keras or .h5 file. Save the model with model.save()"
    )


def _inspect_zip(path: Path) -> _SavedFile:
    with zipfile.ZipFile(path) as archive:
        if "model.weights.npz" in archive.namelist():
            raise ValueError("Keras would unpickle its weights; save it again in the default way")
        version = json.loads(archive.read("metadata.json"))["keras_version"]
        return _SavedFile(path, json.loads(archive.read("config.json")), int(version[0]))


def _with_weights_from(model: keras.Model, weights: Path) -> keras.Model:
    if weights.suffix != ".index":
        model.load_weights(str(weights))
        return model
    # Keras's load_weights is content with a checkpoint that fills a single weight.
    status = tf.train.Checkpoint(model).read(str(weights.with_suffix(""))).expect_partial()
    try:
        status.assert_existing_objects_matched()
    except AssertionError:
        raise ValueError("it does not fill every weight of the model") from None
    set_weights(model, model.get_weights())  # Normalization layers must take up their new values.
    return model


def _other_stack_message(path: Path, major: int) -> str:
    return (
        f"{path} was saved by Keras {major}, and Keras {keras.__version__} cannot load it. Install "
        f"thesis-repro under Python {'3.11' if major == 2 else '3.12 or later'}, or in a checkout "
        f"give the same flags to: THESIS_REPRO_STACK={_STACKS.get(major, 'current')} scripts/run"
    )


def _causes(error: BaseException) -> list[BaseException]:
    """Return the error and its causes. Keras wraps a layer's in those of the models round it."""
    inner = error.__cause__
    if inner is None and not error.__suppress_context__:
        inner = error.__context__
    if inner is None:
        return [error]
    return [error, *_causes(inner)]


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Silence Keras's remarks about optimizers and old formats."""
    logger = logging.getLogger("absl")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logger.setLevel(level)
