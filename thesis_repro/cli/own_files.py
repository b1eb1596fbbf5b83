"""Open the files that the flags name."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thesis_repro.backends.choice import uses_other_backend
from thesis_repro.cli.options import ModelOptions
from thesis_repro.errors import UserError

if TYPE_CHECKING:
    import keras
    import numpy as np

    from thesis_repro.data.input_format import InputFormat
    from thesis_repro.data.table_roles import TableFlags
    from thesis_repro.data.user_files import DataReader
    from thesis_repro.metrics.loss import Loss


def table_flags(given: ModelOptions, several_labels: bool = False) -> "TableFlags":
    """Gather the flags about tables. Only with `several_labels` do commas part --label."""
    from thesis_repro.data.table_roles import TableFlags

    labels = (given.label or "").split(",") if several_labels else [given.label or ""]
    roles = [name for name in labels if name], given.group, given.ignore
    return TableFlags(*roles, given.kind_by_column, given.decimal, given.encoding)


def loss_given(given: ModelOptions) -> "Loss":
    """Return the loss that --loss names, or whose costs are in the file that it names."""
    from thesis_repro.data.user_files import read_npy
    from thesis_repro.metrics.loss import loss_named

    is_file = given.loss and given.loss.lower().endswith(".npy")
    return loss_named(read_npy(given.loss or "") if is_file else given.loss)


def has_saved_predictions(given: ModelOptions) -> bool:
    """Tell whether --model names a file of predictions, which needs no TensorFlow."""
    from thesis_repro.data.readers.table_files import is_named_as_table

    if not given.model:
        return False
    path = Path(given.model).expanduser()
    return is_named_as_table(path) or path.suffix.lower() == ".npy"


def has_other_model(given: ModelOptions) -> bool:
    """Tell whether --model names a model that TensorFlow does not run.

    A Keras model stays on the user's own backend if a test set is all that it is given.
    """
    from thesis_repro.predictors.model_files import kind_of_file

    kind = kind_of_file(Path(given.model).expanduser()) if given.model else None
    if kind == "keras":
        return not given.data and uses_other_backend()
    return kind is not None


def load_files(
    given: ModelOptions,
    loss: str | None,
    prefix: "Callable[[np.ndarray], np.ndarray] | None" = None,
    recorded: "InputFormat | None" = None,
) -> tuple[dict[str, Any], list[str]]:
    """Return the files' contents as arguments of `certify`, and what their reader noticed.

    If the model is of Keras, TensorFlow must have been started.

    Args:
        given: The flags.
        loss: The name of the loss, which decides whether --label may name several columns.
        prefix: Where a model is yet to be built, this gives the rows that may shape it.
        recorded: How a saved result read the same files.
    """
    from thesis_repro.data.labels import CLASSES
    from thesis_repro.data.user_files import DataReader, read_rows
    from thesis_repro.metrics.loss import loss_named

    flags = table_flags(given, loss_named(loss).task != CLASSES)
    if has_saved_predictions(given):
        if given.data or not given.holdout:
            raise UserError(
                "Saved predictions go with --holdout alone, because every other bound must run "
                "the model. Leave out the training data and its flags, or give the model itself."
            )
        reader = DataReader([], flags, recorded)
        holdout = reader.read_test_set_alone(given.holdout)
        model = reader.read_predictions(Path(given.model or "").expanduser(), holdout)
        files: dict[str, Any] = {"x": None, "y": None, "groups": None, "holdout": holdout}
    elif has_other_model(given):
        from thesis_repro.predictors.model_files import open_model

        model = open_model(given.model or "", allow_code=given.allow_code)
        if given.data or not given.holdout:
            raise UserError(
                "A model that is not a Keras model goes with --holdout alone. Leave out the "
                "training data and its flags."
            )
        reader = reader_without_keras([model], flags, recorded)
        holdout = reader.read_test_set_alone(given.holdout)
        files = {"x": None, "y": None, "groups": None, "holdout": holdout}
    else:
        model = _load_model(given, given.model)
        reader = _reader_for(model, given, flags, recorded, prefix)
        files = _read_data(reader, given)
    files |= {
        "model": model,
        "unlabelled": reader.read_inputs(given.unlabelled) if given.unlabelled else None,
        "prior_rows": None if given.prior_rows is None else read_rows(given.prior_rows),
        "init": _load_model(given, given.init, like=model),
        "prior": _load_model(given, given.prior, like=model),
        "surrogate": _load_model(given, given.surrogate),
        "classes": given.classes or reader.classes,
    }
    return files, reader.notes


def reader_without_keras(
    models: Sequence[Any], flags: "TableFlags", recorded: "InputFormat | None" = None
) -> "DataReader":
    """Return a reader for other libraries' models. It keeps an ONNX model's texts as written."""
    from thesis_repro.data.user_files import DataReader
    from thesis_repro.predictors.adapters import onnx_models

    for model in filter(onnx_models.recognises, models):
        specs = onnx_models.input_specs(model)
        if any(spec.is_text for spec in specs):
            return DataReader(specs, flags, recorded)
    return DataReader([], flags, recorded)


def _load_model(
    given: ModelOptions, name: str | None, like: "keras.Model | None" = None
) -> "keras.Model | None":
    if not name:
        return None
    from thesis_repro.networks.model_files import load_model

    return load_model(Path(name).expanduser(), allow_code=given.allow_code, like=like)


def _reader_for(
    model: "keras.Model | None",
    given: ModelOptions,
    flags: "TableFlags",
    recorded: "InputFormat | None",
    prefix: "Callable[[np.ndarray], np.ndarray] | None",
) -> "DataReader":
    """Return a reader whose examples fit the model, or the backbone that one will be built on."""
    from thesis_repro.certification.learners.starting_model import backbone_named
    from thesis_repro.data.user_files import DataReader
    from thesis_repro.networks.graph.pretrained import needs_antialiasing
    from thesis_repro.predictors.keras_model import input_specs

    specs = [] if model is None else input_specs(model)
    backbone = backbone_named(given.backbone, given.backbone_size, model, given.divide_by)
    side = backbone.size if backbone else None
    return DataReader(specs, flags, recorded, prefix, side, needs_antialiasing(backbone or model))


def _read_data(reader: "DataReader", given: ModelOptions) -> dict[str, Any]:
    """Return the training data and the test set. The first settles how the second is read."""
    x, y, groups = reader.read(given.data) if given.data else (None, None, None)
    holdout = None
    if given.holdout and given.data:
        holdout = reader.read(given.holdout, held_out=True)
    elif given.holdout:
        holdout = reader.read_test_set_alone(given.holdout)
    return {"x": x, "y": y, "groups": groups, "holdout": holdout}
