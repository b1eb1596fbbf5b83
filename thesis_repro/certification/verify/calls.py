"""What the certificates of one call of `certify` or `train` must pay, as their guides state it."""

import collections
import itertools
import math
from collections.abc import Iterator, Sequence

from thesis_repro.certification.verify import theorems
from thesis_repro.certification.verify.findings import (
    FILE,
    Entry,
    Finding,
    Settled,
    Subjects,
    attempt,
    require,
)
from thesis_repro.certification.verify.theorems import MECHANISM, MONTE_CARLO, SAMPLE, SPLITS

GRID = 68  # prior variances 2^(k/2), for k from -54 to 13


def subjects_of(content: Entry) -> Subjects:
    return {f"certificate {k}": [entry] for k, entry in enumerate(content["certificates"], 1)}


def check(content: Entry) -> Iterator[Finding]:
    entries = content["certificates"]
    for subject, (entry,) in subjects_of(content).items():
        yield attempt(subject, theorems.check_bound, entry)
        yield attempt(subject, check_entry, entry, entries, content)
    yield Finding(FILE, None, Settled((), ["No certificate was removed, and no run discarded."]))


def check_entry(entry: Entry, entries: Sequence[Entry], record: Entry) -> Settled:
    """`record` has the number of `examples` and, after `train`, its `training` options."""
    inputs, training = entry["inputs"], record.get("training")
    is_gibbs = entry["classifier"] == "gibbs"
    require(is_gibbs == (inputs["covers"] == "posterior"), "it covers the wrong classifier")
    if training or inputs["covers"] != "model":
        available = record["examples"] - (training["prefix"] if training else 0)
        require(entry["n"] <= available, f"n is {entry['n']}, with only {available} examples")
    if is_gibbs:
        most = inputs["passes"] * entry["n"] // inputs["block"]
        require(inputs["block"] >= 1 and entry["mc_samples"] <= most, f"it has only {most} samples")
    fields = _trained(entry, entries, training) if training else _certified(entry, entries)
    return Settled([*fields, "mc_samples"])


def variance_events(variances: Sequence[float]) -> int:
    for variance in variances:
        step = 2 * math.log2(variance)
        on_grid = abs(step - round(step)) < 1e-9 and -54 <= round(step) <= 13
        require(on_grid, f"the prior variance {variance} is not on its declared grid")
    return int(GRID ** (1 if len(set(variances)) == 1 else len(variances)))


def _certified(entry: Entry, entries: Sequence[Entry]) -> Sequence[str]:
    inputs, is_gibbs = entry["inputs"], entry["classifier"] == "gibbs"
    require(
        entry["method"] == ("pac_bayes" if is_gibbs else "holdout"), "`certify` has no such bound"
    )
    covered = collections.Counter(each["inputs"]["covers"] for each in entries)
    priors = collections.Counter(
        e["inputs"]["prior"] for e in entries if e["classifier"] == "gibbs"
    )
    require({*covered} <= {"model", "prior", "posterior"}, "it covers no known classifier")
    require({*priors} <= {"zero", "init", "prior"}, "`certify` has no such prior")
    # A kind that was asked for has its share even if it was refused.
    has_prior = bool(covered["prior"] or priors["prior"])
    free = len({*priors} - {"prior"}) or not has_prior
    kinds = covered["model"] + has_prior * (1 + max(1, covered["prior"])) + free
    events = {SAMPLE: kinds}
    if is_gibbs:
        variances, frozen = inputs["prior_variances"], inputs["frozen"]
        events[SAMPLE] *= variance_events(variances) * (2 if len(variances) > 1 else 1)
        events[MONTE_CARLO] = kinds * priors[inputs["prior"]]
        if inputs["prior"] == "zero":
            require(not frozen, "a prior at zero freezes no layer")
        else:
            layers, is_front = len(frozen) + len(variances), frozen == [*range(len(frozen))]
            events[SAMPLE] *= (4 * layers if is_front else 4 * 2**layers) if frozen else 2
    return theorems.check_shares(entry, entries[0]["delta"], events).fields


def _trained(entry: Entry, entries: Sequence[Entry], training: Entry) -> Sequence[str]:
    inputs, kind, is_gibbs = entry["inputs"], training["prior_kind"], entry["classifier"] == "gibbs"
    is_private = kind == "private" or any(each["method"] == "private" for each in entries)
    method = "private" if is_private else "pac_bayes" if is_gibbs else "holdout"
    fits = entry["method"] == method and inputs.get("prior", kind) == kind
    fits = fits and (kind != "init" or method == "pac_bayes")
    require(fits, f"a {entry['method']} bound does not follow from a {kind} prior")
    require(training["prefix"] >= (kind == "prefix"), "its prefix is empty")
    alike = sum(each["classifier"] == entry["classifier"] for each in entries)
    require(alike == 1, "`train` gives one certificate for each classifier")
    kinds = 2 if kind in ("prefix", "private") else len(entries)
    events, settled = {SAMPLE: kinds, MONTE_CARLO: 1 if is_private else kinds}, []
    if is_gibbs:
        require(len(set(inputs["prior_variances"])) == 1, "`train` has one prior variance")
        grid = variance_events(inputs["prior_variances"])
        is_free = inputs["variance_from_prefix"] and kind not in ("init", "private")
        events[SAMPLE] *= 1 if is_free else grid
    split = None
    if is_private:
        # The two certificates share their privacy events, which is sound only for one run.
        runs = {(each["hashes"]["model"], *map(each["inputs"].get, MECHANISM)) for each in entries}
        require(len(runs) == 1, "the private certificates are of different runs")
        sample, monte_carlo, *privacy = SPLITS["private", "gibbs"]
        split = (sample, monte_carlo * is_gibbs, *privacy)
    if kind == "private":
        _check_recipe(entry, training)
        # What an option set is only as good as the file's word for that option.
        follows = (
            not (training["epochs"] or training["noise_multiplier"]),
            True,
            not training["epochs"],
        )
        settled = [f"inputs.{name}" for name in itertools.compress(MECHANISM, follows)]
    return [*settled, *theorems.check_shares(entry, entries[0]["delta"], events, split).fields]


def _check_recipe(entry: Entry, training: Entry) -> None:
    n, epochs = entry["n"], training["epochs"]
    rate = min(1000, math.ceil(n / 25)) / n
    steps = math.ceil(epochs / rate if epochs else max(300, 12 / rate))
    signal = min(0.2, 0.03 * (60_000 / n) ** 0.3)
    noise = max(1.0, float(f"{rate * math.sqrt(steps) / signal:.3g}"))
    theorems.check_mechanism(entry, rate, steps, training["noise_multiplier"] or noise)
