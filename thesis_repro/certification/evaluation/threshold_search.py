"""This module chooses a threshold at which every requirement is proved, or else the nearest one.

The search may look at the data as it likes. Whatever it then reports was paid for in the plan, by
an ordered test or by a union over all the candidates.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from thesis_repro.certification.evaluation.guarantees import guarantee_in, observed_value
from thesis_repro.certification.evaluation.ordered_tests import RequiredRate
from thesis_repro.certification.evaluation.plan import EvaluationPlan
from thesis_repro.certification.evaluation.requirements import Requirement
from thesis_repro.certification.evaluation.threshold_grid import THRESHOLDS
from thesis_repro.metrics.metric import Metric
from thesis_repro.metrics.outcomes import Outcomes


class ChosenThreshold(NamedTuple):
    """This is the threshold that a search ends at, with its tests of the required rates."""

    place: int
    rates: Sequence[RequiredRate]

    @property
    def threshold(self) -> float:
        """The positive class is predicted from this probability up."""
        return THRESHOLDS[self.place]


def choose_threshold(plan: EvaluationPlan, outcomes: Outcomes) -> ChosenThreshold:
    """Return the preferred threshold that meets the requirements, or the one that comes nearest."""
    search = _Search(plan, outcomes)
    places = range(len(THRESHOLDS))
    passed = [place for place in places if all(rate.is_proved_at(place) for rate in search.rates)]
    for place in search.by_preference(passed):
        if search.proves_the_others(place):
            return ChosenThreshold(place, search.rates)
    return ChosenThreshold(max(places, key=search.margin), search.rates)


class _Search:
    """This measures how well each threshold meets the requirements that depend on it."""

    def __init__(self, plan: EvaluationPlan, outcomes: Outcomes) -> None:
        self._plan = plan
        self._outcomes = outcomes
        self._required = [
            each for each in plan.requirements if plan.metrics[each.metric].reads == "decisions"
        ]
        self._others = [each for each in self._required if each not in plan.tested_in_order]
        self._margins: dict[int, float] = {}
        self.rates = [
            RequiredRate(plan, requirement, slice_name, outcomes)
            for requirement in plan.tested_in_order
            for slice_name in plan.slices_under(requirement)
        ]

    def by_preference(self, places: list[int]) -> list[int]:
        """Return some thresholds with the most useful first.

        Where precision or specificity is required, that is the lowest, which finds the most
        positives. Where only recall is, it is the highest, which raises the fewest false alarms.
        Otherwise it is the one with the most room to spare.
        """
        metrics = [self._plan.metrics[each.metric] for each in self._required]
        trends = {_better_thresholds(metric, self._plan.positive) for metric in metrics}
        if "higher" in trends:
            return places
        if trends == {"lower"}:
            return places[::-1]
        return sorted(places, key=self.margin, reverse=True)

    def proves_the_others(self, place: int) -> bool:
        """Tell whether the requirements that have no ordered test are proved at a threshold."""
        if not self._others:
            return True
        if self.margin(place) < 0:
            return False  # no bound is better than what was observed
        outcomes = self._at(place)
        for requirement in self._others:
            metric = self._plan.metrics[requirement.metric]
            quantities = metric.quantities(outcomes)
            for slice_name in self._plan.slices_under(requirement):
                guarantee = guarantee_in(self._plan, metric, quantities, slice_name)
                if not requirement.is_met_by(guarantee.guaranteed):
                    return False
        return True

    def margin(self, place: int) -> float:
        """Return about how many standard errors the worst requirement has to spare."""
        if place not in self._margins:
            margins = [_margin_of_rate(rate, place) for rate in self.rates]
            if self._others:
                outcomes = self._at(place)
                margins += [self._margin_of_other(each, outcomes) for each in self._others]
            self._margins[place] = min(margins)
        return self._margins[place]

    def _margin_of_other(self, requirement: Requirement, outcomes: Outcomes) -> float:
        metric = self._plan.metrics[requirement.metric]
        quantities = metric.quantities(outcomes)
        worst, best = metric.worst_and_best
        margins = []
        for slice_name in self._plan.slices_under(requirement):
            sample = self._plan.slices[slice_name]
            observed = observed_value(metric, [each.observed(sample) for each in quantities])
            spare = ((worst if observed is None else observed) - requirement.limit) / (best - worst)
            margins.append(_in_standard_errors(spare, 0.5, sample.n))
        return min(margins)

    def _at(self, place: int) -> Outcomes:
        assert self._plan.positive is not None
        return self._outcomes.at_threshold(
            THRESHOLDS[place], self._plan.positive, self._plan.losses
        )


def _better_thresholds(metric: Metric, positive: int | None) -> str | None:
    """Return "higher" or "lower" if such thresholds help a metric, which may be of either class."""
    if metric.improves_with and metric.is_about_one_class and metric.label != positive:
        return "lower" if metric.improves_with == "higher" else "higher"
    return metric.improves_with


def _margin_of_rate(rate: RequiredRate, place: int) -> float:
    failures, n = rate.counts[place]
    return _in_standard_errors(rate.level - (failures / n if n else 1), rate.level, n)


def _in_standard_errors(spare: float, rate: float, n: int) -> float:
    """Return what is to spare in the standard errors of a rate, and a shortage as it is.

    More examples strengthen a lead, but they do not make a shortage any further from its limit.
    """
    return spare * math.sqrt(n / (rate * (1 - rate))) if spare > 0 else spare
