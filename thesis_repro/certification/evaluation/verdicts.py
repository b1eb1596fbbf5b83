"""This module judges each requirement, and says what would settle one that is not proved."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from thesis_repro.bounds.inequalities import holdout_proves
from thesis_repro.certification.evaluation.guarantees import Guarantee
from thesis_repro.certification.evaluation.plan import EvaluationPlan
from thesis_repro.certification.evaluation.requirements import Requirement
from thesis_repro.certification.evaluation.threshold_search import ChosenThreshold

# Beyond this many times the examples that there are, no estimate is given.
_MOST_GROWTH = 10_000


class Verdict(NamedTuple):
    """A verdict says whether one requirement is proved in one slice.

    Attributes:
        requirement: The requirement.
        guarantee: The guarantee that it was compared with.
        is_met: Whether that meets it.
        more_examples: If not, about how many more examples of the slice would prove it, should the
            metric stay as it was observed. It is None where no number of them would.
    """

    requirement: Requirement
    guarantee: Guarantee
    is_met: bool
    more_examples: int | None


def verdicts_on(
    plan: EvaluationPlan, guarantees: Sequence[Guarantee], chosen: ChosenThreshold | None
) -> list[Verdict]:
    """Return a verdict on each requirement, in each of the slices that it is about."""
    by_subject = {(each.metric.name, each.slice): each for each in guarantees}
    verdicts = []
    for requirement in plan.requirements:
        for slice_name in plan.slices_under(requirement):
            guarantee = by_subject[requirement.metric, slice_name]
            is_met = requirement.is_met_by(guarantee.guaranteed)
            growth = None if is_met else _growth_needed(plan, requirement, guarantee, chosen)
            more = None
            if growth is not None:
                more = _to_two_digits((growth - 1) * plan.slices[slice_name].n)
            verdicts.append(Verdict(requirement, guarantee, is_met, more))
    return verdicts


def _growth_needed(
    plan: EvaluationPlan,
    requirement: Requirement,
    guarantee: Guarantee,
    chosen: ChosenThreshold | None,
) -> float | None:
    """Return the factor by which the sample must grow, or None if no growth would do."""
    observed, metric = guarantee.observed, guarantee.metric
    if observed is None or observed == requirement.limit or not requirement.is_met_by(observed):
        return None
    if plan.has_groups or not metric.is_one_rate:
        # The gap between a bound and what was observed shrinks like the square root of n.
        growth = ((guarantee.guaranteed - observed) / (requirement.limit - observed)) ** 2
        return growth if growth <= _MOST_GROWTH else None

    (certificate,) = guarantee.certificates
    delta = certificate.delta_parts["sample"]
    for rate in chosen.rates if chosen else ():
        if (rate.requirement, rate.slice) == (requirement, guarantee.slice):
            delta = rate.delta
    level = requirement.level(metric)

    def suffices(growth: float) -> bool:
        n = math.ceil(growth * certificate.n)
        failures = round(certificate.empirical_risk * n)
        return holdout_proves(failures, n=n, rate=level, delta=delta)

    return _least_growth(suffices)


def _least_growth(suffices: Callable[[float], bool]) -> float | None:
    growth = 1.05
    while growth <= _MOST_GROWTH:
        if suffices(growth):
            return growth
        growth *= 1.05
    return None


def _to_two_digits(count: float) -> int:
    """Return a count rounded up to two significant digits, since it is only an estimate."""
    whole = max(1, math.ceil(count))
    step: int = 10 ** max(0, len(str(whole)) - 2)
    return math.ceil(whole / step) * step
