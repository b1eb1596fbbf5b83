"""Open the files that the flags of `evaluate` name. TensorFlow starts only for a Keras model."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from thesis_repro.cli.options import ModelOptions
from thesis_repro.cli.own_files import reader_without_keras, table_flags
from thesis_repro.data.annotated import Annotated, annotated
from thesis_repro.data.columns import ColumnFinder
from thesis_repro.data.labels import CLASSES
from thesis_repro.data.readers.table_files import is_named_as_table
from thesis_repro.data.table_roles import TableFlags
from thesis_repro.data.user_files import Data, DataReader
from thesis_repro.metrics.loss import Loss
from thesis_repro.predictors.adapters import keras_models
from thesis_repro.predictors.model_files import kind_of_file, open_model

_AMBIGUOUS_SUFFIXES = (".json", ".txt")  # of models, and of tables too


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
    models = {
        role: open_model(name, allow_code=given.allow_code, threads=threads)
        for role, name in sources.items()
        if role not in columns and _holds_model(role, name, given)
    }

    # The columns of predictions are read like ignored ones, and so are no inputs.
    flags = table_flags(given, several_labels=loss.task != CLASSES)
    predicted = [name for names in columns.values() for name in names]
    flags = dataclasses.replace(flags, predictions=predicted)
    reader = _reader_for(list(models.values()), flags)
    data = reader.read_test_set_alone(given.data)

    arguments: dict[str, Any] = {}
    names = {"data": Path(given.data).name}
    for role, name in sources.items():
        names[role] = Path(name).name
        if role in columns:
            arguments[role] = _columns_of(data, columns[role])
            names[role] = f"the predictions in {name}"
        elif role in models:
            arguments[role] = models[role]
        else:
            arguments[role] = reader.read_predictions(Path(name).expanduser(), data)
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
    path = Path(name).expanduser()
    is_named_so = path.suffix.lower() in _AMBIGUOUS_SUFFIXES or _is_named_as_predictions(path)
    return is_named_so or path.is_file() or kind_of_file(path) is not None


def _holds_model(role: str, name: str, given: ModelOptions) -> bool:
    """Tell whether a file is to be opened as a model. Any other is read as predictions."""
    path = Path(name).expanduser()
    if _is_named_as_predictions(path):
        return False
    return kind_of_file(path) is not None or (role == "model" and bool(given.model))


def _is_named_as_predictions(path: Path) -> bool:
    return is_named_as_table(path) or path.suffix.lower() == ".npy"


def _reader_for(models: Sequence[Any], flags: TableFlags) -> DataReader:
    """Return a reader that fits the first Keras model, if there is one."""
    for model in filter(keras_models.recognises, models):
        from thesis_repro.networks.graph.pretrained import needs_antialiasing
        from thesis_repro.predictors.keras_model import input_specs

        return DataReader(input_specs(model), flags, antialias=needs_antialiasing(model))
    return reader_without_keras(models, flags)


def _columns_of(data: Data, names: list[str]) -> pd.DataFrame:
    """Return the columns of predictions, which the reader has set beside the inputs."""
    beside = annotated(data.x).other_columns
    return pd.concat([beside[name] for name in ColumnFinder(list(beside)).find_all(names)], axis=1)


def _without(x: Annotated, names: list[str]) -> Annotated:
    """Return the inputs without the columns of predictions, which no check should read."""
    dropped = ColumnFinder(list(x.other_columns)).find_all(names)
    others = {name: column for name, column in x.other_columns.items() if name not in dropped}
    return dataclasses.replace(x, other_columns=others)
