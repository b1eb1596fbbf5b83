"""This module computes the binomial lower tail, as a logarithm so that it cannot underflow."""

import math
import statistics
import sys

import numpy as np

from thesis_repro.bounds.kl import kl_from_below
from thesis_repro.bounds.rounding import least_excluded

# This limits time and memory. It loosens a bound only beyond about 10^11 examples.
MOST_TERMS = 2**20
_MOST_NEWTON_STEPS = 12
# Within this fraction of the root, rounding can decide on which side of delta the tail falls.
_BRACKET = 4 * sys.float_info.epsilon


class LowerTail:
    """This is P(Binomial(n, risk) <= errors) as a function of the risk, for errors / n < risk < 1.

    The tail is the probability of exactly `errors`, times the sum of the ratios of the smaller
    counts' probabilities to that one. Every term is positive, so nothing cancels.
    """

    def __init__(self, errors: int, n: int) -> None:
        self._errors, self._n = errors, n
        # Within ten standard deviations the terms fall below the precision of a float.
        self._deviation = math.sqrt(errors * (n - errors) / n)
        terms = min(errors, 50 + math.ceil(10 * self._deviation), MOST_TERMS)
        steps = np.arange(terms + 1, dtype=np.float64)
        self._ratios_at_even_odds = (float(errors) - steps) / (float(n - errors + 1) + steps)

    def log(self, risk: float) -> float:
        """Return the logarithm of the tail."""
        return self._log_and_slope(risk)[0]

    def log_of_last_term(self, risk: float) -> float:
        """Return the logarithm of the probability of exactly `errors`."""
        if self._errors == 0:
            return self.log(risk)
        return _log_probability(self._errors, self._n, risk)

    def least_risk_within(self, delta: float) -> float:
        """Return the least risk above errors / n whose tail is at most delta, or 1 if none is.

        Bisection decides the result. It need not sum the tail outside a bracket that sums have
        already confirmed, because the tail falls as the risk rises.
        """
        log_delta = math.log(delta)
        observed = self._errors / self._n
        low, high = observed, 1.0

        def is_excluded(risk: float) -> bool:
            if low < risk < high:
                return self.log(risk) <= log_delta
            return risk >= high

        guess = self._estimate_root(log_delta)
        if is_excluded(above := guess * (1 + _BRACKET)):
            high = min(above, high)
        if not is_excluded(below := guess * (1 - _BRACKET)):
            low = max(below, low)
        return least_excluded(is_excluded, observed)

    def _estimate_root(self, log_delta: float) -> float:
        """Return about where the tail is delta, by Newton's method. An error costs only time."""
        observed = self._errors / self._n
        quantile = max(0.0, -statistics.NormalDist().inv_cdf(math.exp(log_delta)))
        distance = (quantile * self._deviation + (1 + quantile**2 / 3) * (1 - observed)) / self._n
        risk = observed + min(distance, (1 - observed) / 2)
        for _ in range(_MOST_NEWTON_STEPS):
            if not observed < risk < 1:
                break
            log_tail, slope = self._log_and_slope(risk)
            # The error after a step is about the square of the error before it.
            step = (log_delta - log_tail) / slope
            risk = min(risk + step, (risk + 1) / 2)
            if step**2 < sys.float_info.epsilon * risk * min(distance, 1 - risk):
                break
        return risk

    def _log_and_slope(self, risk: float) -> tuple[float, float]:
        """Return the logarithm of the tail, and its derivative with respect to the risk."""
        errors, n = self._errors, self._n
        if errors == 0:
            return n * math.log1p(-risk), -n / (1 - risk)
        ratios = self._ratios_at_even_odds * ((1 - risk) / risk)
        relative = np.cumprod(ratios[:-1])
        # The ratios decrease, so a geometric series bounds the terms that were left out.
        left_out = relative[-1] * ratios[-1] / (1 - ratios[-1])
        smaller_counts = float(relative.sum() + left_out)
        log_tail = _log_probability(errors, n, risk) + math.log1p(smaller_counts)
        return log_tail, -(n - errors) / ((1 - risk) * (1 + smaller_counts))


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
