"""This module records what a predictor did on each held-out example, for the metrics to read."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.metrics.evaluation import Scorer
from thesis_repro.metrics.loss import Loss
from thesis_repro.progress import track

# In place of a class: a tie, a NaN, or a copy of a training row. Every metric counts it as wrong.
UNDECIDED = -1


@dataclasses.dataclass(frozen=True, kw_only=True)
class Outcomes:
    """The outcomes have one entry for each example, by the rows of the examples' arrays.

    Attributes:
        labels: Its true class, or for other tasks its row of labels.
        predicted: The class that was predicted for it, or `UNDECIDED`.
        confidences: How sure the predictor was of each class, if any metric needs that.
        losses: Its loss from 0 to 1, under the name of each loss that a metric needs.
        old_losses: Its loss under the model that this one is compared with, if there is one.
        has_groups: Whether the rows come in groups.
    """

    labels: np.ndarray
    predicted: np.ndarray
    confidences: np.ndarray
    losses: Mapping[str, np.ndarray]
    old_losses: np.ndarray | None = None
    has_groups: bool = False

    @classmethod
    def of(
        cls,
        sample: Sample,
        scorer: Scorer,
        losses: Sequence[Loss],
        confidences: Callable[[Examples, np.ndarray], np.ndarray] | None = None,
    ) -> "Outcomes":
        """Run a predictor once over a sample that has all the rows of its arrays."""
        examples = sample.examples
        predicted = np.full(len(examples), UNDECIDED, np.int32)
        measured = {loss.name: np.ones(len(examples)) for loss in losses}
        sureness = np.zeros((len(examples), 0))
        for rows in track(examples.chunks(scorer.chunk), "predicting"):
            part = examples.subset(rows)
            scores = np.asarray(scorer.scores(part))
            predicted[rows] = _decided(scores)
            for loss in losses:
                measured[loss.name][rows] = loss.each(scores, part.labels())
            if confidences:
                found = confidences(part, scores)
                if not sureness.size:
                    sureness = np.empty((len(examples), found.shape[1]), found.dtype)
                sureness[rows] = found
        if not sample.repeats:
            # The model may know a training row by heart, so it gets no credit for a copy of one.
            predicted[sample.is_seen] = UNDECIDED
            sureness[sample.is_seen] = np.nan
            for values in measured.values():
                values[sample.is_seen] = 1
        return cls(
            labels=examples.y,
            predicted=predicted,
            confidences=sureness,
            losses=measured,
            has_groups=examples.groups is not None,
        )

    def at_threshold(self, threshold: float, positive: int, losses: Sequence[Loss]) -> "Outcomes":
        """Return the outcomes of predicting `positive`, of two classes, from this confidence up."""
        sureness = self.confidences[:, positive]
        # NumPy compares an array of float32 with a number in that precision, as a user would.
        is_positive = sureness >= sureness.dtype.type(threshold)
        predicted = np.where(is_positive, np.int32(positive), np.int32(1 - positive))
        predicted[np.isnan(sureness)] = UNDECIDED
        measured = {loss.name: _by_decision(loss)[self.labels, predicted] for loss in losses}
        return dataclasses.replace(self, predicted=predicted, losses=measured)

    def subset(self, rows: np.ndarray) -> "Outcomes":
        """Return the outcomes of these rows alone."""
        return dataclasses.replace(
            self,
            labels=self.labels[rows],
            predicted=self.predicted[rows],
            confidences=self.confidences[rows],
            losses={name: values[rows] for name, values in self.losses.items()},
            old_losses=None if self.old_losses is None else self.old_losses[rows],
        )

    def is_of(self, label: int) -> np.ndarray:
        """Tell for each example whether this is its true class."""
        return np.asarray(self.labels == label)

    def is_called(self, label: int) -> np.ndarray:
        """Tell for each example whether it counts as predicted to be of this class.

        An undecided example counts as whichever would be wrong.
        """
        is_undecided = self.predicted == UNDECIDED
        return np.asarray((self.predicted == label) | (is_undecided & (self.labels != label)))


def _decided(scores: np.ndarray) -> np.ndarray:
    """Return the class with the highest score, or `UNDECIDED` for a tie or a NaN."""
    best = scores.argmax(axis=1)
    highest = np.take_along_axis(scores, best[:, None], axis=1)
    is_clear = np.sum(scores < highest, axis=1) == scores.shape[1] - 1
    return np.where(is_clear & ~np.isnan(highest[:, 0]), best, UNDECIDED)


def _by_decision(loss: Loss) -> np.ndarray:
    """Return a loss for each of two labels and two decisions, with a last column for undecided."""
    scores = np.array([[1, 0], [0, 1], [np.nan, np.nan]])
    return np.array([loss.each(scores, np.full(3, label)) for label in (0, 1)])
