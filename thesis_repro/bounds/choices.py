"""Every choice of prior for a Keras model, declared in advance, and what each one costs."""

import math
from collections.abc import Collection, Sequence

from thesis_repro.bounds.unions import PARTS, Union

KIND = "kind of certificate"
PRIOR_VARIANCES = tuple(2.0 ** (step / 2) for step in range(-54, 14))
# With more layers than these, the number of choices would overflow a float.
MOST_LAYERS_WITH_OWN_VARIANCE = 80
MOST_LAYERS_FROZEN_FREELY = 300


def kind_unions(kinds: int, paid_by: tuple[str, ...]) -> list[Union]:
    return [Union(KIND, kinds, paid_by)] if kinds > 1 else []


def variance_unions(variances: Sequence[float]) -> list[Union]:
    """The price of these prior variances, one for each noisy layer."""
    for variance in variances:
        if not any(math.isclose(variance, each, rel_tol=1e-12) for each in PRIOR_VARIANCES):
            raise ValueError(f"the prior variance {variance} is not on its declared grid")
    count = 1 if len(set(variances)) == 1 else len(variances)
    whether = [Union("one prior variance, or one for each layer", 2, ("sample",))]
    grid = [Union("prior variance", len(PRIOR_VARIANCES), ("sample",))] * count
    return whether + grid if len(variances) > 1 else grid


def frozen_unions(frozen: Collection[int], layers: int) -> list[Union]:
    """The price of a prior with no noise on these layers: the data may have decided which.

    Half of the probability goes to no layer, a quarter to the first few, a quarter to any others.
    """
    if not frozen:
        return [Union("whether some layers are frozen", 2, ("sample",))]
    if sorted(frozen) == list(range(len(frozen))):
        return [Union("how many of the first layers are frozen", 4 * layers, ("sample",))]
    whether = Union("whether scattered layers are frozen", 4, ("sample",))
    return [whether, *[Union("whether one layer is frozen", 2, ("sample",))] * layers]


def size_unions(spare: Sequence[int | None]) -> list[Union]:
    """The price of vocabularies that are larger by these numbers than the prefix makes them.

    Half of the probability goes to none differing. Each of L layers that differs weighs 1/L in
    all, half of it for its cap (None), so that the other patterns weigh (1 + 1/L)^L - 1 < 2.
    """
    counts = [len(spare) * (4 * abs(k) * (abs(k) + 1) if k else 2) for k in spare if k != 0]
    whether = Union(
        "whether the prefix gives each vocabulary's size", 4 if counts else 2, ("sample",)
    )
    sizes = (Union("size of a vocabulary", count, ("sample",)) for count in counts)
    return [whether, *sizes] if spare else []


def estimates_union(count: int) -> Union:
    return Union("posterior, among those with a full estimate", count, ("monte_carlo",))


def design_union(number: int) -> Union:
    """The k-th of an endless list of designs, since the sum of 1 / (k (k + 1)) is 1."""
    return Union(f"design, number {number} of this record", number * (number + 1), PARTS)


def draws_union(count: int) -> Union:
    return Union("draw, among all that were scored", count, ("sample",))


def nearest_variance(variance: float) -> float:
    return min(PRIOR_VARIANCES, key=lambda each: abs(math.log(each / variance)))
