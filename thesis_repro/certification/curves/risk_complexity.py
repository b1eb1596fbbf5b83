"""`risk_complexity` draws the thesis's Risk-Complexity plot for a user's own model."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from thesis_repro.backends.child import call_on
from thesis_repro.backends.choice import TENSORFLOW, uses_other_backend
from thesis_repro.certification.certify import ignoring_in
from thesis_repro.certification.curves.methods import methods_given
from thesis_repro.certification.request import Request
from thesis_repro.data.annotated import ignored_names, ignoring
from thesis_repro.data.kinds.planning import TableOptions
from thesis_repro.errors import UserError
from thesis_repro.metrics.loss import loss_named
from thesis_repro.predictors.adapters import keras_models
from thesis_repro.wording import argument

if TYPE_CHECKING:
    import keras

    from thesis_repro.argument_types import ClassName, Column, Inputs, Labels, LossName, TestSet
    from thesis_repro.certification.curves.figure import Figure


def risk_complexity(
    model: keras.Model,
    x: Inputs,
    y: Labels | None = None,
    *,
    init: keras.Model,
    methods: str | Sequence[str] | None = None,
    holdout: TestSet | None = None,
    delta: float = 0.05,
    seed: int = 0,
    input_norm: float | None = None,
    classes: Sequence[ClassName] | None = None,
    divide_by: float = 1.0,
    allow_overlap: bool = False,
    repeats: str | None = None,
    loss: LossName | None = None,
    groups: Column | None = None,
    ignore: Sequence[str] = (),
    assume: str | Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    decimal: str | None = None,
) -> Figure:
    """Draw the thesis's Risk-Complexity plot for a trained Keras model. It is not changed.

    Each method gives a curve from low risk to low complexity. Each point has a certificate, and
    beside it the unproved value that the thesis would print. All the certificates of the figure
    hold together, except with probability `delta`, so you may quote the lowest. The model and the
    data must pass the checks of `certify`.

    Args:
        model: A Keras model, on any backend.
        x: The training inputs, in any form that `certify` takes.
        y: Their labels. Leave it out for a Dataset.
        init: A copy of the model from before training. Every prior is centred there, and DP-SGD
            starts there.
        methods: Any of `"isotropic"`, `"vi"`, `"diagonal"`, `"skfac"`, `"kronecker"`, `"learnt"`,
            `"dp_sgd"` and `"spectral"`; by default, all. One that cannot cover the model is named
            in the figure's `left_out`, with the reason.
        holdout: `(x, y)`, `(x, y, groups)` or a Dataset that played no part in training, early
            stopping or tuning. It gives the validation star.
        delta: The probability that any of the certificates fails.
        seed: Fixes every random choice. If you try k seeds and keep the best, divide `delta` by k.
        input_norm: A limit on the Euclidean norm of any input, after `divide_by`, which you knew
            without the data. With it, the spectral bound of a ReLU network without biases is a
            certificate.
        classes: The labels in the order of the model's outputs. By default they are sorted.
        divide_by: Divide the inputs by this, such as 255 for pixels.
        allow_overlap: Count held-out rows that also occur in `x` as errors, and do not refuse them.
        repeats: `"independent"` says that equal rows are honest repeats. Otherwise they count once.
        loss: What to bound, as for `certify`. The default is the error.
        groups: Which rows belong together: a label for each row, or the name of a column.
        ignore: Columns of a table that are no inputs.
        assume: Your word on what only you can know. A refusal names the word that it needs.
        kinds: What some columns of a table are, as for `certify`.
        decimal: The decimal mark of numbers that are written as text, `"."` or `","`.

    Returns:
        The figure. `print` gives the best point of each curve, and `save` writes its files.

    Raises:
        ValueError: If the input is wrong, or a check leaves nothing to certify. The message gives
            the evidence and the cure.

    Examples:
        >>> figure = thesis_repro.risk_complexity(model, x, y, init=init, holdout=(x_test, y_test))
        >>> figure.save("results")
    """
    if uses_other_backend():
        return call_on(TENSORFLOW, risk_complexity, **locals())
    chosen = methods_given(methods)
    _require_fitting(model, x, init, input_norm, chosen)
    request = Request(
        loss=loss_named(loss),
        delta=delta,
        seed=seed,
        classes=classes,
        divide_by=divide_by,
        repeats=repeats,
        groups=groups,
        assume=assume,
        table_options=TableOptions(kinds or {}, decimal),
        allow_overlap=allow_overlap,
    )
    from thesis_repro.certification.curves.steps import figure_of
    from thesis_repro.certification.with_training_data import ModelsAndData

    ignored = ignored_names(ignore, groups)
    given = ModelsAndData(
        model=model,
        x=ignoring(x, ignored, must_exist=True),
        y=y,
        holdout=ignoring_in(holdout, ignored, must_exist=False),
        init=init,
    )
    figure = figure_of(given, request, chosen, input_norm and float(input_norm))
    for text in figure.warnings:
        warnings.warn(text, stacklevel=2)
    if methods is not None:
        for name, reason in figure.left_out.items():
            warnings.warn(f"The method {name} is left out. {reason}", stacklevel=2)
    return figure


def _require_fitting(
    model: object, x: object, init: object, input_norm: object, methods: Sequence[str]
) -> None:
    """Refuse arguments that are missing, or that do not go together."""
    if x is None or init is None:
        raise UserError(
            f"The plot needs the training data as {argument('data')}, and as {argument('init')} a "
            "copy of the model that was saved before training."
        )
    if not keras_models.recognises(model):
        raise UserError(
            "The plot needs a model of the installed Keras, and not a "
            f"{type(model).__module__}.{type(model).__name__}. `evaluate` takes other models."
        )
    if input_norm is None:
        return
    is_number = isinstance(input_norm, numbers.Real) and not isinstance(input_norm, bool)
    if not (is_number and 0 < float(input_norm) < math.inf):  # type: ignore[arg-type]
        raise UserError(f"{argument('input_norm')} must be a positive number, not {input_norm!r}.")
    if "spectral" not in methods:
        raise UserError(
            f"{argument('input_norm')} is for the spectral bound, which is not among "
            f"{argument('methods')}."
        )
