"""Read the training data of any model so that its rows can be compared with the test set's."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from thesis_repro.certification.request import Request
from thesis_repro.data.annotated import Annotated, annotated
from thesis_repro.data.arguments import Intake
from thesis_repro.data.columns import column_names, listed
from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.data.groups import set_apart
from thesis_repro.metrics.loss import Loss
from thesis_repro.other_libraries import is_dataset, without_tensors
from thesis_repro.predictors.compared_inputs import comparable, specs_for_copies, with_same_columns
from thesis_repro.predictors.protocol import Predictor

_SOURCE = "The training data"


class ComparedSets(NamedTuple):
    """These two sets have the same inputs.

    Attributes:
        test: The test set.
        training: The training data. If it came without labels, both sets have labels of 0.
        is_labelled: Whether the training data came with labels.
        notes: What was left out so that they can be compared.
    """

    test: Examples
    training: Examples
    is_labelled: bool
    notes: Sequence[str] = ()


class _Reader(NamedTuple):
    """An intake reads examples for this, in place of a predictor."""

    specs: Sequence[InputSpec]
    loss: Loss
    classes: int


def read_like(test: Examples, intake: Intake, x: Any, y: Any, groups: Any) -> ComparedSets:
    """Return both sets, with the training data read by the intake that read the test set."""
    if y is not None or is_dataset(x):
        training = intake.examples(x, without_tensors(y), _SOURCE, groups, has_more_classes=True)
        return ComparedSets(test, training, is_labelled=True)
    # Near-copies are sought among rows with one label, so here all must have the same.
    training = without_labels(intake.unlabelled(x), like=test)
    return ComparedSets(without_labels(test, like=test), training, is_labelled=False)


def read_on_shared_columns(
    holdout: Sequence[Any],
    trained_on: tuple[Any, Any, Any],
    predictor: Predictor,
    classes: Sequence[str] | None,
    request: Request,
) -> ComparedSets:
    """Return both sets, for a predictor that has already made its predictions.

    The inputs then serve only for the checks, so the two tables need not have the same columns.
    """
    x, y, groups = trained_on
    if is_dataset(x):
        from thesis_repro.data.datasets import read_dataset

        x, y = read_dataset(x, [], _SOURCE)
    own, other = annotated(holdout[0]), annotated(x)
    inputs, groups = set_apart(other.inputs, without_tensors(groups), _SOURCE)
    test_inputs, training_inputs = with_same_columns(own.inputs, comparable(inputs))
    reader = _Reader(
        specs_for_copies(test_inputs, training_inputs), predictor.loss, predictor.classes
    )
    intake = Intake(reader, classes, request.divide_by, options=request.table_options)
    lacking = _left_out(own.inputs, test_inputs)
    test_x = Annotated(test_inputs, {**own.other_columns, **lacking})
    test = intake.held_out((test_x, *holdout[1:]), request.groups)
    extra = _left_out(inputs, training_inputs)
    training_x = Annotated(training_inputs, {**other.other_columns, **extra})
    found = read_like(test, intake, training_x, y, groups)
    if not lacking:
        return found
    note = (
        f"The training data lacks {listed(list(lacking))}, so the search for test rows in it used "
        "only the other columns."
    )
    return found._replace(notes=[note])


def without_labels(examples: Examples, like: Examples) -> Examples:
    """Return the examples with labels of 0, in the shape and the type of another set's."""
    return examples.labelled(np.zeros((len(examples.y), *like.y.shape[1:]), like.y.dtype))


def _left_out(whole: Any, kept: Any) -> dict[str, pd.Series]:
    """Return the columns that a table has lost. The checks still look for ids among them."""
    if not isinstance(whole, pd.DataFrame) or whole.shape[1] == kept.shape[1]:
        return {}
    names = column_names(kept) or []
    return {str(name): cells for name, cells in whole.items() if str(name) not in names}
