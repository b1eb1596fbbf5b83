"""This module shares a failure probability among the events and choices behind a certificate."""

import dataclasses
import math
import sys
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from thesis_repro.bounds.checks import require_count, require_delta

Part = Literal["sample", "monte_carlo", "privacy_tail", "privacy_mean"]
PARTS: tuple[Part, ...] = ("sample", "monte_carlo", "privacy_tail", "privacy_mean")
PRIVATE_RUN_PARTS: tuple[Part, ...] = ("sample", "privacy_tail", "privacy_mean")


class DeltaParts(TypedDict):
    """These are the failure probabilities of one certificate's events, after every union."""

    sample: float
    monte_carlo: float
    privacy_tail: float
    privacy_mean: float


@dataclasses.dataclass(frozen=True)
class Union:
    """A union is one choice among `count` candidates. It divides the parts that it is `paid_by`."""

    choice: str
    count: int
    paid_by: tuple[str, ...]

    def __post_init__(self) -> None:
        require_count("count", self.count)
        if not self.paid_by or not set(self.paid_by) <= set(PARTS):
            raise ValueError(f"a union is paid by some of {PARTS}, not by {self.paid_by}")
        private = {"privacy_tail", "privacy_mean"} & set(self.paid_by)
        if private and not set(self.paid_by) >= set(PRIVATE_RUN_PARTS):
            raise ValueError(f"a choice of private run is paid by all of {PRIVATE_RUN_PARTS}")


def event_count(part: str, unions: Sequence[Union]) -> int:
    """Return how many events divide this part of delta among them."""
    return math.prod(int(union.count) for union in unions if part in union.paid_by)


def share_delta(delta: float, split: Mapping[Part, float], unions: Sequence[Union]) -> DeltaParts:
    """Return the failure probability of each event behind one certificate of a family."""
    require_delta("delta", delta)
    shares = DeltaParts(sample=0.0, monte_carlo=0.0, privacy_tail=0.0, privacy_mean=0.0)
    for part, fraction in split.items():
        share = float(delta) * fraction
        events = event_count(part, unions)
        # A smaller float has so few digits that rounding could make it much too large.
        if events > share / sys.float_info.min:
            raise ValueError(
                f"a delta of {delta} is too small to divide among so many choices, so give a "
                "larger one"
            )
        shares[part] = share / events
    return shares


@dataclasses.dataclass(frozen=True)
class PriorGrid:
    """A grid holds prior variances that were declared before any score was seen."""

    variances: tuple[float, ...]

    def union_for(self, variance: float) -> Union:
        """Return the union that pays for the whole grid, which must contain this variance."""
        if variance not in self.variances:
            raise ValueError(f"the prior variance {variance} is not on its declared grid")
        return Union("prior variance", len(self.variances), ("sample",))


def thesis_prior_weight(variance: float) -> float:
    """Return the share of delta that thesis (3.4) gives a prior variance, with b = 100 and c = 1.

    It is 6 / (pi j)^2 at variance exp(-j / 100). The thesis lets j be continuous, so this serves
    published values only.
    """
    index = -100 * math.log(variance)
    if not index >= 1:
        raise ValueError(f"the prior variance {variance} is above the top of the thesis's grid")
    return 6 / (math.pi * index) ** 2
