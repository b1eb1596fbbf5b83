"""Open the file of a model. Its content tells its kind, and nothing is ever unpickled."""

import importlib
import os
import re
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from thesis_repro.errors import UserError, first_line
from thesis_repro.startup import import_tensorflow
from thesis_repro.wording import either

FileKind = Literal["keras", "onnx", "xgboost", "lightgbm", "pickle", "torch"]

_BY_SUFFIX: dict[str, FileKind] = {
    **dict.fromkeys((".keras", ".h5", ".hdf5"), "keras"),
    **dict.fromkeys((".pkl", ".pickle", ".joblib", ".sav", ".dill"), "pickle"),
    **dict.fromkeys((".pt", ".pth"), "torch"),
    ".onnx": "onnx",
    ".ubj": "xgboost",
}
# Tables end in .json and .txt too, so the first bytes must tell.
_BY_START: dict[bytes, FileKind] = {
    rb'\s*\{\s*"learner"\s*:\s*\{': "xgboost",
    rb"\{L\x00{7}\x07learner": "xgboost",
    rb"tree\r?\nversion=": "lightgbm",
    rb"\x80[\x02-\x05]": "pickle",
}
_FIRST_BYTES = 200


def kind_of_file(path: Path) -> FileKind | None:
    """Return the kind of model that a file holds, or None if it seems to hold none."""
    if path.suffix.lower() in _BY_SUFFIX:
        return _BY_SUFFIX[path.suffix.lower()]
    if (path / "saved_model.pb").is_file() or (path / "config.json").is_file():
        return "keras"
    if not path.is_file():
        return None
    start = _bytes_of(path, _FIRST_BYTES)
    return next((kind for pattern, kind in _BY_START.items() if re.match(pattern, start)), None)


def open_model(
    name: str | os.PathLike[str], *, allow_code: bool = False, threads: int | None = None
) -> Any:
    """Return the model in a file, as its own library has it.

    Args:
        name: The path of the file.
        allow_code: Whether a Keras file may run code that it holds.
        threads: How many threads TensorFlow may use for one operation, if it is started.
    """
    path = Path(name).expanduser()
    kind = kind_of_file(path)
    if kind in ("pickle", "torch"):
        raise UserError(_never_unpickled(path, kind))
    if not path.exists():
        raise UserError(f"Cannot load {path}, which does not exist.")
    if kind == "keras":
        import_tensorflow(threads)
        from thesis_repro.networks.model_files import load_model

        return load_model(path, allow_code=allow_code)
    if kind == "onnx":
        return onnx_session(str(path), str(path))
    if kind is None:
        cure = either("give them as --predictions", "read them first, as pandas.read_csv does")
        raise UserError(
            f"{path} is no model file of Keras, ONNX, XGBoost or LightGBM. Save the model with "
            f"its own save method. If the file holds predictions, {cure}."
        )
    library, content = _library(kind, str(path)), _bytes_of(path)
    try:
        if kind == "xgboost":
            return library.Booster(model_file=bytearray(content))
        return library.Booster(model_str=_whole_lightgbm_text(content))
    except Exception as error:
        raise UserError(f"Cannot load {path}: {first_line(error)}") from error


def onnx_session(model: str | bytes, source: str) -> Any:
    """Return a session on the processor for an ONNX model, given its path or its bytes."""
    runtime = _library("onnxruntime", source)
    options = runtime.SessionOptions()
    options.log_severity_level = 4  # an error is raised anyway, and need not be printed too
    try:
        return runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise UserError(f"Cannot load {source}: {first_line(error)}") from error


def _whole_lightgbm_text(content: bytes) -> str:
    """Return a LightGBM model's text. One that is cut short would crash LightGBM's reader."""
    if b"\nend of trees" not in content:
        raise ValueError("the file is cut short.")
    return content.decode().replace("\r\n", "\n")


def _library(name: str, source: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise UserError(f"{source} needs a library that is missing: pip install {name}") from error


def _bytes_of(path: Path, most: int = -1) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(most)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def _never_unpickled(path: Path, kind: str) -> str:
    loader = "torch.load" if kind == "torch" else "joblib.load or pickle.load"
    return (
        f"{path} is a pickle, which can run any code, so it is never opened here. If you trust it, "
        f"load it in Python with {loader}, and give the model itself to thesis_repro.evaluate. Or "
        "export it to ONNX, or save its predictions."
    )
