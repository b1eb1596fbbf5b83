"""`certify` proves every bound that a model, its data and what else the user has can give."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from thesis_repro.backends.child import call_on
from thesis_repro.backends.choice import TENSORFLOW, uses_other_backend
from thesis_repro.certification.holdout import certify_held_out
from thesis_repro.certification.request import Request
from thesis_repro.certification.result import Certification
from thesis_repro.data.annotated import ignored_names, ignoring
from thesis_repro.data.kinds.planning import TableOptions
from thesis_repro.errors import UserError
from thesis_repro.metrics.loss import loss_named
from thesis_repro.other_libraries import is_instance
from thesis_repro.predictors.adapters import keras_models, predictions
from thesis_repro.wording import argument, either

if TYPE_CHECKING:
    import keras
    from numpy.typing import ArrayLike

    from thesis_repro.argument_types import (
        AnyModel,
        ClassName,
        Column,
        Inputs,
        Labels,
        LossName,
        TestSet,
    )


def certify(
    model: AnyModel,
    x: Inputs | None = None,
    y: Labels | None = None,
    *,
    init: keras.Model | None = None,
    prior: keras.Model | None = None,
    prior_rows: ArrayLike | None = None,
    holdout: TestSet | None = None,
    delta: float = 0.05,
    seed: int = 0,
    classes: Sequence[ClassName] | None = None,
    divide_by: float = 1.0,
    allow_overlap: bool = False,
    repeats: str | None = None,
    loss: LossName | None = None,
    unlabelled: Inputs | None = None,
    surrogate: keras.Model | None = None,
    draws: int = 0,
    per_class: bool = False,
    groups: Column | None = None,
    ignore: Sequence[str] = (),
    assume: str | Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    decimal: str | None = None,
) -> Certification:
    """Prove upper bounds on the error of a trained Keras model. It is not changed.

    What you give decides what is covered. `holdout` or `unlabelled` gives a bound on the model
    itself. `init` or `prior` gives one on its posterior: the model with fresh noise on its weights
    for each prediction. All the bounds hold together, except with probability `delta`, if the
    examples are independent and new ones come from the same source.

    Args:
        model: A Keras model, on any backend. With `holdout` alone, anything that `evaluate` takes
            will do.
        x: The training inputs: an array, a DataFrame, a list or dictionary of arrays, or a
            `tf.data.Dataset` of (inputs, label).
        y: Their labels, as numbers, names or one-hot rows. Leave it out for a Dataset.
        holdout: `(x, y)`, `(x, y, groups)` or a Dataset that played no part in training, early
            stopping or tuning. Its bound is usually the tightest by far, and needs no `x`.
        unlabelled: Fresh inputs without labels. A surrogate network is trained and certified, and
            its disagreement with the model on these is added.
        surrogate: The architecture for that. By default, the model's.
        init: A copy of the model from before training.
        prior: The same architecture, trained on other data or on some random rows of `x`.
        prior_rows: The rows of `x` that `prior` saw, as positions or a mask; `[]` for none.
        allow_overlap: Count held-out rows that also occur in `x` as errors, and do not refuse them.
        delta: The probability that any of the bounds fails.
        seed: Fixes every random choice. If you try k seeds and keep the best, divide `delta` by k.
        classes: The labels in the order of the model's outputs. By default they are sorted.
        divide_by: Divide the inputs by this, such as 255 for pixels.
        repeats: `"independent"` says that equal rows are honest repeats, as in a survey. Otherwise
            they count once.
        loss: What to bound: `"zero_one"` (the error, and the default), `"top_k:5"`, `"hamming"`,
            `"tolerance:0.5"`, `"absolute:10"`, or a matrix of costs with a row for each true class.
        draws: Draw this many networks from the posterior, and certify the best as `result.drawn`.
        per_class: Bound each class's loss too, which for the error guarantees a recall.
        groups: Which rows belong together, such as one patient's: a label for each row, or the
            name of a column. The bounds then count groups.
        ignore: Columns of a table that are no inputs. The checks still look at them, for ids
            that repeat and for times.
        assume: Your word on what only you can know, which the ledger records. A refusal names the
            word that it needs, such as `"independent_rows"`, `"fixed_scaling"` or `"same_source"`.
        kinds: What some columns of a table are. The model's inputs decide that, so this serves
            to leave one out as an `"id"`, or to keep the NA in a file's column of `"code"`.
        decimal: The decimal mark of numbers that are written as text, `"."` or `","`, if a cell
            such as `1,234` leaves it open.

    Returns:
        The certificates. `print` gives their summary, and `save` writes them to a folder.

    Raises:
        ValueError: If the input is wrong, no theorem covers it, or a check finds a reason to doubt
            an assumption. The message gives the evidence and the cure.

    Examples:
        >>> result = thesis_repro.certify(model, holdout=(x_test, y_test))
        >>> result.certificates[0].bound
    """
    if x is not None and is_instance(model, "keras", "Model") and uses_other_backend():
        return call_on(TENSORFLOW, certify, **locals())
    evidence = {
        "x": x,
        "y": y,
        "holdout": holdout,
        "unlabelled": unlabelled,
        "surrogate": surrogate,
        "init": init,
        "prior": prior,
        "prior_rows": prior_rows,
    }
    given = {name for name, value in evidence.items() if value is not None}
    if draws:
        given.add("draws")
    _require_fitting(given, model, groups)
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
        draws=draws,
        per_class=per_class,
        allow_overlap=allow_overlap,
    )
    ignored = ignored_names(ignore, groups)
    evidence["holdout"] = ignoring_in(holdout, ignored, must_exist=x is None)
    if x is None:
        return certify_held_out(model, evidence["holdout"], request).announced()

    # Only these bounds need TensorFlow.
    from thesis_repro.certification.with_training_data import (
        ModelsAndData,
        certify_with_training_data,
    )

    evidence["x"] = ignoring(x, ignored, must_exist=True)
    evidence["unlabelled"] = ignoring(unlabelled, ignored, must_exist=False)
    return certify_with_training_data(ModelsAndData(model=model, **evidence), request).announced()


def ignoring_in(holdout: Any, names: Sequence[str], *, must_exist: bool) -> Any:
    """Return the held-out data with the named columns of its table set aside."""
    if not (isinstance(holdout, tuple | list) and holdout):
        return holdout
    return ignoring(holdout[0], names, must_exist=must_exist), *holdout[1:]


def _require_fitting(given: Collection[str], model: object, groups: object) -> None:
    """Refuse arguments that do not go together. `given` has the names of those that were given."""
    if groups is not None and "unlabelled" in given:
        raise UserError(
            f"The bound from {argument('unlabelled')} is not proved with {argument('group')}, "
            "because its theorem needs independent rows. Give labelled examples as "
            f"{argument('holdout')} instead."
        )
    if ("prior" in given) != ("prior_rows" in given):
        raise UserError(
            f"{argument('prior')} and {argument('prior_rows')} go together, because the bound "
            "must leave out the rows that the prior was trained or chosen on. Give both. If the "
            f"prior saw no row of this data, give {either('none', '[]')} as its rows."
        )
    if "surrogate" in given and "unlabelled" not in given:
        raise UserError(
            f"{argument('surrogate')} needs {argument('unlabelled')}, the inputs on which it is "
            "compared with the model. Give both, or neither."
        )
    if set(given) == {"holdout"}:
        return
    if predictions.recognises(model):
        raise UserError(
            f"Saved predictions go with {argument('holdout')} alone, because every other bound "
            "must run the model. Leave out the training data and its options, or give the model "
            "itself."
        )
    if "x" in given and not keras_models.recognises(model):
        raise UserError(
            f"The bounds from training data need a model of the installed Keras, "
            f"and not a {type(model).__module__}.{type(model).__name__}. Give "
            f"{argument('holdout')} alone, or use `evaluate` with {argument('trained_on')}."
        )
    if "x" not in given:
        others = sorted(set(given) - {"holdout", "y"})
        if others:
            raise UserError(
                f"{argument(others[0])} needs the training data too. Give it as "
                f"{either('--data', 'x and y')}."
            )
        raise UserError("Give the training data as x and y, or a test set as holdout=(x, y).")
