"""`load` opens a saved result of any kind. Only one with a network starts TensorFlow."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from thesis_repro.backends.child import call_on
from thesis_repro.backends.choice import TENSORFLOW, uses_other_backend
from thesis_repro.certification.evaluation.result import Evaluation
from thesis_repro.certification.saving.folder import LEDGER
from thesis_repro.certification.saving.verified_ledger import verified_content

if TYPE_CHECKING:
    import keras

    from thesis_repro.certification.saving.saved_result import SavedResult


def load(
    folder: str | os.PathLike[str], model: keras.Model | None = None, *, allow_code: bool = False
) -> SavedResult | Evaluation:
    """Open a saved result, check its ledger, and load the predictor that its first bound covers.

    Args:
        folder: What `result.save` or `--out` wrote.
        model: The network that the bound covers, if the folder could not hold it or this Keras
            cannot open it.
        allow_code: Load the folder's network even if that runs code from its file.

    Returns:
        After `certify` or `train`, a result with `predict` and `predict_proba`, which read rows as
            training did. After `evaluate`, the result that it returned, which holds no model.

    Raises:
        ValueError: If the bounds do not follow from the ledger, or the network is not theirs.

    Examples:
        >>> thesis_repro.load("trained").predict(new_rows)
    """
    folder = folder_of(folder)
    content = verified_content(folder)
    if "evaluation" in content:
        return Evaluation({key: content[key] for key in content if key not in ("format", "files")})
    if uses_other_backend():
        return call_on(TENSORFLOW, load, folder, model, allow_code=allow_code)

    from thesis_repro.certification.saving.saved_result import result_in

    return result_in(folder, content, model, allow_code)


def folder_of(given: str | os.PathLike[str]) -> Path:
    """Return a result's folder, which may have been named by its certificate.json."""
    path = Path(given).expanduser()
    return path.parent if path.name == LEDGER else path
