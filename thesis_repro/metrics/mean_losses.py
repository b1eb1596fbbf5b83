"""These metrics are the mean of some loss of each example."""

from collections.abc import Sequence

import numpy as np

from thesis_repro.metrics.loss import Loss
from thesis_repro.metrics.metric import Metric
from thesis_repro.metrics.outcomes import Outcomes
from thesis_repro.metrics.quantities import MeanLoss, Quantity, Rate


class _OfLoss(Metric):
    """This kind of metric reads the loss of each example, whatever the task."""

    higher_is_better = False

    @property
    def unit(self) -> str:
        return self.loss.unit

    @property
    def measured_loss(self) -> Loss:
        return self.loss

    @property
    def allows_groups(self) -> bool:
        return True


class Error(_OfLoss):
    """The error is the mean of a loss, which by default is 1 for each wrong prediction."""

    def quantities(self, outcomes: Outcomes) -> Sequence[Quantity]:
        """Return a rate if each independent draw has a loss of 0 or 1, and else a mean loss."""
        losses = outcomes.losses[self.loss.name]
        if self.loss.binary and not outcomes.has_groups:
            return [Rate(among=np.ones(len(losses), bool), fails=losses > 0)]
        return [MeanLoss(losses)]

    def value(self, shortfalls: Sequence[float]) -> float:
        """Return the mean loss in its own units."""
        return shortfalls[0] * self.loss.top

    @property
    def is_one_rate(self) -> bool:
        """This is true for a loss that has only two values."""
        return self.loss.binary

    @property
    def words(self) -> str:
        """The summary describes the metric in these words."""
        if self.loss.name == "zero_one":
            return "the share of wrong predictions"
        return f"the {self.loss.words.rstrip(',')}"


class ErrorChange(_OfLoss):
    """This is the new model's mean loss less the old model's, so a negative change is a gain."""

    def quantities(self, outcomes: Outcomes) -> Sequence[MeanLoss]:
        """Return each example's difference of the two losses, moved from [-1, 1] to [0, 1]."""
        assert outcomes.old_losses is not None
        return [MeanLoss((outcomes.losses[self.loss.name] - outcomes.old_losses + 1) / 2)]

    def value(self, shortfalls: Sequence[float]) -> float:
        """Return the change in the loss's own units."""
        return (2 * shortfalls[0] - 1) * self.loss.top

    @property
    def words(self) -> str:
        """The summary describes the metric in these words."""
        return f"the {self.loss.words} of this model minus that of the other, so below 0 is better"


class Brier(Metric):
    """The Brier score is the mean squared distance of the probabilities from the truth.

    With two classes it counts the second class alone, and goes from 0 to 1. With more it sums over
    them all, and goes from 0 to 2.
    """

    higher_is_better = False
    reads = "probabilities"

    def quantities(self, outcomes: Outcomes) -> Sequence[MeanLoss]:
        """Return half of each example's squared distance. A NaN has the largest loss."""
        distances = np.zeros(len(outcomes.labels))
        for label in range(len(self.classes)):
            # The steps work in place, since there may be millions of rows.
            misses = outcomes.confidences[:, label].astype(np.float64)
            misses -= outcomes.is_of(label)
            distances += np.square(misses, out=misses)
        distances /= 2
        return [MeanLoss(np.fmin(distances, 1.0, out=distances))]

    def value(self, shortfalls: Sequence[float]) -> float:
        """Return the score on its usual scale."""
        return shortfalls[0] if len(self.classes) == 2 else 2 * shortfalls[0]

    @property
    def unit(self) -> str:
        """The score is a plain number."""
        return ""

    @property
    def allows_groups(self) -> bool:
        """This is true, since a group has the mean score of its rows."""
        return True

    @property
    def words(self) -> str:
        """The summary describes the metric in these words."""
        return "the mean squared error of the probabilities"
