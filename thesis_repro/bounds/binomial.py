"""This module computes the binomial lower tail, as a logarithm so that it cannot underflow."""

import math

import numpy as np

from thesis_repro.bounds.kl import kl_from_below

# This limits time and memory. It loosens a bound only beyond about 10^11 examples.
_MOST_TERMS = 2**20


def log_lower_tail(errors: int, n: int, risk: float) -> float:
    """Return ln P(Binomial(n, risk) <= errors), for errors / n < risk < 1.

    The tail is the probability of exactly `errors`, times the sum of the ratios of the smaller
    counts' probabilities to that one. Every term is positive, so nothing cancels.
    """
    if errors == 0:
        return n * math.log1p(-risk)
    # Within ten standard deviations the terms fall below the precision of a float.
    deviation = math.sqrt(errors * (n - errors) / n)
    terms = min(errors, 50 + math.ceil(10 * deviation), _MOST_TERMS)
    steps = np.arange(terms + 1, dtype=np.float64)
    ratios = (float(errors) - steps) / (float(n - errors + 1) + steps) * ((1 - risk) / risk)
    relative = np.cumprod(ratios[:-1])
    # The ratios decrease, so a geometric series bounds the terms that were left out.
    left_out = relative[-1] * ratios[-1] / (1 - ratios[-1])
    return _log_probability(errors, n, risk) + math.log1p(relative.sum() + left_out)


def _log_probability(errors: int, n: int, risk: float) -> float:
    """Return ln P(Binomial(n, risk) = errors), for 0 < errors < n.

    Log-factorials of a large n lose most of their digits when they are subtracted. Stirling's
    formula cancels their large parts in advance, and leaves n kl(errors / n || risk).
    """
    correct = n - errors
    remainders = _stirling_remainder(n) - _stirling_remainder(errors) - _stirling_remainder(correct)
    peak = remainders - math.log(2 * math.pi * (errors * correct / n)) / 2
    # Rounding the observed rate up makes the divergence smaller, and so the tail larger.
    observed = min(math.nextafter(errors / n, 1), risk)
    return peak - n * kl_from_below(observed, risk)


def _stirling_remainder(count: int) -> float:
    """Return ln(count!) less Stirling's approximation of it."""
    if count < 20:
        scaled = math.factorial(count) / count**count * math.exp(count)
        return math.log(scaled / math.sqrt(2 * math.pi * count))
    x = 1 / count
    return x / 12 - x**3 / 360 + x**5 / 1260 - x**7 / 1680 + x**9 / 1188
