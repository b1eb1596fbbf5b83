"""The theorems of docs/certificates.md, written a second time, and the split of delta."""

import functools
import math
from collections.abc import Mapping

from scipy import optimize, special, stats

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
_ROUNDING = 1e-8  # of another machine, and of another way to write a formula


def check_bound(entry: Entry) -> Settled:
    """That the bound follows from the other fields."""
    method, n, risk, kl = (entry[name] for name in ("method", "n", "empirical_risk", "kl"))
    is_gibbs, parts, inputs = entry["classifier"] == "gibbs", entry["delta_parts"], entry["inputs"]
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
        enough = entry["max_information"] >= needed * (1 - 1e-6) - 1e-9 * n
        require(enough, f"the mechanism needs a max-information of {needed:.6g}")
        settled += ["inputs.s", "inputs.l"]
    else:
        has_mechanism = entry["max_information"] or any(name in inputs for name in MECHANISM)
        require(not has_mechanism, f"a {method} ledger cannot have a private mechanism behind it")
    nats = entry["max_information"] - math.log(parts[SAMPLE])
    if is_gibbs:
        require(_is_count(entry["mc_samples"]), "a Gibbs risk needs Monte Carlo samples")
        risk = _inverse(risk, -math.log(parts[MONTE_CARLO]) / entry["mc_samples"])
        proved = _inverse(risk, (kl + nats + math.log(2 * math.sqrt(n))) / n)
    elif method == "one_draw":
        require(entry["mc_samples"] is None, "only a Gibbs classifier has samples")
        proved = _inverse(risk, max(0, kl + nats + math.log(2 * math.sqrt(n))) / n)
    elif method == "margin":
        _check_margin(inputs, kl)
        proved = risk + 4 * math.sqrt((kl + nats + math.log(6 * n)) / (n - 1))
    else:
        require(
            not kl and entry["mc_samples"] is None, "only a Gibbs classifier has a KL or samples"
        )
        if method == "holdout":
            proved = _held_out(inputs, risk, n, parts[SAMPLE])
        elif method == "disagreement":
            terms = (risk, n), (inputs["disagreement"], inputs["unlabelled"])
            proved = min(1, sum(_held_out(inputs, *term, parts[SAMPLE] / 2) for term in terms))
        else:
            proved = _inverse(risk, nats / n)
    follows = entry["bound"] >= proved * (1 - _ROUNDING)
    require(follows, f"the ledger proves {proved:.6g}, not {entry['bound']:.6g}")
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


def _held_out(inputs: Entry, risk: float, n: int, delta: float) -> float:
    require(_is_count(n) and 0 <= risk <= 1, "a count or a rate is out of range")
    errors = math.ceil(risk * n - 1e-6)
    loss = inputs.get("loss", {"name": "", "binary": True})
    require(not (loss["binary"] and loss["name"].startswith("absolute")), "its loss is not binary")
    if loss["binary"] and not inputs.get("groups") and errors < n:
        return float(stats.beta.isf(delta, errors + 1, n - errors))
    return _inverse(risk, -math.log(delta) / n)


def _inverse(risk: float, budget: float) -> float:
    def excess(p: float) -> float:
        return float(special.rel_entr(risk, p) + special.rel_entr(1 - risk, 1 - p) - budget)

    if not budget:
        return risk
    if risk >= (top := 1 - 1e-15) or excess(top) <= 0:
        return 1.0
    return float(optimize.brentq(excess, risk, top, xtol=1e-18))


def _max_information(inputs: Entry, parts: Mapping[str, float], n: int) -> float:
    s, tilt = inputs["s"], inputs["l"]
    require(_is_count(s) and 1 < s <= 2**14 and 0 < tilt <= 1, "s or l is out of range")
    level = _renyi(*(inputs[name] for name in MECHANISM), s + 1) + math.log(2 / parts[MEAN]) / s
    each = s * math.exp(level) / (s - 1) - 1 + (s * math.exp(-tilt * level) / (s + tilt) - 1) / tilt
    require(tilt > 1e-6 and each == each, "the max-information cannot be computed")
    return float(n * each - math.log(parts[TAIL]) / tilt)


@functools.cache
def _renyi(noise: float, sampling_rate: float, steps: int, order: int) -> float:
    import dp_accounting  # it takes a second, and only private ledgers need it

    require(noise > 0 and 0 < sampling_rate <= 1 and _is_count(steps), "DP-SGD cannot run so")
    step = dp_accounting.PoissonSampledDpEvent(sampling_rate, dp_accounting.GaussianDpEvent(noise))
    return float(dp_accounting.rdp.RdpAccountant([order]).compose(step, steps).rdp[0])


def _check_margin(inputs: Entry, kl: float) -> None:
    norm, deviation = inputs["balanced_norm"], inputs["deviation"]
    growth = math.expm1(sum(math.log1p(deviation * k / norm) for k in inputs["noise_norms"]))
    shift = inputs["input_norm"] * norm ** len(inputs["noise_norms"]) * growth
    fits = 0 < shift <= inputs["margin"] / 4 * (1 + _ROUNDING)
    require(fits, "the noise can move the logits by more than a quarter margin")
    needed = inputs["squared_size"] / (2 * deviation**2)
    require(kl >= needed * (1 - _ROUNDING), f"weights of that size need a KL of {needed:.6g}")


def _is_count(value: object) -> bool:
    return isinstance(value, int | float) and value >= 1 and value % 1 == 0
