"""This module has the margin bound's formulas, with explicit constants (docs/chapter1.md)."""

import math
import sys
from collections.abc import Sequence
from fractions import Fraction

from thesis_repro.bounds.elementwise import elementwise
from thesis_repro.bounds.rounding import in_double_precision, rounded_up


@in_double_precision
def convolution_noise(
    inputs: int, outputs: int, *, size: int, map_size: int, delta: float
) -> float:
    """Return a norm that a convolution of unit noise exceeds with probability at most delta.

    This is thesis Lemma 1.3.4, corrected. `map_size` is that of the circular convolution which
    contains the layer.
    """
    tail = math.sqrt(2 * (math.log(2 * map_size**2) - math.log(delta)))
    return rounded_up(math.sqrt(2) * size * (math.sqrt(inputs) + math.sqrt(outputs) + tail))


@in_double_precision
def dense_noise(inputs: int, outputs: int, *, delta: float) -> float:
    """Return a norm that a standard normal matrix exceeds with probability at most delta."""
    return rounded_up(math.sqrt(inputs) + math.sqrt(outputs) + math.sqrt(-2 * math.log(delta)))


def output_shift(
    deviation: float, *, balanced_norm: float, noise_norms: Sequence[float], input_norm: float
) -> float:
    """Return how far weight noise can move the logits: B (prod(g + deviation K_i) - g^l)."""
    factors = [float(each) for each in (deviation, balanced_norm, input_norm, *noise_norms)]
    if not all(0 <= factor < math.inf for factor in factors):
        raise ValueError(f"the deviation and the norms must be finite and not negative: {factors}")
    # Exact fractions, because the two products nearly cancel, and either can leave a float's range.
    scale, norm, radius, *noises = map(Fraction, factors)
    shift = radius * (math.prod(norm + scale * noise for noise in noises) - norm ** len(noises))
    return rounded_up(float(shift)) if shift < sys.float_info.max else math.inf


@elementwise
def margin_bound(margin_loss: float, *, kl: float, n: int, delta: float) -> float:
    """Return the margin bound of thesis Lemma 1.3.2, with its constant.

    It is not capped at 1, to show how vacuous it is.

    Args:
        margin_loss: The share of the examples that fall short of the margin.
        kl: The KL divergence of the posterior from the prior, in nats.
        n: The number of examples.
        delta: The probability that the bound fails.
    """
    if not (0 <= margin_loss <= 1 and kl >= 0 and 1 < n < math.inf and 0 < delta < 1):
        raise ValueError(f"cannot bound a loss of {margin_loss} with KL {kl}, n {n}, delta {delta}")
    nats = kl + math.log(6 * n) - math.log(delta)
    return rounded_up(margin_loss + 4 * math.sqrt(nats / (n - 1)))
