"""This module tests a requirement on one rate at every threshold that a fixed order reaches."""

import dataclasses

import numpy as np

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.inequalities import holdout_proves
from thesis_repro.bounds.theorems.ordered_test import OrderedTest
from thesis_repro.bounds.unions import share_delta
from thesis_repro.certification.evaluation.plan import EvaluationPlan
from thesis_repro.certification.evaluation.requirements import Requirement
from thesis_repro.certification.evaluation.threshold_grid import THRESHOLDS, walks_for
from thesis_repro.data.duplicates import Sample
from thesis_repro.metrics.outcomes import Outcomes
from thesis_repro.metrics.quantities import Rate, repeats_in


class RequiredRate:
    """This holds the counts and the tests of one requirement in one slice, at every threshold.

    Attributes:
        requirement: The requirement.
        slice: The name of the slice.
        level: The largest rate of failures that meets it.
        delta: The share of delta of each order of tests.
        counts: The failures and the trials at each of `THRESHOLDS`.
    """

    def __init__(
        self, plan: EvaluationPlan, requirement: Requirement, slice_name: str, outcomes: Outcomes
    ) -> None:
        """Count the failures at every threshold, and follow each order until a test fails."""
        assert plan.positive is not None
        metric = plan.metrics[requirement.metric]
        self.requirement = requirement
        self.slice = slice_name
        self.level = requirement.level(metric)
        self._ledger = plan.test_ledger(requirement, slice_name)
        parts = share_delta(self._ledger.delta, OrderedTest.split, self._ledger.unions)
        self.delta = parts["sample"]

        some, is_repeat, weights = _one_of_each_kind(
            outcomes, plan.slices[slice_name], plan.positive
        )
        losses = [metric.measured_loss] if metric.measured_loss else []
        self.counts = []
        for threshold in THRESHOLDS:
            (rate,) = metric.quantities(some.at_threshold(threshold, plan.positive, losses))
            assert isinstance(rate, Rate)
            self.counts.append(rate.counts(is_repeat, weights))

        walks = walks_for(metric, plan.positive)
        self._starts = {walk[0] for walk in walks}
        # For each threshold that is proved, the run of passed tests that leads to it.
        self._paths: dict[int, list[int]] = {}
        path: list[int] = []
        orders = 0
        # Every other order is a tail of the longest, so one pass follows them all.
        for place in max(walks, key=len):
            if place in self._starts:
                orders += 1
            failures, n = self.counts[place]
            if orders and holdout_proves(failures, n=n, rate=self.level, delta=orders * self.delta):
                path = [*path, place]
                self._paths[place] = path
            else:
                path, orders = [], 0

    def is_proved_at(self, place: int) -> bool:
        """Tell whether some order reaches and passes the threshold at this place in the grid."""
        return place in self._paths

    def certificate(self, place: int) -> Certificate:
        """Return the certificate for a threshold at which the requirement is proved."""
        path = self._paths[place]
        failures, n = self.counts[place]
        ledger = dataclasses.replace(self._ledger, n=n).adding(
            level=self.level,
            thresholds=[THRESHOLDS[step] for step in path],
            joins=[index for index, step in enumerate(path) if index and step in self._starts],
            steps=[list(self.counts[step]) for step in path],
        )
        return ledger.issue(OrderedTest, failures / n)


def _one_of_each_kind(
    outcomes: Outcomes, sample: Sample, positive: int
) -> tuple[Outcomes, np.ndarray, np.ndarray]:
    """Return one row for each set that no threshold tells apart, with its mark and the set's size.

    The mark says whether the set's rows are further copies. There are a few hundred sets at most,
    so the search costs one pass over the rows, however many there are.
    """
    rows = sample.examples.rows
    sureness = outcomes.confidences[rows, positive]
    kinds = np.searchsorted(np.array(THRESHOLDS, sureness.dtype), sureness, side="right")
    kinds[np.isnan(sureness)] = len(THRESHOLDS) + 1
    kinds *= 4  # in place, since there may be millions of rows
    kinds += 2 * outcomes.labels[rows] + repeats_in(sample)
    sizes = np.bincount(kinds)
    example = np.zeros(len(sizes), int)
    example[kinds] = rows
    present = np.flatnonzero(sizes)
    return outcomes.subset(example[present]), present % 2 == 1, sizes[present]
