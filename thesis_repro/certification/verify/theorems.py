"""The theorems of docs/certificates.md, written a second time, and the split of delta.

Each theorem is a test that excludes some risks, and a bound follows if the test excludes it. The
tests use only Python's own arithmetic, so they share no library's mistake with the bounds.
"""

import decimal
import functools
import itertools
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction

from thesis_repro.certification.verify.findings import Entry, Settled, require

SAMPLE, MONTE_CARLO, TAIL, MEAN = PARTS = ("sample", "monte_carlo", "privacy_tail", "privacy_mean")
SPLITS = {
    ("holdout", "deterministic"): (1, 0, 0, 0),
    ("margin", "deterministic"): (1, 0, 0, 0),
    ("disagreement", "deterministic"): (1, 0, 0, 0),
    ("one_draw", "deterministic"): (1, 0, 0, 0),
    ("pac_bayes", "gibbs"): (0.8, 0.2, 0, 0),
    ("private", "deterministic"): (0.05, 0, 0.05, 0.9),
    ("private", "gibbs"): (0.05, 0.1, 0.05, 0.8),
}
BESIDE_GIBBS = (0.05, 0, 0.05, 0.8)  # a network without noise that shares a private prior's events
MECHANISM = ("noise_multiplier", "sampling_rate", "steps")
_ROUNDING = 1e-12  # of another machine, and of another way to write a formula
# Releases 0.1.0 and 0.2.0 took the Renyi divergence from dp-accounting, which keeps fewer digits.
_MAX_INFORMATION_ROUNDING = 1e-8
# With 60 digits and no practical limit on exponents, formulas can be evaluated as they are stated.
_DECIMALS = decimal.Context(prec=60, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[])
_MOST_EXAMPLES = 2**53  # a float cannot tell larger counts apart
_LEAST_BINOMIAL_BOUND = 1e-35  # no true bound is lower, and there 1 - p would keep too few digits

# Says whether a theorem excludes this risk, and with it every larger one.
Excludes = Callable[[float], bool]


def check_bound(entry: Entry) -> Settled:
    """That the bound follows from the other fields."""
    method, n, risk, kl = (entry[name] for name in ("method", "n", "empirical_risk", "kl"))
    parts, inputs = entry["delta_parts"], entry["inputs"]
    split = SPLITS.get((method, entry["classifier"]))
    require(split, f"no theorem covers {method!r} with a {entry['classifier']!r} classifier")
    is_private = method == "private" or (method == "one_draw" and MECHANISM[0] in inputs)
    split = BESIDE_GIBBS if is_private and method == "one_draw" else split
    for part, fraction in zip(PARTS, split or (), strict=True):
        require(0 < parts[part] < 1 if fraction else not parts[part], f"a wrong share for {part}")
    is_real = kl >= 0 or (method == "one_draw" and kl < 0)
    require(_is_count(n) and 0 <= risk <= 1 and is_real, "n, the risk or the KL is out of range")
    settled = ["bound", "max_information"]
    if is_private:
        # A bound on one class pays for all the examples that the run saw.
        seen = inputs.get("mechanism_n", n)
        fits = _is_count(seen) and seen >= n and ("class" in inputs) == ("mechanism_n" in inputs)
        require(fits, "it miscounts the examples that the run saw")
        # A bound of 1 needs no proof, and its max-information may have overflowed.
        needed = 0 if entry["bound"] >= 1 else _max_information(inputs, parts, seen)
        enough = entry["max_information"] >= needed * (1 - _MAX_INFORMATION_ROUNDING)
        require(enough, f"the mechanism needs a max-information of {needed:.6g}")
        settled += ["inputs.s", "inputs.l"]
    else:
        has_mechanism = entry["max_information"] or any(name in inputs for name in MECHANISM)
        require(not has_mechanism, f"a {method} ledger cannot have a private mechanism behind it")
    excludes, bound = _theorem(entry), entry["bound"]
    if not (bound >= risk and excludes(bound * (1 + _ROUNDING))):
        highest = 1.0
        while highest < math.inf and not excludes(highest):  # a margin bound can exceed 1
            highest *= 2
        proved = _least(excludes, highest)
        digits = 6 if f"{proved:.6g}" != f"{bound:.6g}" else 15
        raise ValueError(f"the ledger proves {proved:.{digits}g}, not {bound:.{digits}g}")
    return Settled(settled)


def check_shares(
    entry: Entry, delta: float, events: Mapping[str, float], split: tuple[float, ...] | None = None
) -> Settled:
    """That each share of delta is divided among at least this many `events`."""
    require(0 < delta < 1 and entry["delta"] == delta, "its delta is not that of the others")
    fractions = split or SPLITS[entry["method"], entry["classifier"]]
    for part, fraction in zip(PARTS, fractions, strict=True):
        if fraction:
            needed = events.get(part, 1)
            listed = math.prod(u["count"] for u in entry["unions"] if part in u["paid_by"])
            require(listed >= needed, f"its unions pay for {listed} {part} events, not {needed}")
            within = entry["delta_parts"][part] * listed <= delta * fraction * (1 + _ROUNDING)
            require(within, f"its {part} share is more than the split of delta leaves it")
    return Settled(["unions", "delta_parts"])


def check_mechanism(entry: Entry, sampling_rate: float, steps: int, noise: float) -> None:
    """That the ledger pays for a run at least as revealing as this one."""
    own_noise, own_rate, own_steps = (entry["inputs"][name] for name in MECHANISM)
    require(
        own_noise <= noise * (1 + _ROUNDING)
        and own_rate >= sampling_rate * (1 - _ROUNDING)
        and own_steps >= steps,
        f"its settings give DP-SGD {steps} steps at rate {sampling_rate:.6g} with noise {noise:g}",
    )


def _theorem(entry: Entry) -> Excludes:
    """Return the test of the theorem that this ledger names, with the ledger's numbers in it."""
    method, n, risk, kl = (entry[name] for name in ("method", "n", "empirical_risk", "kl"))
    parts, inputs, samples = entry["delta_parts"], entry["inputs"], entry["mc_samples"]
    nats = kl + entry["max_information"] - math.log(parts[SAMPLE])
    if entry["classifier"] == "gibbs":
        require(_is_count(samples), "a Gibbs risk needs Monte Carlo samples")
        gibbs_risk = _least(_kl_test(risk, -math.log(parts[MONTE_CARLO]) / samples))
        return _kl_test(gibbs_risk, (nats + math.log(2 * math.sqrt(n))) / n)
    if method == "one_draw":
        require(samples is None, "only a Gibbs classifier has samples")
        require(math.isfinite(kl), "the log-ratio is not finite")
        # A negative log-ratio can cancel the other terms, and leave little but their rounding.
        with decimal.localcontext(_DECIMALS):
            penalty = (2 * Decimal(n).sqrt() / Decimal(parts[SAMPLE])).ln()
            nats = float(Decimal(kl) + Decimal(entry["max_information"]) + penalty)
        return _kl_test(risk, max(0, nats) / n)
    if method == "margin":
        require(n > 1, "a margin bound needs two examples")
        _check_margin(inputs, kl)
        proved = risk + 4 * math.sqrt((nats + math.log(6 * n)) / (n - 1))
        return lambda p: bool(p >= proved)
    require(not kl and samples is None, "only a Gibbs classifier has a KL or samples")
    if method == "holdout":
        return _held_out_test(inputs, risk, n, parts[SAMPLE])
    if method == "disagreement":
        half = parts[SAMPLE] / 2
        surrogate_risk = _least(_held_out_test(inputs, risk, n, half))
        excludes_gap = _held_out_test(inputs, inputs["disagreement"], inputs["unlabelled"], half)
        return lambda p: p >= 1 or excludes_gap(p - surrogate_risk)
    return _kl_test(risk, nats / n)


def _least(excludes: Excludes, high: float = 1.0) -> float:
    """Return the least risk that a test excludes, by bisection. It must exclude `high`."""
    low = 0.0
    while low < (middle := (low + high) / 2) < high:
        low, high = (low, middle) if excludes(middle) else (middle, high)
    return high


def _kl_test(risk: float, budget: float) -> Excludes:
    """Return the test that excludes each p above `risk` with kl(risk || p) >= budget."""

    def excludes(p: float) -> bool:
        if not risk <= p < 1:
            return p >= 1
        # These forms keep their digits when p is near the risk, near 0 or near 1.
        divergence = (1 - risk) * math.log1p((p - risk) / (1 - p))
        if risk:
            is_near = risk > p / 2
            divergence += risk * (math.log1p((risk - p) / p) if is_near else math.log(risk / p))
        return max(divergence, 0) >= budget

    return excludes


def _held_out_test(inputs: Entry, risk: float, n: int, delta: float) -> Excludes:
    """Return the binomial test if the loss is only ever 0 or 1, and otherwise Hoeffding's."""
    require(_is_count(n) and n <= _MOST_EXAMPLES and 0 <= risk <= 1, "n or a rate is out of range")
    loss = inputs.get("loss", {"name": "", "binary": True})
    require(not (loss["binary"] and loss["name"].startswith("absolute")), "its loss is not binary")
    if not loss["binary"] or inputs.get("groups"):
        return _kl_test(risk, -math.log(delta) / n)
    # The product can be a rounding error above the count. Any larger fraction counts as 1.
    errors = math.ceil(risk * n - 1e-6)

    def excludes(p: float) -> bool:
        if not max(risk, errors / n, _LEAST_BINOMIAL_BOUND) < p < 1:
            return p >= 1
        with decimal.localcontext(_DECIMALS):
            return _binomial_tail(errors, int(n), Decimal(p)) <= Decimal(delta)

    return excludes


def _binomial_tail(errors: int, n: int, p: Decimal) -> Decimal:
    """Return P(Binomial(n, p) <= errors) for a p above errors / n.

    That is the incomplete beta function I_x(a, b) at x = 1 - p, a = n - errors, b = errors + 1.
    Its continued fraction is evaluated by Lentz's method, and ends after b rounds at the latest.
    """
    x, a, b = 1 - p, n - errors, errors + 1
    fraction, upper, lower = Decimal(1), Decimal(1), Decimal(0)
    for m in itertools.count():
        before = fraction
        odd = -x * (a + m) * (a + b + m) / ((a + 2 * m) * (a + 2 * m + 1))
        even = x * (m + 1) * (b - m - 1) / ((a + 2 * m + 1) * (a + 2 * m + 2))
        for coefficient in (odd, even):
            upper, lower = 1 + coefficient / upper, 1 / (1 + coefficient * lower)
            fraction *= upper * lower
        if not abs(fraction / before - 1) > 1e-25:
            break
    log_choices = _log_factorial(n) - _log_factorial(errors) - _log_factorial(a)
    return (log_choices + a * x.ln() + b * p.ln()).exp() / fraction


@functools.lru_cache(maxsize=64)
def _log_factorial(count: int) -> Decimal:
    if count < 200:
        return Decimal(math.factorial(count)).ln()
    # Stirling's series, whose next term is below 1e-19.
    x = Decimal(count)
    series = 1 / (12 * x) - 1 / (360 * x**3) + 1 / (1260 * x**5)
    return x * x.ln() - x + (2 * Decimal(math.pi) * x).ln() / 2 + series


def _max_information(inputs: Entry, parts: Mapping[str, float], n: int) -> float:
    """Return kappa, by the theorem of docs/private-certificate.md."""
    s, noise, sampling_rate, steps = (inputs[name] for name in ("s", *MECHANISM))
    require(_is_count(s) and 1 < s <= 2**14 and 1e-20 < inputs["l"] <= 1, "s or l is out of range")
    require(noise > 0 and 0 < sampling_rate <= 1 and _is_count(steps), "DP-SGD cannot run so")
    with decimal.localcontext(_DECIMALS):
        s, tilt = int(s), Decimal(inputs["l"])
        log_moment = int(steps) * _log_moment(noise, sampling_rate, s + 1)
        level = (log_moment + (2 / Decimal(parts[MEAN])).ln()) / s
        each = s * level.exp() / (s - 1) - 1 + (s * (-tilt * level).exp() / (s + tilt) - 1) / tilt
        needed = float(int(n) * each - Decimal(parts[TAIL]).ln() / tilt)
    require(math.isfinite(needed), "the max-information cannot be computed")
    return needed


@functools.cache
def _log_moment(noise: float, sampling_rate: float, order: int) -> Decimal:
    """Return (order - 1) times the Renyi divergence of one step, thesis (C.37) and (C.38)."""
    precision, rate = 1 / Decimal(noise) ** 2, Decimal(sampling_rate)
    if rate == 1:
        return order * (order - 1) * precision / 2
    # Term k is C(order, k) rate^k (1 - rate)^(order - k) exp(k (k - 1) precision / 2).
    term = total = (1 - rate) ** order
    factor, growth = rate / (1 - rate), precision.exp()
    for k in range(order):
        term *= factor * (order - k) / (k + 1)
        total += term
        factor *= growth
    return total.ln()


def _check_margin(inputs: Entry, kl: float) -> None:
    names = ("balanced_norm", "deviation", "input_norm", "squared_size")
    numbers = [*(inputs[name] for name in names), *inputs["noise_norms"]]
    require(all(0 < number < math.inf for number in numbers), "a norm is out of range")
    norm, deviation, input_norm, squared_size, *noises = map(Fraction, numbers)
    growth = math.prod(norm + deviation * noise for noise in noises) - norm ** len(noises)
    fits = 0 < input_norm * growth <= inputs["margin"] / 4 * (1 + _ROUNDING)
    require(fits, "the noise can move the logits by more than a quarter margin")
    needed = float(squared_size / (2 * deviation**2))
    require(kl >= needed * (1 - _ROUNDING), f"weights of that size need a KL of {needed:.6g}")


def _is_count(value: object) -> bool:
    return isinstance(value, int | float) and value >= 1 and value % 1 == 0
