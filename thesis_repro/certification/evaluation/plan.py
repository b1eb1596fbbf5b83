"""This module splits delta among all that a call of `evaluate` claims, before it scores anything.

1. Each metric gets an equal share.
2. With slices, half of that goes to the whole test set, and the slices divide the other half.
3. A metric with several quantities, such as one for each class, divides its share among them.

Where the data chooses the threshold, every number that depends on it also pays for all the
candidates. A requirement on one rate is tested more cheaply, in order. Such requirements divide
nine tenths of delta, and all the other claims the last tenth.
"""

import dataclasses
from collections.abc import Mapping, Sequence

from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.unions import Union
from thesis_repro.certification import assumptions
from thesis_repro.certification.delta_plan import SAMPLE, PlannedClaim
from thesis_repro.certification.evaluation.requirements import Requirement
from thesis_repro.certification.evaluation.slices import WHOLE
from thesis_repro.certification.evaluation.threshold_grid import THRESHOLDS, walks_for
from thesis_repro.certification.held_out_set import HeldOutSet
from thesis_repro.data.columns import listed
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.label_names import places_among
from thesis_repro.errors import UserError, quoted
from thesis_repro.metrics.loss import ZERO_ONE, Loss
from thesis_repro.metrics.metric import Metric
from thesis_repro.wording import argument


@dataclasses.dataclass(frozen=True, kw_only=True)
class EvaluationPlan:
    """A plan lists the claims of one call, and opens the ledger of each with its share of delta.

    Attributes:
        held_out: The test set and the predictor.
        metrics: The metrics, by name.
        slices: The whole sample under "all", and then its slices.
        requirements: What the guarantees must meet.
        positive: The class that a threshold is about, if there is a threshold.
        chooses_threshold: Whether the data will choose the threshold.
        hashes: Further hashes for every ledger.
        assumptions: Further assumptions for every ledger.
    """

    held_out: HeldOutSet
    metrics: Mapping[str, Metric]
    slices: Mapping[str, Sample]
    requirements: Sequence[Requirement]
    positive: int | None
    chooses_threshold: bool
    hashes: Mapping[str, str]
    assumptions: Sequence[str]

    def __post_init__(self) -> None:
        for metric in self.metrics.values():
            if self.has_groups and not metric.allows_groups:
                raise UserError(
                    f"No theorem here covers {metric.name} with {argument('group')}, because the "
                    "rows of a group are not independent. Keep one random row of each group, or "
                    "bound a loss such as 'error'."
                )
        for requirement in self.requirements:
            requirement.require_sensible(self.metrics[requirement.metric])
            self.slices_under(requirement)

    @property
    def has_groups(self) -> bool:
        """This says whether the rows come in groups."""
        return self.held_out.examples.groups is not None

    @property
    def losses(self) -> list[Loss]:
        """These are the losses that the metrics read, each of them once."""
        losses = (metric.measured_loss for metric in self.metrics.values())
        return list({loss.name: loss for loss in losses if loss}.values())

    @property
    def tested_in_order(self) -> list[Requirement]:
        """These requirements are proved at the chosen threshold by ordered tests."""
        if not self.chooses_threshold or self.has_groups:
            return []
        return [each for each in self.requirements if self.metrics[each.metric].is_one_rate]

    def slices_under(self, requirement: Requirement) -> list[str]:
        """Return the slices in which a requirement must hold."""
        names = list(self.slices)
        if requirement.slice is None:
            return names
        (place,) = places_among(names, [requirement.slice])
        if place is None:
            raise UserError(
                f"The requirement {quoted(requirement.text)} names a slice that no row has. The "
                f"slices are {listed(names)}."
            )
        return [names[place]]

    def ledger(self, metric: Metric, slice_name: str, part: str) -> Ledger:
        """Open the ledger of one quantity of a metric in one slice."""
        unions = self._slice_unions(slice_name)
        if len(metric.parts) > 1:
            unions.append(Union("part of the metric", len(metric.parts), SAMPLE))
        if self.tested_in_order:
            unions.append(Union("the tenth of delta that the ordered tests leave", 10, SAMPLE))
        if self.chooses_threshold and metric.reads == "decisions":
            unions.append(Union("threshold", len(THRESHOLDS), SAMPLE))
        ledger = self._open(list(self.metrics), metric.name, metric, slice_name)
        return ledger.adding(*unions, part=part)

    def test_ledger(self, requirement: Requirement, slice_name: str) -> Ledger:
        """Open the ledger of one ordered test of a requirement in one slice."""
        metric = self.metrics[requirement.metric]
        unions = self._slice_unions(slice_name) if requirement.slice is None else []
        walks = len(walks_for(metric, self.positive))
        if walks > 1:
            unions.append(Union("first threshold of the order", walks, SAMPLE))
        subjects = [each.text for each in self.tested_in_order]
        ledger = self._open(subjects, requirement.text, metric, slice_name)
        return ledger.adding(*unions, part="", requirement=requirement.text)

    def _slice_unions(self, slice_name: str) -> list[Union]:
        """Return a slice's price. That of the whole does not depend on which slices occur."""
        if len(self.slices) == 1:
            return []
        unions = [Union("the whole, or the slices", 2, SAMPLE)]
        if slice_name != WHOLE:
            unions.append(Union("slice", len(self.slices) - 1, SAMPLE))
        return unions

    def _open(
        self, subjects: Sequence[str], subject: str, metric: Metric, slice_name: str
    ) -> Ledger:
        """Open the ledger of one of some `subjects` that have equal shares."""
        held_out = self.held_out
        plan = held_out.request.plan(held_out.predictor, [PlannedClaim(each) for each in subjects])
        loss = metric.measured_loss or ZERO_ONE
        sample = self.slices[slice_name]
        ledger = held_out.ledger(plan, PlannedClaim(subject), sample, loss, held_out.digest)
        assumed = [*self.assumptions, assumptions.FIXED_METRICS]
        if metric.name.partition(":")[0].endswith("_at_mix"):
            assumed.append(assumptions.SAME_CLASSES)
        return ledger.adding(
            hashes=self.hashes, assumptions=assumed, metric=metric.name, slice=slice_name
        )
