"""These metrics combine a binomial rate for each of several classes."""

import math
import statistics
from collections.abc import Mapping, Sequence

import numpy as np

from thesis_repro.data.cells import name_of
from thesis_repro.data.label_names import places_among
from thesis_repro.errors import UserError
from thesis_repro.metrics import rates
from thesis_repro.metrics.metric import Metric
from thesis_repro.metrics.outcomes import Outcomes
from thesis_repro.metrics.quantities import Rate
from thesis_repro.wording import argument


class _OverMissRates(Metric):
    """This kind of metric is a formula in the error on each class."""

    @property
    def parts(self) -> Sequence[str]:
        return self.classes

    def quantities(self, outcomes: Outcomes) -> Sequence[Rate]:
        return [rates.miss_rate(outcomes, label) for label in range(len(self.classes))]


class BalancedAccuracy(_OverMissRates):
    """Balanced accuracy is the mean of the classes' recalls."""

    def value(self, shortfalls: Sequence[float]) -> float:
        """Return 1 less the mean of the classes' errors."""
        return 1 - statistics.fmean(shortfalls)

    @property
    def words(self) -> str:
        """The summary describes the metric in these words."""
        return f"the mean recall of the {len(self.classes)} classes"


class ErrorAtMix(_OverMissRates):
    """This is the error if the classes had other shares, and each class's inputs stayed alike."""

    higher_is_better = False

    def value(self, shortfalls: Sequence[float]) -> float:
        """Return the classes' errors, weighed by their shares."""
        return at_mix(shortfalls, self.class_mix)

    @property
    def words(self) -> str:
        """The summary describes the metric in these words."""
        return f"the share of wrong predictions {_at_shares(self)}"


class PrecisionAtMix(_OverMissRates):
    """This is the precision if the classes had other shares, and their inputs stayed alike."""

    is_about_one_class = True

    def quantities(self, outcomes: Outcomes) -> Sequence[Rate]:
        """Return the positive class's miss rate, and each other class's rate of false alarms."""
        is_called = outcomes.is_called(self.label)
        return [
            Rate(outcomes.is_of(label), fails=~is_called if label == self.label else is_called)
            for label in range(len(self.classes))
        ]

    def value(self, shortfalls: Sequence[float]) -> float:
        """Return the share of true alarms among all alarms, by Bayes's rule."""
        alarms = [share * rate for share, rate in zip(self.class_mix, shortfalls, strict=True)]
        true_alarms = self.class_mix[self.label] * (1 - shortfalls[self.label])
        alarms[self.label] = true_alarms
        return true_alarms / math.fsum(alarms) if true_alarms else 0.0

    @property
    def words(self) -> str:
        """The summary describes the metric in these words."""
        return f"the precision for {self.classes[self.label]!r} {_at_shares(self)}"


class MacroF1(Metric):
    """Macro-F1 is the mean of the classes' F1 scores."""

    @property
    def parts(self) -> Sequence[str]:
        """It has a quantity for each class."""
        return self.classes

    def quantities(self, outcomes: Outcomes) -> Sequence[Rate]:
        """Return for each class the rate of mistakes among the examples that involve it."""
        return [rates.mismatch_rate(outcomes, label) for label in range(len(self.classes))]

    def value(self, shortfalls: Sequence[float]) -> float:
        """Return the mean of the F1 scores that those rates give."""
        return statistics.fmean(map(rates.f1_from_mismatch, shortfalls))

    @property
    def words(self) -> str:
        """The summary describes the metric in these words."""
        return f"the mean F1 of the {len(self.classes)} classes"


def at_mix(class_bounds: Sequence[float], shares: Sequence[float]) -> float:
    """Return the bound that bounds on all the classes give where they have these shares."""
    weighed = math.fsum(share * bound for share, bound in zip(shares, class_bounds, strict=True))
    return min(1.0, weighed)


def class_shares(given: object, classes: Sequence[str]) -> list[float]:
    """Return a share for each class in order, from a list or from a dictionary by name."""
    if hasattr(given, "to_dict"):
        given = given.to_dict()  # such as the Series that value_counts returns
    if isinstance(given, Mapping):
        places = places_among(classes, [name_of(name) for name in given])
        by_place = dict(zip(places, given.values(), strict=True))
        is_complete = None not in places and len(by_place) == len(places)
        given = [by_place.get(place, 0.0) for place in range(len(classes))] if is_complete else []
    try:
        shares = np.asarray(given, np.float64)
    except (TypeError, ValueError):
        shares = np.zeros(0)
    if shares.shape != (len(classes),) or not (shares.min() >= 0 and abs(shares.sum() - 1) < 1e-6):
        raise UserError(
            f"{argument('class_mix')} needs a share for each of the classes "
            f"{', '.join(classes[:30])}. The shares must add up to 1."
        )
    return [float(share) for share in shares / shares.sum()]


def _at_shares(metric: Metric) -> str:
    pairs = zip(metric.classes, metric.class_mix, strict=True)
    return "if the classes had the shares " + ", ".join(f"{s:.4g} for {c!r}" for c, s in pairs)
