"""Opens the files that the flags name. TensorFlow must have been started."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thesis_repro.cli.options import ModelOptions
from thesis_repro.errors import UserError

if TYPE_CHECKING:
    from thesis_repro.data.input_format import InputFormat
    from thesis_repro.data.table_roles import TableFlags


def table_flags(given: ModelOptions, several_labels: bool = False) -> "TableFlags":
    """Gather the flags about tables. Only with `several_labels` do commas part --label."""
    from thesis_repro.data.table_roles import TableFlags

    labels = (given.label or "").split(",") if several_labels else [given.label or ""]
    roles = [name for name in labels if name], given.group, given.ignore
    return TableFlags(*roles, given.kind_by_column, given.decimal, given.encoding)


def load_files(
    given: ModelOptions,
    loss: str | None,
    prefix: Callable[[Any], Any] | None = None,
    recorded: "InputFormat | None" = None,
) -> tuple[dict[str, Any], list[str]]:
    """Under the names of the arguments of `certify`, with what the reader noticed.

    Without a model, `prefix` gives the rows that may shape one. `recorded` is how a saved result
    read the same files.
    """
    from thesis_repro.certification.learners.starting_model import backbone_named
    from thesis_repro.data.labels import CLASSES
    from thesis_repro.data.readers.table_files import is_named_as_table
    from thesis_repro.data.user_files import DataReader, read_npy, read_rows
    from thesis_repro.metrics.loss import loss_named
    from thesis_repro.networks.graph.pretrained import needs_antialiasing
    from thesis_repro.networks.model_files import load_model
    from thesis_repro.predictors.keras_model import input_specs

    def load(name: str | None, like: Any = None) -> Any:
        if not name:
            return None
        return load_model(Path(name).expanduser(), allow_code=given.allow_code, like=like)

    model_path = Path(given.model or "none").expanduser()
    is_table = bool(given.model) and is_named_as_table(model_path)
    is_saved = is_table or model_path.suffix.lower() == ".npy"
    if is_saved and (given.data or not given.holdout):
        raise UserError("Saved predictions go with --holdout alone: all else must run the model.")
    model = None if is_saved else load(given.model)
    specs = [] if model is None else input_specs(model)
    flags = table_flags(given, loss_named(loss).task != CLASSES)
    front = backbone_named(given.backbone, given.backbone_size, model, given.divide_by)
    antialias = needs_antialiasing(front or model)
    reader = DataReader(specs, flags, recorded, prefix, front.size if front else None, antialias)
    x, y, groups = reader.read(given.data) if given.data else (None, None, None)
    holdout = None
    if given.holdout and given.data:
        holdout = reader.read(given.holdout, held_out=True)
    elif given.holdout:
        holdout = reader.read_test_set_alone(given.holdout)
    if is_saved:
        model = (
            reader.read_predictions(model_path, holdout) if is_table else read_npy(str(model_path))
        )
    files = {
        "model": model,
        "x": x,
        "y": y,
        "groups": groups,
        "holdout": holdout,
        "unlabelled": reader.read_inputs(given.unlabelled) if given.unlabelled else None,
        "prior_rows": None if given.prior_rows is None else read_rows(given.prior_rows),
        "init": load(given.init, model),
        "prior": load(given.prior, model),
        "surrogate": load(given.surrogate),
    }
    return files | {"classes": given.classes or reader.classes}, reader.notes
