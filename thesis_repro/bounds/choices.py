"""This module declares every choice of prior for a Keras model, and what each one costs."""

import math
from collections.abc import Collection, Sequence

from thesis_repro.bounds.unions import PARTS, Union

KIND = "kind of certificate"
PRIOR_VARIANCES = tuple(2.0 ** (step / 2) for step in range(-54, 14))
# With more layers than these, the number of choices would overflow a float.
MOST_LAYERS_WITH_OWN_VARIANCE = 80
MOST_LAYERS_FROZEN_FREELY = 300


def kind_unions(kinds: int, paid_by: tuple[str, ...]) -> list[Union]:
    """Return the union over the kinds of certificate in one call, if there are several."""
    return [Union(KIND, kinds, paid_by)] if kinds > 1 else []


def variance_unions(variances: Sequence[float]) -> list[Union]:
    """Return the unions that pay for these prior variances, one for each noisy layer."""
    for variance in variances:
        if not any(math.isclose(variance, each, rel_tol=1e-12) for each in PRIOR_VARIANCES):
            raise ValueError(f"the prior variance {variance} is not on its declared grid")
    grid = Union("prior variance", len(PRIOR_VARIANCES), ("sample",))
    if len(variances) <= 1:
        return [grid for _ in variances]
    whether = Union("one prior variance, or one for each layer", 2, ("sample",))
    if len(set(variances)) == 1:
        return [whether, grid]
    return [whether, *(grid for _ in variances)]


def frozen_unions(frozen: Collection[int], layers: int) -> list[Union]:
    """Return the unions that pay for freezing these layers, which the data may have picked.

    Half of the probability goes to no layer, a quarter to the first few, a quarter to any others.
    """
    if not frozen:
        return [Union("whether some layers are frozen", 2, ("sample",))]
    if sorted(frozen) == list(range(len(frozen))):
        return [Union("how many of the first layers are frozen", 4 * layers, ("sample",))]
    whether = Union("whether scattered layers are frozen", 4, ("sample",))
    each_layer = [Union("whether one layer is frozen", 2, ("sample",)) for _ in range(layers)]
    return [whether, *each_layer]


def size_unions(spare: Sequence[int | None]) -> list[Union]:
    """Return the unions for vocabularies that are larger by `spare` than the prefix makes them.

    Half of the probability goes to none differing. Each of L layers that differs weighs 1/L in
    all, half of it for its cap (None), so that the other patterns weigh (1 + 1/L)^L - 1 < 2.
    """
    if not spare:
        return []
    sizes = []
    for difference in spare:
        if difference == 0:
            continue
        price = 2 if difference is None else 4 * abs(difference) * (abs(difference) + 1)
        sizes.append(Union("size of a vocabulary", len(spare) * price, ("sample",)))
    count = 4 if sizes else 2
    return [Union("whether the prefix gives each vocabulary's size", count, ("sample",)), *sizes]


def estimates_union(count: int) -> Union:
    """Return the union over the posteriors that get a full Monte Carlo estimate."""
    return Union("posterior, among those with a full estimate", count, ("monte_carlo",))


def design_union(number: int) -> Union:
    """Return the union for the k-th design of an endless list. The 1 / (k (k + 1)) add up to 1."""
    return Union(f"design, number {number} of this record", number * (number + 1), PARTS)


def draws_union(count: int) -> Union:
    """Return the union over all the drawn networks that were scored."""
    return Union("draw, among all that were scored", count, ("sample",))


def stops_union(count: int) -> Union:
    """Return the union over the rounds after which picking may stop."""
    return Union("round at which picking stops", count, ("sample",))


def nearest_variance(variance: float) -> float:
    """Return the declared prior variance that is nearest to this one, on a log scale."""
    return min(PRIOR_VARIANCES, key=lambda each: abs(math.log(each / variance)))
