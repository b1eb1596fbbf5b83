"""A loss says what a prediction costs. A certificate's risk is the mean of a loss."""

import dataclasses
import json
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from thesis_repro.data.labels import CLASSES
from thesis_repro.errors import UserError
from thesis_repro.wording import argument

_MOST_GUESSES = 50


@dataclasses.dataclass(frozen=True)
class Loss:
    """A loss gives each example a number from 0 to `top`, from its scores and its label.

    Where the label is one class, a loss needs only `of`. Subclasses serve the other tasks.
    """

    name: str
    words: str  # its mean, as the summary calls it
    of: Callable[[np.ndarray, np.ndarray], Any]  # of each example, from scores and labels
    top: float = 1.0  # the end of its range, which starts at 0; a larger loss is capped
    unit: str = "%"
    binary: bool = False  # whether it is only ever 0 or `top`
    task: str = CLASSES
    parameter: Any = None  # what its name gives after the colon
    class_weights: tuple[float, ...] | None = None  # they shape training, and enter no bound

    def each(self, scores: Any, y: Any) -> np.ndarray:
        """Return the loss of each example, in units of `top`. A NaN has the largest loss."""
        scores = np.asarray(scores)
        return self._scaled(self.of(scores, np.asarray(y)), scores)

    def total(self, scores: Any, y: Any) -> float:
        """Return the sum of the examples' losses, in units of `top`."""
        return float(self.each(scores, y).sum())

    def mean(self, scores: Any, y: Any) -> float:
        """Return the mean of the examples' losses, in units of `top`."""
        return self.total(scores, y) / len(y)

    def excess(self, scores: Any, others: Any) -> np.ndarray:
        """Return for each example the most that `scores` can lose beyond `others`, by any label."""
        scores, others = np.asarray(scores), np.asarray(others)
        return self._scaled(self._excess(scores, others), np.hstack([scores, others]))

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Return the predictions that this loss judges."""
        return scores.argmax(axis=1)

    def is_tied(self, scores: np.ndarray) -> np.ndarray:
        """Tell for each example whether a tie among its scores leaves the prediction open."""
        return np.asarray(np.sum(scores == scores.max(axis=1, keepdims=True), axis=1) > 1)

    def of_guessing(self, y: np.ndarray, outputs: int) -> float:
        """Return the risk of a good prediction that ignores the input."""
        counts = np.bincount(y, minlength=outputs)
        ranks = np.argsort(np.argsort(counts))
        favourites = np.equal.outer(np.argsort(-counts)[:_MOST_GUESSES], np.arange(outputs))
        guesses = (ranks + outputs * favourites).astype(np.float32)
        return float(np.min(self._by_class(guesses) @ counts) / self.top / len(y))

    def require_outputs(self, count: int) -> None:
        """Refuse a model with this many scores if the loss does not fit it."""

    def as_inputs(self) -> dict[str, Any]:
        """Return the fields by which a ledger names this loss. The 0-1 loss needs none."""
        about = {"words": self.words, "unit": self.unit, "binary": self.binary}
        entry = {"name": self.name, "range": [0, self.top], **about}
        return {} if self.name == "zero_one" else {"loss": entry}

    def _by_class(self, scores: np.ndarray) -> np.ndarray:
        """Return the losses with a column for each class that could be the label."""
        labels = (np.full(len(scores), label) for label in range(scores.shape[1]))
        return self.top * np.column_stack([self.each(scores, y) for y in labels])

    def _excess(self, scores: np.ndarray, others: np.ndarray) -> np.ndarray:
        own, other = self._by_class(scores), self._by_class(others)
        # Scores that are wrong whatever the label, as a tie is, agree with nothing.
        return np.where(other.min(axis=1) >= self.top, self.top, np.max(own - other, axis=1))

    def _scaled(self, losses: Any, scores: np.ndarray) -> np.ndarray:
        losses = np.asarray(losses, np.float64) / self.top
        broken = np.isnan(losses) | np.isnan(scores).any(axis=1)
        if self.binary:
            losses = np.ceil(losses)  # so that a wrong claim to be binary errs on the safe side
        return np.where(broken, 1, np.clip(losses, 0, 1))


class TopK(Loss):
    """The label must be among the k highest scores. A tie counts against it."""

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Return the class with the highest score, or the k such classes."""
        if self.name == "zero_one":
            return super().decide(scores)
        return np.argsort(-scores, axis=1)[:, : self.parameter]

    def is_tied(self, scores: np.ndarray) -> np.ndarray:
        """Tell for each example whether its k-th highest score is tied with the next."""
        ordered = np.sort(scores, axis=1)
        return np.asarray(ordered[:, -self.parameter] == ordered[:, -self.parameter - 1])

    def require_outputs(self, count: int) -> None:
        """Refuse a model with no more than k classes, since it could never be wrong."""
        if count <= self.parameter:
            raise UserError(
                f"The loss {self.name} needs more than the model's {count} classes, or no "
                "prediction could be wrong. Use a smaller k."
            )

    def _by_class(self, scores: np.ndarray) -> np.ndarray:
        place = -self.parameter - 1
        return (scores <= np.partition(scores, place, axis=1)[:, [place]]).astype(float)


def is_wrong(scores: np.ndarray, y: np.ndarray, k: int = 1) -> np.ndarray:
    """Tell for each example whether its label misses the k highest scores. A tie is a miss."""
    own = np.take_along_axis(scores, y[:, None], axis=1)
    return np.sum(scores < own, axis=1) < scores.shape[1] - k


ZERO_ONE = TopK("zero_one", "error", is_wrong, binary=True, parameter=1)

# Each is a loss, or a function that makes one from the text after a colon.
LOSSES = {
    "zero_one": "thesis_repro.metrics.loss:ZERO_ONE",
    "top_k": "thesis_repro.metrics.losses:top_k",
    "costs": "thesis_repro.metrics.losses:costs",
    "hamming": "thesis_repro.metrics.losses:HAMMING",
    "tolerance": "thesis_repro.metrics.losses:tolerance",
    "absolute": "thesis_repro.metrics.losses:absolute",
    "squared": "thesis_repro.metrics.losses:squared",
}


def loss_named(given: Any) -> Loss:
    """Return the loss for a name, with its parameter if it takes one, or for a matrix of costs."""
    if given is None:
        return ZERO_ONE
    text = given if isinstance(given, str) else _matrix_as_text(given)
    if text.startswith("["):
        text = f"costs:{text}"
    name, colon, parameter = text.partition(":")
    if name not in LOSSES:
        raise UserError(
            f"{argument('loss')} must be one of {', '.join(LOSSES)}, not {text[:60]!r}."
        )
    found = pkgutil.resolve_name(LOSSES[name])
    if isinstance(found, Loss) and colon:
        raise UserError(
            f"The loss {name} takes no parameter. Remove the colon and what follows it."
        )
    loss: Loss = found if isinstance(found, Loss) else found(parameter)
    return loss


def _matrix_as_text(matrix: Any) -> str:
    if any(isinstance(name, str) for name in getattr(matrix, "columns", ())):
        raise UserError(
            "The costs have named columns, which may not be in the model's order. Give an array "
            "with a row for each true class and a column for each predicted one."
        )
    try:
        return json.dumps(np.atleast_1d(np.asarray(matrix, np.float64)).tolist())
    except (TypeError, ValueError) as error:
        raise UserError(
            f"The loss must be a name, such as 'top_k:5', or a matrix of costs, not a "
            f"{type(matrix).__name__}. Keras's losses have no upper limit, so none can be bounded."
        ) from error
