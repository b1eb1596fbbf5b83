"""A prediction for each row of a test set stands in for the model that made it."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from thesis_repro.data.annotated import Annotated, annotated
from thesis_repro.data.examples import Examples
from thesis_repro.metrics.evaluation import Scorer
from thesis_repro.predictors.compared_inputs import comparable, specs_for_copies
from thesis_repro.predictors.protocol import Adapted, Asked, Predictor
from thesis_repro.predictors.reading_outputs import OutputReading, require_enough

_FIXED_PREDICTOR = (
    "Each prediction was made from its own row alone, by one model and one threshold that were "
    "chosen without these rows. Predictions from cross-validation do not meet this condition."
)


class Predictions(Predictor):
    """There is one prediction for each row of a test set, whose inputs serve only for the checks.

    Attributes:
        outputs: The predictions.
    """

    def __init__(self, reading: OutputReading, holdout: Sequence[Any], asked: Asked) -> None:
        """Take the predictions for `(x, y)` or `(x, y, groups)`. The inputs may be None."""
        x, y, *groups = holdout
        require_enough(reading.outputs, y, asked)
        self.outputs, self._notes = reading.outputs, list(reading.notes)
        self.loss, self.classes = asked.loss, reading.outputs.width
        self.loss.require_outputs(self.classes)

        given = annotated(x)
        self.has_inputs = given.inputs is not None
        inputs = comparable(given.inputs) if self.has_inputs else np.arange(len(y))[:, None]
        self.specs = specs_for_copies(inputs)
        self._holdout = Annotated(inputs, given.other_columns), y, *groups
        self._names = reading.names

    def adapted(self) -> Adapted:
        """Return this predictor, with the test set and the classes as it reads them."""
        return Adapted(self, self._holdout, self._names)

    @property
    def name(self) -> str:
        """The summary calls the predictions by this name."""
        return "saved predictions"

    @functools.cached_property
    def digest(self) -> str:
        """This is the hash of the predictions."""
        return self.outputs.digest()

    @property
    def assumptions(self) -> list[str]:
        """Nothing shows how the predictions were made, so a bound assumes it."""
        return [_FIXED_PREDICTOR]

    @property
    def notes(self) -> list[str]:
        """These notes say how the predictions and the columns beside them were read."""
        return self._notes

    def scorer(self, examples: Examples) -> Scorer:
        """Return a function that looks the examples' scores up by their rows."""
        return Scorer(lambda part: self.outputs.scores(part.rows), self.outputs.chunk)

    def confidences(self, examples: Examples, scores: np.ndarray) -> np.ndarray:
        """Return the probabilities or other scores of these examples, as they were given."""
        return self.outputs.confidences(examples.rows)
