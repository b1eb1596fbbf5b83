"""Opens the files that the flags name. TensorFlow must have been started."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from thesis_repro.cli.options import ModelOptions
from thesis_repro.errors import UserError


def load_files(
    given: ModelOptions, loss: str | None, prefix: Callable[[Any], Any] | None = None
) -> tuple[dict[str, Any], list[str]]:
    """Under the names of the arguments of `certify`, with what the reader noticed.

    Without a model, `prefix` gives the rows that may shape one.
    """
    from thesis_repro.certification.starting_model import backbone_named
    from thesis_repro.data.labels import CLASSES
    from thesis_repro.data.user_files import DataReader, read_npy, read_rows
    from thesis_repro.networks.classifier import input_specs
    from thesis_repro.networks.losses import loss_named
    from thesis_repro.networks.model_files import load_model
    from thesis_repro.networks.pretrained import needs_antialiasing

    def load(name: str | None, like: Any = None) -> Any:
        if not name:
            return None
        return load_model(Path(name).expanduser(), allow_code=given.allow_code, like=like)

    is_saved = str(given.model).lower().endswith(".npy")
    if is_saved and (given.data or not given.holdout):
        raise UserError("Saved predictions go with --holdout alone: all else must run the model.")
    model = read_npy(str(given.model)) if is_saved else load(given.model)
    several = loss_named(loss).task != CLASSES
    specs = [] if is_saved or model is None else input_specs(model)
    roles = given.label, given.decimal, several, given.group, given.ignore
    front = backbone_named(given.backbone, given.backbone_size, model, given.divide_by)
    antialias = needs_antialiasing(front or model)
    reader = DataReader(specs, *roles, prefix, front.size if front else None, antialias)
    x, y, groups = reader.read(given.data) if given.data else (None, None, None)
    holdout = None
    if given.holdout and given.data:
        holdout = reader.read(given.holdout, held_out=True)
    elif given.holdout:
        holdout = reader.read_test_set_alone(given.holdout)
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
