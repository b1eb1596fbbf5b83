"""`evaluate` proves how good any model is on a test set, in the metrics that people publish."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from thesis_repro.certification.evaluation.chosen_metrics import loss_of_task, named_metrics
from thesis_repro.certification.evaluation.requirements import requirements_from
from thesis_repro.certification.evaluation.result import Evaluation
from thesis_repro.certification.evaluation.steps import Question, answer
from thesis_repro.certification.request import Request
from thesis_repro.data.annotated import ignored_names, ignoring
from thesis_repro.data.kinds.planning import TableOptions
from thesis_repro.errors import UserError
from thesis_repro.other_libraries import is_dataset
from thesis_repro.wording import argument

if TYPE_CHECKING:
    from thesis_repro.argument_types import (
        AnyModel,
        ClassName,
        Column,
        Inputs,
        Labels,
        LossName,
        TrainingData,
    )


def evaluate(
    model: AnyModel,
    x: Inputs | None = None,
    y: Labels | None = None,
    *,
    metrics: str | Sequence[LossName] = ("error",),
    positive: ClassName | None = None,
    threshold: float | Literal["auto"] | None = None,
    by: Column | None = None,
    against: AnyModel | None = None,
    require: str | Sequence[str] = (),
    trained_on: TrainingData | None = None,
    groups: Column | None = None,
    delta: float = 0.05,
    seed: int = 0,
    loss: LossName | None = None,
    classes: Sequence[ClassName] | None = None,
    per_class: bool = False,
    class_mix: Sequence[float] | Mapping[ClassName, float] | None = None,
    divide_by: float = 1.0,
    repeats: str | None = None,
    allow_overlap: bool = False,
    ignore: Sequence[str] = (),
    assume: str | Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    decimal: str | None = None,
) -> Evaluation:
    """Prove guarantees for a model's metrics, from a test set that it never saw.

    All the guarantees hold together, except with probability `delta`, if the examples are
    independent and new ones come from the same source. The model is not changed.

    Args:
        model: A Keras model on any backend, an estimator with `predict` or `predict_proba`, a
            PyTorch module, an ONNX file, a function of `x`, or a prediction for each row.
        x: The inputs of the test set, as the model takes them. With saved predictions it may be
            None, and otherwise serves to find copies.
        y: Their labels, as numbers, names or one-hot rows. Leave it out for a Dataset.
        metrics: Any of `"error"`, `"precision"`, `"recall"`, `"specificity"`, `"f1"`, `"auc"`,
            `"balanced_accuracy"`, `"macro_f1"` and `"brier"`, or a loss such as `"top_k:5"`,
            `"absolute:10"` or `"squared:100"`. `"recall:cat"` is about the class cat.
        positive: The class that precision, recall, F1, AUC and the threshold are about. It need not
            be given for 0 and 1, False and True, or no and yes.
        threshold: Predict the positive class where its probability is at least this. `"auto"`
            chooses a threshold that provably meets `require`. By default the model decides.
        by: The name of a column, or a value for each row. Each value gets the same metrics.
        against: Another model, of any kind. It adds the metric `"error_change"`, which is this
            model's error less the other's.
        require: Limits that the guarantees must meet, such as `["recall>=0.6", "error<=0.08"]`.
            Each applies to every slice, unless it names one, as `"recall[all]>=0.6"` does.
        trained_on: The training data, as `(x, y)`, `(x, y, groups)` or `x` alone. It is searched
            for rows and units that leak into the test set.
        groups: Which rows belong together, such as one patient's: a label for each row, or the
            name of a column. Only losses can then be bounded, and they count groups.
        delta: The probability that any of the guarantees fails.
        seed: Fixes every random choice. If you try k seeds and keep the best, divide `delta` by k.
        loss: What `"error"` and `"error_change"` measure, if not the share of wrong predictions:
            the name of a loss, or a matrix of costs with a row for each true class.
        classes: The labels in the order of the model's outputs. By default they are the
            estimator's own, or else sorted.
        per_class: Guarantee the recall of each class too.
        class_mix: Another share for each class, such as the one in service. It adds the metric
            `"error_at_mix"`, and beside precision `"precision_at_mix"`.
        divide_by: Divide the inputs by this, such as 255 for pixels.
        repeats: `"independent"` says that equal rows are honest repeats, as in a survey. Otherwise
            they count once.
        allow_overlap: Count test rows that also occur in `trained_on` as wrong, and do not refuse.
        ignore: Columns of a table that are no inputs. The checks still look at them, and `by` may
            name one.
        assume: Your word on what only you can know, which the ledger records. A refusal names the
            word that it needs.
        kinds: What some columns of a table are, as for `certify`.
        decimal: The decimal mark of numbers that are written as text, `"."` or `","`.

    Returns:
        The guarantees, and whether they meet `require`. `print` gives their summary, and `save`
            writes a release record.

    Raises:
        ValueError: If the input is wrong, no theorem covers it, or a check finds a reason to doubt
            an assumption. The message gives the evidence and the cure.

    Examples:
        >>> result = thesis_repro.evaluate(
        ...     model, x, y, metrics=["recall"], threshold="auto", require=["precision>=0.8"]
        ... )
        >>> result.passed, result.threshold
    """
    requirements = requirements_from(require)
    chosen = named_metrics(
        metrics,
        requirements,
        loss,
        has_other_model=against is not None,
        has_class_mix=class_mix is not None,
    )
    request = Request(
        loss=loss_of_task(chosen),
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
    ignored = ignored_names(ignore, groups)
    question = Question(
        model=model,
        holdout=_test_set(x, y, groups, ignored, reads_twice=by is not None or against is not None),
        metrics=chosen,
        requirements=requirements,
        positive=positive,
        threshold=threshold,
        by=by,
        against=against,
        trained_on=_training_data(trained_on, groups, ignored),
        class_mix=class_mix,
        per_class=per_class,
    )
    result = answer(question, request)
    for note in result.warnings:
        warnings.warn(note, stacklevel=2)
    return result


def _test_set(x: Any, y: Any, groups: Any, ignored: Sequence[str], *, reads_twice: bool) -> Any:
    """Return the test set as `(x, y)`, as `(x, y, groups)` or as a `tf.data.Dataset`."""
    if y is None and is_dataset(x):
        if not reads_twice:
            return x
        # A Dataset may give its rows in another order each time.
        from thesis_repro.data.datasets import read_dataset

        x, y = read_dataset(x, [], "The held-out data")
    if y is None:
        raise UserError("Give the test set as x and y. With saved predictions, x may be None.")
    x = ignoring(x, ignored, must_exist=True)
    return (x, y) if groups is None or isinstance(groups, str) else (x, y, groups)


def _training_data(given: Any, groups: Any, ignored: Sequence[str]) -> tuple[Any, Any, Any] | None:
    """Return the training inputs, labels and groups, of which the last two may be None."""
    if given is None:
        return None
    parts = given if isinstance(given, tuple) else (given,)
    if len(parts) not in (1, 2, 3):
        raise UserError(f"{argument('trained_on')} must be (x, y), (x, y, groups) or x alone.")
    x, y, own_groups = (*parts, None, None)[:3]
    if own_groups is None and isinstance(groups, str):
        own_groups = groups
    return ignoring(x, ignored, must_exist=False), y, own_groups
