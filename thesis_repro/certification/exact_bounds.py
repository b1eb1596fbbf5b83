"""Bound the loss of a predictor without noise, from one pass over a sample."""

from typing import NamedTuple

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.certification.checks.honest_repeats import details_if_honest
from thesis_repro.certification.delta_plan import DeltaPlan
from thesis_repro.data.duplicates import Sample
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.metrics.quantities import bound_loss


class ExactBounds(NamedTuple):
    """These are the certificates of one claim on a predictor without noise.

    Attributes:
        certificates: The bound on the whole sample, and then any bounds by class.
        details: What the result records beside them.
    """

    certificates: list[Certificate]
    details: dict[str, float]


def exact_bounds(plan: DeltaPlan, ledger: Ledger, sample: Sample, scored: Scored) -> ExactBounds:
    """Return the certificates of the claim whose `ledger` is given."""
    parts = [(ledger, sample), *plan.by_class(ledger, sample)]
    certificates = [bound_loss(own, part, scored.losses, plan.seed) for own, part in parts]
    return ExactBounds(certificates, details_if_honest(ledger, sample, scored, plan.seed))
