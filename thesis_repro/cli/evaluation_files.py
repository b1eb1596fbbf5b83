"""Open the files that the flags of `evaluate` name. TensorFlow starts only for a Keras model."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from thesis_repro.cli.options import ModelOptions
from thesis_repro.cli.own_files import table_flags
from thesis_repro.data.annotated import Annotated, annotated
from thesis_repro.data.columns import ColumnFinder
from thesis_repro.data.labels import CLASSES
from thesis_repro.data.readers.table_files import is_named_as_table
from thesis_repro.data.table_roles import TableFlags
from thesis_repro.data.user_files import Data, DataReader
from thesis_repro.metrics.loss import Loss
from thesis_repro.startup import import_tensorflow

_KERAS_SUFFIXES = (".keras", ".h5", ".hdf5")


class EvaluationFiles(NamedTuple):
    """This holds what the files gave.

    Attributes:
        arguments: The models and the data, as arguments of `evaluate`.
        notes: What their reader noticed.
        names: What the summary calls the `model`, the `data` and the model it is set `against`.
    """

    arguments: dict[str, Any]
    notes: list[str]
    names: dict[str, str]


def read_evaluation_files(given: ModelOptions, loss: Loss, threads: int = 0) -> EvaluationFiles:
    """Return the models and the data. The `loss` says whether --label may name several columns."""
    assert given.data
    named = {"model": given.model or given.predictions, "against": given.against}
    sources = {role: name for role, name in named.items() if name}
    columns = {
        role: name.split(",")
        for role, name in sources.items()
        if not (role == "model" and given.model) and not _is_file(name)
    }
    keras_models = {
        role: _keras_model(name, given, threads)
        for role, name in sources.items()
        if role not in columns and _is_keras_file(name)
    }

    # The columns of predictions are read like ignored ones, and so are no inputs.
    flags = table_flags(given, several_labels=loss.task != CLASSES)
    predicted = [name for names in columns.values() for name in names]
    flags = dataclasses.replace(flags, predictions=predicted)
    reader = _reader_for(next(iter(keras_models.values()), None), flags)
    data = reader.read_test_set_alone(given.data)

    arguments: dict[str, Any] = {}
    names = {"data": Path(given.data).name}
    for role, name in sources.items():
        names[role] = Path(name).name
        if role in columns:
            arguments[role] = _columns_of(data, columns[role])
            names[role] = f"the predictions in {name}"
        elif role in keras_models:
            arguments[role] = keras_models[role]
        elif _holds_predictions(name):
            arguments[role] = reader.read_predictions(Path(name).expanduser(), data)
        else:
            arguments[role] = Path(name).expanduser()
    arguments |= {
        "x": _without(annotated(data.x), predicted),
        "y": data.y,
        "groups": data.groups,
        "by": data.groups if given.by and given.by == given.group else given.by,
        "trained_on": tuple(reader.read(given.trained_on)) if given.trained_on else None,
        "classes": given.classes or reader.classes,
    }
    return EvaluationFiles(arguments, reader.notes, names)


def _is_file(name: str) -> bool:
    """Tell whether a flag's value names a file, even one that is missing, and not columns."""
    return Path(name).expanduser().is_file() or _holds_predictions(name) or _is_keras_file(name)


def _is_keras_file(name: str) -> bool:
    return Path(name).suffix.lower() in _KERAS_SUFFIXES


def _holds_predictions(name: str) -> bool:
    return is_named_as_table(Path(name)) or Path(name).suffix.lower() == ".npy"


def _keras_model(name: str, given: ModelOptions, threads: int) -> Any:
    import_tensorflow(threads)
    from thesis_repro.networks.model_files import load_model

    return load_model(Path(name).expanduser(), allow_code=given.allow_code)


def _reader_for(keras_model: Any, flags: TableFlags) -> DataReader:
    if keras_model is None:
        return DataReader([], flags)
    from thesis_repro.networks.graph.pretrained import needs_antialiasing
    from thesis_repro.predictors.keras_model import input_specs

    return DataReader(input_specs(keras_model), flags, antialias=needs_antialiasing(keras_model))


def _columns_of(data: Data, names: list[str]) -> pd.DataFrame:
    """Return the columns of predictions, which the reader has set beside the inputs."""
    beside = annotated(data.x).other_columns
    return pd.concat([beside[name] for name in ColumnFinder(list(beside)).find_all(names)], axis=1)


def _without(x: Annotated, names: list[str]) -> Annotated:
    """Return the inputs without the columns of predictions, which no check should read."""
    dropped = ColumnFinder(list(x.other_columns)).find_all(names)
    others = {name: column for name, column in x.other_columns.items() if name not in dropped}
    return dataclasses.replace(x, other_columns=others)
