"""This module proves a guarantee for each metric in each slice."""

import dataclasses
from collections.abc import Sequence

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.certification.evaluation.plan import EvaluationPlan
from thesis_repro.metrics.metric import Metric
from thesis_repro.metrics.outcomes import Outcomes
from thesis_repro.metrics.quantities import Quantity


@dataclasses.dataclass(frozen=True)
class Guarantee:
    """A guarantee is what is proved about one metric in one slice.

    Attributes:
        metric: The metric.
        slice: The name of the slice.
        n: How many independent examples it rests on. For a rate, they are those that it is among.
        shortfalls: The observed value of each of its quantities, or None where no row bears on it.
        certificates: The bound on each of its quantities.
        tests: Any ordered tests that prove a required level of its one quantity.
    """

    metric: Metric
    slice: str
    n: int
    shortfalls: Sequence[float | None]
    certificates: Sequence[Certificate]
    tests: Sequence[Certificate] = ()

    @property
    def observed(self) -> float | None:
        """This is the metric's value on the slice's rows, or None if it has none there."""
        return observed_value(self.metric, self.shortfalls)

    @property
    def guaranteed(self) -> float:
        """The metric is at least as good as this. It is the best that any certificate proves."""
        bounds = [certificate.bound for certificate in self.certificates]
        if self.tests:
            bounds = [min(bounds[0], *(test.bound for test in self.tests))]
        return self.metric.value(bounds)


def guarantees_of(plan: EvaluationPlan, metric: Metric, outcomes: Outcomes) -> list[Guarantee]:
    """Return a metric's guarantee for the whole test set, and then for each slice."""
    quantities = metric.quantities(outcomes)
    return [guarantee_in(plan, metric, quantities, name) for name in plan.slices]


def guarantee_in(
    plan: EvaluationPlan, metric: Metric, quantities: Sequence[Quantity], slice_name: str
) -> Guarantee:
    """Bound each of a metric's quantities in one slice, with the share that the plan gives it."""
    sample, seed = plan.slices[slice_name], plan.held_out.request.seed
    shortfalls, certificates = [], []
    for part, quantity in zip(metric.parts, quantities, strict=True):
        shortfall = quantity.observed(sample)
        ledger = plan.ledger(metric, slice_name, part).adding(observed=shortfall)
        certificates.append(quantity.bound(ledger, sample, seed))
        shortfalls.append(shortfall)
    n = certificates[0].n if len(certificates) == 1 else sample.n
    return Guarantee(metric, slice_name, n, shortfalls, certificates)


def observed_value(metric: Metric, shortfalls: Sequence[float | None]) -> float | None:
    """Return a metric's value from those of its quantities, or None if one has no rows."""
    known = [shortfall for shortfall in shortfalls if shortfall is not None]
    return metric.value(known) if len(known) == len(shortfalls) else None
