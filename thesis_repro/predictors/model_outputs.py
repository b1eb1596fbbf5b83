"""The outputs of a model that was run once on the test set stand in for that model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from thesis_repro.data.annotated import Annotated, annotated
from thesis_repro.data.cells import name_of
from thesis_repro.data.columns import listed, own_names
from thesis_repro.data.label_names import place_of_class
from thesis_repro.data.labels import CLASSES, LABELS
from thesis_repro.errors import UserError
from thesis_repro.predictors.outputs import ClassNumbers, DecidedScores, is_from_0_to_1
from thesis_repro.predictors.protocol import Adapted, Asked, EarlyStop
from thesis_repro.predictors.reading_outputs import (
    OutputReading,
    are_classes,
    numbers_of_classes,
    read_outputs,
)
from thesis_repro.predictors.running import SINGLE_PRECISION, ModelFailure, outputs_of
from thesis_repro.predictors.saved_predictions import Predictions
from thesis_repro.predictors.taken_columns import without_spare_columns
from thesis_repro.wording import argument

_ROW_BY_ROW = (
    "The model predicts each row from that row alone, and in the same way every time. This was "
    "checked only on a few rows, which were run again."
)


class ModelOutputs(Predictions):
    """These predictions were made here, by a model of another library."""

    def __init__(
        self,
        name: str,
        reading: OutputReading,
        holdout: Sequence[Any],
        asked: Asked,
        early_stop: EarlyStop | None = None,
    ) -> None:
        super().__init__(reading, holdout, asked)
        self._name, self.early_stop = name, early_stop

    @property
    def name(self) -> str:
        """The summary says what kind of model this is."""
        return self._name

    @property
    def assumptions(self) -> list[str]:
        """Only a few rows can show that the model is neither random nor swayed by the batch."""
        return [_ROW_BY_ROW]


def adapt_scoring_function(
    name: str,
    predict: Callable[[Any], Any],
    holdout: Sequence[Any],
    asked: Asked,
    *,
    is_network: bool,
    rounding: float = SINGLE_PRECISION,
) -> Adapted:
    """Return a model with one output as a predictor.

    Where nothing says which columns the model takes, it is given all of them. If it fails on those,
    it is given the table without its spare columns.

    Args:
        name: What the summary calls the model.
        predict: Gives the output for any rows of the inputs.
        holdout: The test set, whose inputs may be annotated.
        asked: What the call wants.
        is_network: Whether scores outside 0 to 1 are logits for certain.
        rounding: The share of the largest output by which two runs may differ.
    """
    given, y, *groups = holdout
    given = annotated(given)

    def run(x: Any) -> Any:
        return outputs_of(lambda rows: [predict(rows)], x, len(y), asked.divide_by, rounding)[0]

    try:
        output = run(given.inputs)
    except ModelFailure:
        fewer = without_spare_columns(given.inputs, asked)
        if not fewer.other_columns:
            raise
        given = Annotated(fewer.inputs, {**given.other_columns, **fewer.other_columns})
        output = run(given.inputs)
    reading = read_with_logits(output, y, asked, is_network=is_network)
    predictor = ModelOutputs(name, reading, (given, y, *groups), asked)
    if is_network:
        predictor.network_outputs = np.asarray(output)
    return predictor.adapted()


def read_with_logits(output: Any, y: Any, asked: Asked, *, is_network: bool) -> OutputReading:
    """Return a reading of a model's output, with a softmax or a sigmoid if it holds logits.

    A function's lone score passes for a logit only if some are negative, so that points on a scale
    such as 300 to 850 stay as they are.
    """
    values = np.asarray(output).reshape(len(output), -1)
    task = asked.loss.task
    if task not in (CLASSES, LABELS) or values.dtype.kind != "f" or is_from_0_to_1(values):
        return read_outputs(output, y, asked)
    may_be_points = not is_network and values.shape[1] == 1 and not np.any(values < 0)
    if may_be_points or (task == CLASSES and are_classes(output, y, asked)):
        return read_outputs(output, y, asked)
    from scipy import special  # it is slow to import

    is_softmax = task == CLASSES and values.shape[1] > 1
    logits = values.astype(np.float64)
    with np.errstate(invalid="ignore"):
        probabilities = special.softmax(logits, axis=1) if is_softmax else special.expit(logits)
    if own_names(output):
        probabilities = type(output)(probabilities, columns=output.columns)
    notes = []
    # A softmax changes no decision.
    if not is_softmax or asked.needs - {"decisions"}:
        notes.append(
            "The model's outputs do not lie from 0 to 1, so they were taken for logits, and a "
            f"{'softmax' if is_softmax else 'sigmoid'} made them probabilities."
        )
    return read_outputs(probabilities, y, asked)._replace(notes=notes)


def read_decisions(
    decided: Any, scores: Any, classes: Sequence[Any], asked: Asked
) -> OutputReading:
    """Return a reading of the classes that a model names, with its score for each class.

    Args:
        decided: The class that it names for each row, which is one of its `classes`.
        scores: A column for each of its classes, one column for the second of two, or None.
        classes: The model's own list of its classes.
        asked: What the call wants.
    """
    own = [name_of(each) for each in classes]
    order, names = _order_and_names(own, asked.classes)
    numbers = numbers_of_classes(decided, len(own), [own[place] for place in order])
    if scores is None:
        return OutputReading(ClassNumbers(numbers, len(own)), names)
    scores = np.asarray(scores).reshape(len(numbers), -1)
    if scores.shape[1] == 1 and len(own) == 2:
        scores = np.hstack([-scores, scores])
    if scores.shape[1] != len(own):
        raise UserError(
            f"The model gives {scores.shape[1]} scores for its {len(own)} classes, and must give "
            "one for each."
        )
    if order != sorted(order):
        scores = scores[:, order]
    return OutputReading(DecidedScores(scores, numbers), names)


def _order_and_names(
    own: list[str], listed_classes: Sequence[Any] | None
) -> tuple[list[int], Sequence[Any] | None]:
    """Return the order in which to take a model's own classes, and what to call them."""
    in_order = list(range(len(own)))
    if listed_classes is None:
        # Classes that are merely numbered stand for the labels in sorted order.
        return in_order, None if own == [str(place) for place in in_order] else own
    if len(listed_classes) != len(own):
        raise UserError(
            f"The model has the classes {listed(own)}, and {argument('classes')} lists "
            f"{len(listed_classes)}. List each of the model's classes once."
        )
    places = [place_of_class(name, own) for name in listed_classes]
    known = [place for place in places if place is not None]
    # The user's list is either another order of the model's classes, or other names for them.
    return known if sorted(known) == in_order else in_order, listed_classes
