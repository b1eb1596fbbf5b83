"""How a failure probability is shared among events and choices."""

import dataclasses
import math
import sys
from collections.abc import Mapping, Sequence

from thesis_repro.bounds.checks import require_count, require_delta

PARTS = ("sample", "monte_carlo", "privacy_tail", "privacy_mean")
PRIVATE_RUN_PARTS = ("sample", "privacy_tail", "privacy_mean")

# The fractions of delta for each kind of certificate, fixed here, before any data.
GIBBS_SPLIT = {"sample": 0.8, "monte_carlo": 0.2}
SAMPLE_ONLY = {"sample": 1.0}
PRIVATE_SPLIT = {"sample": 0.05, "privacy_tail": 0.05, "privacy_mean": 0.9}
PRIVATE_GIBBS_SPLIT = {
    "sample": 0.05,
    "monte_carlo": 0.1,
    "privacy_tail": 0.05,
    "privacy_mean": 0.8,
}
PRIVATE_BESIDE_GIBBS = PRIVATE_GIBBS_SPLIT | {"monte_carlo": 0.0}


@dataclasses.dataclass(frozen=True)
class Union:
    """One choice among `count` candidates, and the parts of delta that are divided to pay."""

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
    """How many events of this part there are in all."""
    return math.prod(int(union.count) for union in unions if part in union.paid_by)


def share_delta(
    delta: float, split: Mapping[str, float], unions: Sequence[Union]
) -> dict[str, float]:
    """The failure probability of each event behind one of the certificates that hold together."""
    require_delta("delta", delta)
    shares = dict.fromkeys(PARTS, 0.0)
    for part in filter(split.get, PARTS):
        share, events = float(delta) * split[part], event_count(part, unions)
        # A smaller float has so few digits that rounding could make it much too large.
        if events > share / sys.float_info.min:
            raise ValueError(f"a delta of {delta} is too small to divide among so many choices")
        shares[part] = share / events
    return shares


@dataclasses.dataclass(frozen=True)
class PriorGrid:
    """Prior variances that were declared before any score was seen. All are charged."""

    variances: tuple[float, ...]

    def union_for(self, variance: float) -> Union:
        if variance not in self.variances:
            raise ValueError(f"the prior variance {variance} is not on its declared grid")
        return Union("prior variance", len(self.variances), ("sample",))


def thesis_prior_weight(variance: float) -> float:
    """The share of delta that thesis (3.4) gives a prior variance, with b = 100 and c = 1.

    It is 6 / (pi j)^2 at variance exp(-j / 100). The thesis lets j be continuous, so this serves
    published values only.
    """
    index = -100 * math.log(variance)
    if not index >= 1:
        raise ValueError(f"the prior variance {variance} is above the top of the thesis's grid")
    return 6 / (math.pi * index) ** 2
