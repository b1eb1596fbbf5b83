"""These metrics are about one class against the rest, and each rests on a binomial rate."""

import abc
from collections.abc import Sequence

from thesis_repro.metrics.metric import Metric
from thesis_repro.metrics.outcomes import Outcomes
from thesis_repro.metrics.quantities import Rate


class RateMetric(Metric):
    """This kind of metric is the share of successes among the examples that meet a condition."""

    is_about_one_class = True

    @abc.abstractmethod
    def rate(self, outcomes: Outcomes) -> Rate:
        """Return the rate of failures."""

    def quantities(self, outcomes: Outcomes) -> Sequence[Rate]:
        """Return the one rate."""
        return [self.rate(outcomes)]

    def value(self, shortfalls: Sequence[float]) -> float:
        """Return the share of successes."""
        return 1 - shortfalls[0]

    @property
    def is_one_rate(self) -> bool:
        """This is true, since it has no other quantity."""
        return True


class Precision(RateMetric):
    """Precision is the share of the examples called positive that are positive."""

    improves_with = "higher"

    def rate(self, outcomes: Outcomes) -> Rate:
        """Return the rate of false alarms among all alarms."""
        return Rate(among=outcomes.is_called(self.label), fails=~outcomes.is_of(self.label))

    @property
    def words(self) -> str:
        """The summary describes the metric in these words."""
        return f"the share of the predictions of {self.classes[self.label]!r} that are correct"


class Recall(RateMetric):
    """Recall is the share of the positive examples that are called positive."""

    improves_with = "lower"
    is_monotone = True

    def rate(self, outcomes: Outcomes) -> Rate:
        """Return the rate of misses among the positive examples."""
        return miss_rate(outcomes, self.label)

    @property
    def words(self) -> str:
        """The summary describes the metric in these words."""
        return f"the share of the examples of {self.classes[self.label]!r} that are found"


class Specificity(RateMetric):
    """Specificity is the share of the other examples that are not called positive."""

    improves_with = "higher"
    is_monotone = True

    def rate(self, outcomes: Outcomes) -> Rate:
        """Return the rate of false alarms among the negative examples."""
        return false_alarm_rate(outcomes, self.label)

    @property
    def words(self) -> str:
        """The summary describes the metric in these words."""
        name = self.classes[self.label]
        return f"the share of the examples other than {name!r} that are not predicted as {name!r}"


class F1(RateMetric):
    """F1 is the harmonic mean of precision and recall."""

    def rate(self, outcomes: Outcomes) -> Rate:
        """Return the rate of mistakes among the examples that are positive or called so."""
        return mismatch_rate(outcomes, self.label)

    def value(self, shortfalls: Sequence[float]) -> float:
        """Return F1 from that rate."""
        return f1_from_mismatch(shortfalls[0])

    @property
    def words(self) -> str:
        """The summary describes the metric in these words."""
        return f"the harmonic mean of precision and recall for {self.classes[self.label]!r}"


def miss_rate(outcomes: Outcomes, label: int) -> Rate:
    """Return the rate at which the examples of a class are predicted to be something else."""
    return Rate(among=outcomes.is_of(label), fails=~outcomes.is_called(label))


def false_alarm_rate(outcomes: Outcomes, label: int) -> Rate:
    """Return the rate at which the examples of the other classes are predicted as this one."""
    return Rate(among=~outcomes.is_of(label), fails=outcomes.is_called(label))


def mismatch_rate(outcomes: Outcomes, label: int) -> Rate:
    """Return 1 - J, where J = TP / (TP + FP + FN) is the Jaccard index of a class."""
    is_of, is_called = outcomes.is_of(label), outcomes.is_called(label)
    return Rate(among=is_of | is_called, fails=is_of != is_called)


def f1_from_mismatch(mismatch: float) -> float:
    """Return F1 = 2J / (1 + J), which grows with J = 1 - `mismatch`."""
    return 2 * (1 - mismatch) / (2 - mismatch)
