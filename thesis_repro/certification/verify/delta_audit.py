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
_METHODS = {
    "model": ("holdout", "disagreement"),
    "prior": ("holdout",),
    "posterior": ("pac_bayes",),
    "draw": ("one_draw",),
}

# The events that divide each part of delta, the split if it is not the usual one, and the fields
# that are settled on the way.
Price = tuple[dict[str, int], tuple[float, ...] | None, list[str]]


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
    require((entry["method"] == "one_draw") == (inputs["covers"] == "draw"), "it covers no draw")
    is_held_out = not training and entry["method"] == "holdout" and inputs["covers"] == "model"
    if not (is_held_out and record.get("training_data", True)):
        available = record["examples"] - (training or inputs).get("prefix", 0)
        require(entry["n"] <= available, f"n is {entry['n']}, with only {available} examples")
    if is_gibbs:
        most = inputs["passes"] * entry["n"] // inputs["block"]
        require(inputs["block"] >= 1 and entry["mc_samples"] <= most, f"it has only {most} samples")
    if inputs.get("groups"):
        is_covered = entry["method"] != "disagreement" and not {"class", MECHANISM[0]} & {*inputs}
        require(is_covered, "no theorem here covers it for groups")
    whole = [each for each in entries if "class" not in each["inputs"]]
    events, split, settled = (
        _trained(entry, whole, training) if training else _certified(entry, whole)
    )
    parts = _class_events(entry, entries)
    events = {part: parts * count for part, count in events.items()}
    if inputs["covers"] == "draw":
        require(0 <= inputs["draw"] < inputs["draws"], "its draw is not one of those it pays for")
        events[SAMPLE] *= inputs["draws"]
    events[SAMPLE] *= _size_events(inputs.get("spare_tokens", []))
    if "design" in inputs:
        require(inputs["design"] >= 1 and inputs["design"] % 1 == 0, "designs count from 1")
        price = inputs["design"] * (inputs["design"] + 1)
        events = {part: price * events.get(part, 1) for part in theorems.PARTS}
    paid = theorems.check_shares(entry, entries[0]["delta"], events, split)
    return Settled([*settled, *paid.fields, "mc_samples"])


def _size_events(spare: Sequence[int | None]) -> int:
    """For each vocabulary, how far its size is from the prefix's, or None if it is at its cap."""
    prices = [2 if k is None else 4 * k * k + 4 * abs(k) for k in spare if k != 0]
    if not prices:
        return 2 if spare else 1
    return int(4 * math.prod(prices) * len(spare) ** len(prices))


def _class_events(entry: Entry, entries: Sequence[Entry]) -> int:
    """Half of a share goes to the whole risk, and the classes divide the other half."""
    classes = {each["inputs"]["class"] for each in entries if "class" in each["inputs"]}
    if "class" not in entry["inputs"]:
        return 2 if classes else 1
    require(entry["method"] != "disagreement", "unlabelled inputs bound no single class")
    whole = [
        e for e in entries if _predictor(e) == _predictor(entry) and "class" not in e["inputs"]
    ]
    require(len(whole) == 1, "no bound on the whole risk stands beside it")
    alike = [e for e in entries if e["inputs"].get("class") == entry["inputs"]["class"]]
    covered = [each["inputs"]["covers"] for each in alike]
    require(len({*covered}) == len(covered), "a class has one bound for each predictor")
    require(entry["n"] <= whole[0]["n"], "its class has more examples than the whole")
    require(entry["kl"] >= whole[0]["kl"], "a class pays the whole KL")
    seen = entry["inputs"].get("mechanism_n", whole[0]["n"])
    require(seen == whole[0]["n"], "a class pays for all the examples that the run saw")
    return 2 * len(classes)


def _predictor(entry: Entry) -> tuple[object, ...]:
    return (
        entry["method"],
        entry["hashes"],
        *map(entry["inputs"].get, ("covers", "prior", "posterior")),
    )


def variance_events(variances: Sequence[float]) -> int:
    for variance in variances:
        step = 2 * math.log2(variance)
        on_grid = abs(step - round(step)) < 1e-9 and -54 <= round(step) <= 13
        require(on_grid, f"the prior variance {variance} is not on its declared grid")
    return int(GRID ** (1 if len(set(variances)) == 1 else len(variances)))


def _certified(entry: Entry, whole: Sequence[Entry]) -> Price:
    inputs, is_gibbs = entry["inputs"], entry["classifier"] == "gibbs"
    known = _METHODS.get(inputs["covers"], ())
    require(entry["method"] in known and MECHANISM[0] not in inputs, "`certify` has no such bound")
    covered = collections.Counter(each["inputs"]["covers"] for each in whole)
    priors = collections.Counter(e["inputs"]["prior"] for e in whole if e["classifier"] == "gibbs")
    require({*covered} <= {*_METHODS}, "it covers no known classifier")
    require({*priors} <= {"zero", "init", "prior"}, "`certify` has no such prior")
    # A prior of the user's has its PAC-Bayes share even if that was refused.
    has_prior = bool(covered["prior"] or priors["prior"])
    free = len({*priors} - {"prior"})
    kinds = covered["model"] + covered["draw"] + has_prior * (1 + max(1, covered["prior"])) + free
    events = {SAMPLE: kinds}
    if inputs["covers"] in ("posterior", "draw"):
        variances, frozen = inputs["prior_variances"], inputs["frozen"]
        require(priors[inputs["prior"]], "no posterior with its prior stands beside it")
        events[SAMPLE] *= variance_events(variances) * (2 if len(variances) > 1 else 1)
        events[SAMPLE] *= 1 if is_gibbs else free + has_prior
        # Only one posterior is estimated by class, and with fresh noise.
        events[MONTE_CARLO] = kinds * (1 if "class" in inputs else priors[inputs["prior"]])
        if inputs["prior"] == "zero":
            require(not frozen, "a prior at zero freezes no layer")
        else:
            layers, is_front = len(frozen) + len(variances), frozen == [*range(len(frozen))]
            events[SAMPLE] *= (4 * layers if is_front else 4 * 2**layers) if frozen else 2
    return events, None, []


def _trained(entry: Entry, whole: Sequence[Entry], training: Entry) -> Price:
    inputs, kind, covers = entry["inputs"], training["prior_kind"], entry["inputs"]["covers"]
    is_private = kind == "private" or any(MECHANISM[0] in each["inputs"] for each in whole)
    own = {"model": "holdout", "posterior": "pac_bayes"}
    method = "one_draw" if covers == "draw" else "private" if is_private else own.get(covers)
    fits = entry["method"] == method and inputs.get("prior", kind) == kind
    fits = fits and (kind != "init" or (covers != "model" and not is_private))
    require(fits, f"a {entry['method']} bound does not follow from a {kind} prior")
    require(training["prefix"] >= (kind == "prefix"), "its prefix is empty")
    covered = collections.Counter(each["inputs"]["covers"] for each in whole)
    is_one_each = covered[covers] == 1 and covers in (*own, "draw")
    require(is_one_each, "`train` gives one certificate for each classifier")
    kinds = 2 + covered["draw"] if kind in ("prefix", "private") else len(whole)
    events, settled = {SAMPLE: kinds, MONTE_CARLO: 1 if is_private else kinds}, []
    if covers != "model":
        require(len(set(inputs["prior_variances"])) == 1, "`train` has one prior variance")
        grid = variance_events(inputs["prior_variances"])
        is_free = inputs["variance_from_prefix"] and kind not in ("init", "private")
        events[SAMPLE] *= 1 if is_free else grid
    split = None
    if is_private:
        # The certificates share their privacy events, which is sound only for one run.
        runs = {(e["hashes"]["model"], *map(e["inputs"].get, MECHANISM)) for e in (entry, *whole)}
        require(len(runs) == 1, "the private certificates are of different runs")
        split = SPLITS["private", "gibbs"] if covers == "posterior" else theorems.BESIDE_GIBBS
    if kind == "private":
        _check_recipe(entry, training)
        # What an option set is only as good as the file's word for that option.
        follows = (
            not (training["epochs"] or training["noise_multiplier"]),
            True,
            not training["epochs"],
        )
        settled = [f"inputs.{name}" for name in itertools.compress(MECHANISM, follows)]
    return events, split, settled


def _check_recipe(entry: Entry, training: Entry) -> None:
    n, epochs = entry["inputs"].get("mechanism_n", entry["n"]), training["epochs"]
    rate = min(1000, math.ceil(n / 25)) / n
    steps = math.ceil(epochs / rate if epochs else max(300, 12 / rate))
    signal = min(0.2, 0.03 * (60_000 / n) ** 0.3)
    noise = max(1.0, float(f"{rate * math.sqrt(steps) / signal:.3g}"))
    theorems.check_mechanism(entry, rate, steps, training["noise_multiplier"] or noise)
