"""Check that the certificates of one call of `certify` or `train` hold together.

Delta is split into parts, and a union bound divides each part among its events: one event for
every bound that the call could have reported. This module counts those events again from what the
ledgers say about themselves, by the rules of docs/certificates.md. A ledger passes if it pays for
at least as many. `check_ledger` lists the rules in order.
"""

import collections
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thesis_repro.certification.verify import bets, theorems
from thesis_repro.certification.verify.findings import (
    FILE,
    Finding,
    Settled,
    StoredLedger,
    Subjects,
    attempt,
    require,
)
from thesis_repro.certification.verify.theorems import MECHANISM, MONTE_CARLO, SAMPLE, SPLITS
from thesis_repro.store.files import Document

# The prior variances that may be chosen are 2^(k/2), for the whole numbers k in this range.
LEAST_VARIANCE_STEP = -54
MOST_VARIANCE_STEP = 13
_VARIANCES_ON_GRID = MOST_VARIANCE_STEP - LEAST_VARIANCE_STEP + 1

# For each predictor that a ledger can cover, the methods by which a call may bound it.
_METHODS_OF_CERTIFY = {
    "model": ("holdout", "disagreement"),
    "prior": ("holdout",),
    "posterior": ("pac_bayes",),
    "draw": ("one_draw",),
}
_METHOD_OF_TRAIN = {"model": "holdout", "posterior": "pac_bayes", "draw": "one_draw"}


class _Price(NamedTuple):
    """A price is what a ledger must pay for its place among the certificates of its call.

    Attributes:
        events: For a part of delta, the number of events that divide it. The default is 1.
        split: The fraction of delta that each part gets, if it is not the method's usual one.
        settled: The fields that were confirmed while the events were counted.
    """

    events: dict[str, int]
    split: tuple[float, ...] | None = None
    settled: Sequence[str] = ()


def subjects_of(content: Document) -> Subjects:
    """Return each ledger of a result under the name "certificate 1", "certificate 2" and so on."""
    numbered = enumerate(content["certificates"], 1)
    return {f"certificate {number}": [ledger] for number, ledger in numbered}


def check(content: Document) -> Iterator[Finding]:
    """Yield the findings on each ledger of a result: on its bound, and on its share of delta."""
    ledgers = content["certificates"]
    for subject, (ledger,) in subjects_of(content).items():
        yield attempt(subject, theorems.check_bound, ledger)
        yield attempt(subject, check_ledger, ledger, ledgers, content)
        yield attempt(subject, bets.check_choice_of_theorem, ledger, content)
    yield Finding(
        FILE,
        None,
        Settled(
            (),
            [
                (
                    "No certificate was removed from the file, and no other run was tried and "
                    "discarded."
                )
            ],
        ),
    )


def check_ledger(ledger: StoredLedger, ledgers: Sequence[StoredLedger], call: Document) -> Settled:
    """Check that a ledger is one that its call can issue, and that it pays for every choice.

    Args:
        ledger: The ledger to check.
        ledgers: All the ledgers of the call, including that one.
        call: The call's record, with the number of `examples` and, after `train`, the options
            under `training`.
    """
    inputs = ledger["inputs"]
    _check_what_it_covers(ledger)
    _check_picks_by_class(ledger, ledgers)
    _check_number_of_examples(ledger, call)
    check_number_of_samples(ledger)
    check_groups(ledger)

    # First it pays for being one of the call's certificates, and for the choice of its prior.
    overall = [each for each in ledgers if not _is_by_class(each)]
    if call.get("training"):
        price = _price_in_train(ledger, overall, call["training"])
    else:
        price = _price_in_certify(ledger, overall)

    # Then each further choice multiplies the number of events.
    class_events = _class_events(ledger, ledgers)
    events = {part: count * class_events for part, count in price.events.items()}
    events[SAMPLE] *= _draw_events(ledger)
    events[SAMPLE] *= _vocabulary_events(inputs.get("spare_tokens", []))
    if "design" in inputs:
        design_events = _design_events(inputs["design"])
        events = {part: events.get(part, 1) * design_events for part in theorems.PARTS}

    paid = theorems.check_shares(ledger, ledgers[0]["delta"], events, price.split)
    return Settled([*price.settled, *paid.fields, "mc_samples"])


# What a ledger says about itself must be possible.


def _check_what_it_covers(ledger: StoredLedger) -> None:
    """Require that Gibbs bounds, and no others, cover a posterior, and one-draw bounds a draw."""
    is_gibbs = ledger["classifier"] == "gibbs"
    covers = ledger["inputs"]["covers"]
    require(
        is_gibbs == (covers == "posterior"), "it covers the wrong classifier for its kind of bound"
    )
    require(
        (ledger["method"] == "one_draw") == (covers == "draw"),
        "its method and what it covers disagree on whether it is about a drawn network",
    )


def _check_picks_by_class(ledger: StoredLedger, ledgers: Sequence[StoredLedger]) -> None:
    """Require that the classes' examples, picks and errors add up to those of the whole."""
    if ledger["method"] != "compression" or not _is_by_class(ledger):
        return
    balance: collections.Counter[str] = collections.Counter()
    for each in ledgers:
        sign = 1 if _is_by_class(each) else -1
        balance["examples"] += sign * each["n"]
        balance["picks"] += sign * each["inputs"]["picks"]
        balance["errors"] += sign * each["inputs"]["errors"]
    for name, excess in balance.items():
        require(not excess, f"the classes' {name} do not add up to those of the whole")


def _check_number_of_examples(ledger: StoredLedger, call: Document) -> None:
    """Require that n is at most the number of examples that are left after the prefix."""
    inputs = ledger["inputs"]
    if call.get("training"):
        prefix = call["training"].get("prefix", 0)
    else:
        is_on_test_set = ledger["method"] == "holdout" and inputs["covers"] == "model"
        if is_on_test_set and call.get("training_data", True):
            return  # the file counts the training examples, and not the test set beside them
        prefix = inputs.get("prefix", 0)  # that of a surrogate
    available = call["examples"] - prefix
    require(
        ledger["n"] <= available,
        f"it counts n = {ledger['n']} examples, but only {available} were available",
    )


def check_number_of_samples(ledger: StoredLedger) -> None:
    """Require that a Gibbs risk counts at most one Monte Carlo sample for each block of a pass."""
    if ledger["classifier"] != "gibbs":
        return
    inputs = ledger["inputs"]
    most = inputs["passes"] * ledger["n"] // inputs["block"]
    require(
        inputs["block"] >= 1 and ledger["mc_samples"] <= most,
        f"it counts more Monte Carlo samples than the {most} that its passes give",
    )


def check_groups(ledger: StoredLedger) -> None:
    """Require that a bound over groups is no disagreement bound, class bound or private bound."""
    if not ledger["inputs"].get("groups"):
        return
    is_uncovered = ledger["method"] == "disagreement" or _is_by_class(ledger) or _is_private(ledger)
    require(not is_uncovered, "no theorem here covers it for groups")


# The price of a certificate of `certify`.


def _price_in_certify(ledger: StoredLedger, overall: Sequence[StoredLedger]) -> _Price:
    """Return the price of a ledger of `certify`. `overall` has the ledgers not about one class."""
    inputs = ledger["inputs"]
    methods = _METHODS_OF_CERTIFY.get(inputs["covers"], ())
    require(
        ledger["method"] in methods and not _is_private(ledger), "`certify` issues no such bound"
    )

    bounds_on = collections.Counter(each["inputs"]["covers"] for each in overall)
    posteriors_under = collections.Counter(
        each["inputs"]["prior"] for each in overall if each["classifier"] == "gibbs"
    )
    require(set(bounds_on) <= set(_METHODS_OF_CERTIFY), "it covers no known classifier")
    require(set(posteriors_under) <= {"zero", "init", "prior"}, "`certify` uses no such prior")

    # Each kind of certificate gets an equal share. All the posteriors under one prior are one
    # kind, since PAC-Bayes holds for them at once.
    priors = len(set(posteriors_under) - {"prior"})
    kinds = bounds_on["model"] + bounds_on["draw"]
    if bounds_on["prior"] or posteriors_under["prior"]:
        # A user's prior has a share for PAC-Bayes and one for its own network, even if one of
        # those two bounds was refused.
        priors += 1
        kinds += max(1, bounds_on["prior"])
    kinds += priors
    if inputs["covers"] not in ("posterior", "draw"):
        return _Price({SAMPLE: kinds})

    variances = inputs["prior_variances"]
    frozen = inputs["frozen"]
    estimates = posteriors_under[inputs["prior"]]
    require(estimates, "the file has no posterior with its prior")
    sample_events = kinds * layerwise_variance_events(variances)
    if inputs["covers"] == "draw":
        sample_events *= priors  # it was drawn from the best posterior under any of them
    if inputs["prior"] == "zero":
        require(not frozen, "it has frozen layers, which a prior at zero does not allow")
    else:
        sample_events *= frozen_layer_events(frozen, len(frozen) + len(variances))
    if _is_by_class(ledger):
        estimates = 1  # only one posterior is estimated by class, and with fresh noise
    return _Price({SAMPLE: sample_events, MONTE_CARLO: kinds * estimates})


def frozen_layer_events(frozen: Sequence[int], layers: int) -> int:
    """Return the price of a prior that puts no noise on these layers.

    Half of the probability goes to freezing none, a quarter to freezing the first few, and a
    quarter to any other set.
    """
    if not frozen:
        return 2
    if frozen == list(range(len(frozen))):
        return 4 * layers
    return int(4 * 2**layers)


# The price of a certificate of `train`.


def _price_in_train(
    ledger: StoredLedger, overall: Sequence[StoredLedger], training: Document
) -> _Price:
    """Return the price of a ledger of `train`. `overall` has the ledgers not about one class."""
    inputs = ledger["inputs"]
    covers = inputs["covers"]
    prior_kind = training["prior_kind"]
    if prior_kind == "picked":
        return _price_of_picking(ledger, overall)
    is_private = prior_kind == "private" or any(_is_private(each) for each in overall)
    require(
        _follows_from_prior(ledger, prior_kind, is_private),
        f"a {ledger['method']} bound does not follow from a {prior_kind} prior",
    )
    least_prefix = 1 if prior_kind == "prefix" else 0
    require(
        training["prefix"] >= least_prefix,
        "its prefix, the part of the data that the model learns from, is empty",
    )
    bounds_on = collections.Counter(each["inputs"]["covers"] for each in overall)
    require(
        bounds_on[covers] == 1 and covers in _METHOD_OF_TRAIN,
        "`train` gives one certificate for each classifier, and this file does not",
    )

    kinds = len(overall)
    if prior_kind in ("prefix", "private"):
        # The trained model and the posterior each have a share, even if one of them is missing.
        kinds = 2 + bounds_on["draw"]
    events = {SAMPLE: kinds, MONTE_CARLO: kinds}
    if covers != "model":
        events[SAMPLE] *= _trained_variance_events(ledger, training)
    if not is_private:
        return _Price(events)

    _check_one_private_run([ledger, *overall])
    # The other private certificates have no Monte Carlo part, so the posterior has all of it.
    events[MONTE_CARLO] = 1
    split = SPLITS["private", "gibbs"] if covers == "posterior" else theorems.BESIDE_GIBBS
    if prior_kind != "private":
        return _Price(events, split)  # a learner of the user's own has no recipe to compare with
    return _Price(events, split, check_private_recipe(ledger, training))


def _price_of_picking(ledger: StoredLedger, overall: Sequence[StoredLedger]) -> _Price:
    """Return the price of a bound by compression, which is one event for each declared stop."""
    inputs = ledger["inputs"]
    require(
        ledger["method"] == "compression" and inputs["covers"] == "model",
        f"a {ledger['method']} bound does not follow from picking",
    )
    require(len(overall) == 1, "`train` gives one certificate for each classifier")
    rounds, sizes, stops = inputs["rounds"], inputs["round_sizes"], inputs["stops"]
    require(rounds in stops, "picking ended at no declared stop")
    require(min(stops) >= 0 and max(stops) == len(sizes), "its stops are not those of its rounds")
    if _is_by_class(ledger):
        whole = overall[0]["inputs"]
        is_same_run = all(inputs[name] == whole[name] for name in ("rounds", "stops"))
        require(is_same_run, "its class was picked in another run than the whole")
    else:
        require(inputs["picks"] == sum(sizes[:rounds]), "its rounds pick another number")
    return _Price({SAMPLE: len(stops)})


def _follows_from_prior(ledger: StoredLedger, prior_kind: str, is_private: bool) -> bool:
    """Tell whether `train` can issue a ledger of this method with this kind of prior."""
    covers = ledger["inputs"]["covers"]
    method = _METHOD_OF_TRAIN.get(covers)
    if is_private and covers != "draw":
        method = "private"
    if ledger["method"] != method or ledger["inputs"].get("prior", prior_kind) != prior_kind:
        return False
    if prior_kind == "init":
        # That model is trained on the bound's own examples, and without privacy.
        return covers != "model" and not is_private
    return True


def _trained_variance_events(ledger: StoredLedger, training: Document) -> int:
    """Return the price of the prior variance in `train`. It is free if a prefix settled it."""
    inputs = ledger["inputs"]
    if training.get("variance_per_layer"):
        return layerwise_variance_events(inputs["prior_variances"])
    require(
        len(set(inputs["prior_variances"])) == 1,
        "it has several prior variances, and this run of `train` uses only one",
    )
    events = variance_events(inputs["prior_variances"])
    has_prefix = training["prior_kind"] not in ("init", "private")
    if inputs["variance_from_prefix"] and has_prefix:
        return 1
    return events


def _check_one_private_run(ledgers: Sequence[StoredLedger]) -> None:
    """Require one run of DP-SGD behind all the ledgers, since they share its privacy events."""
    runs = set()
    for ledger in ledgers:
        mechanism = tuple(ledger["inputs"].get(name) for name in MECHANISM)
        runs.add((ledger["hashes"]["model"], mechanism))
    require(len(runs) == 1, "the private certificates are of different runs")


def check_private_recipe(ledger: StoredLedger, training: Document) -> list[str]:
    """Require that a ledger pays for the run of DP-SGD that `train` makes on n examples.

    Return the fields which that confirms. A value that follows from one of the user's options is
    not among them, because it is only as good as the file's word for that option.
    """
    n = ledger["inputs"].get("mechanism_n", ledger["n"])
    epochs = training["epochs"]
    rate = min(1000, math.ceil(n / 25)) / n
    default_steps = max(300, 12 / rate)
    steps = math.ceil(epochs / rate if epochs else default_steps)
    noise = training["noise_multiplier"]
    if not noise:
        signal = min(0.2, 0.03 * (60_000 / n) ** 0.3)
        to_three_digits = float(f"{rate * math.sqrt(steps) / signal:.3g}")
        noise = max(1.0, to_three_digits)
    theorems.check_mechanism(ledger, rate, steps, noise)

    settled = ["inputs.sampling_rate"]
    if not epochs:
        settled.append("inputs.steps")
        if not training["noise_multiplier"]:
            settled.append("inputs.noise_multiplier")
    return settled


# The prices of choices that both calls can make.


def variance_events(variances: Sequence[float]) -> int:
    """Return the price of taking prior variances from the grid. One that all share counts once."""
    for variance in variances:
        step = 2 * math.log2(variance)
        is_whole = abs(step - round(step)) < 1e-9
        is_on_grid = is_whole and LEAST_VARIANCE_STEP <= round(step) <= MOST_VARIANCE_STEP
        require(is_on_grid, f"the prior variance {variance} is not on its declared grid")
    if len(set(variances)) == 1:
        return _VARIANCES_ON_GRID
    return int(_VARIANCES_ON_GRID ** len(variances))


def layerwise_variance_events(variances: Sequence[float]) -> int:
    """Return the price of prior variances where each layer could have had one of its own."""
    events = variance_events(variances)
    if len(variances) > 1:
        events *= 2  # for the choice between one shared variance and one for each layer
    return events


def _class_events(ledger: StoredLedger, ledgers: Sequence[StoredLedger]) -> int:
    """Return the price of bounds by class: half goes to the whole risk, and they share the rest."""
    classes = {each["inputs"]["class"] for each in ledgers if _is_by_class(each)}
    if not classes:
        return 1
    if not _is_by_class(ledger):
        return 2
    _check_class_bound(ledger, ledgers)
    return 2 * len(classes)


def _check_class_bound(ledger: StoredLedger, ledgers: Sequence[StoredLedger]) -> None:
    """Require that a bound on one class agrees with the bound on its predictor's whole risk."""
    inputs = ledger["inputs"]
    require(
        ledger["method"] != "disagreement",
        "it is about one class, which unlabelled inputs cannot bound",
    )
    same_predictor = [each for each in ledgers if _predictor_of(each) == _predictor_of(ledger)]
    overall = [each for each in same_predictor if not _is_by_class(each)]
    require(
        len(overall) == 1, "it is about one class, and the file has no overall bound to go with it"
    )
    whole = overall[0]

    same_class = [each for each in ledgers if each["inputs"].get("class") == inputs["class"]]
    covered = [each["inputs"]["covers"] for each in same_class]
    require(
        len(set(covered)) == len(covered),
        "its class has more than one bound for the same predictor",
    )
    # A class may count all its copies where the whole counts only the distinct rows.
    is_read_alike = inputs.get("reading") == whole["inputs"].get("reading")
    fits = ledger["n"] <= whole["n"] or not is_read_alike
    require(fits, "its class has more examples than the whole")
    require(
        ledger["kl"] >= whole["kl"],
        "its KL is not the whole KL, which a bound on one class must use",
    )
    seen = inputs.get("mechanism_n", whole["n"])
    require(seen == whole["n"], "it does not allow for all the examples that the private run saw")


def _draw_events(ledger: StoredLedger) -> int:
    """Return the price of keeping the best of several drawn networks."""
    inputs = ledger["inputs"]
    if inputs["covers"] != "draw":
        return 1
    require(
        0 <= inputs["draw"] < inputs["draws"],
        "its draw is not one of those that its share of delta allows for",
    )
    draws: int = inputs["draws"]
    return draws


def _vocabulary_events(spare_tokens: Sequence[int | None]) -> int:
    """Return the price of the sizes of a model's vocabularies.

    Args:
        spare_tokens: For each vocabulary, how far its size is from the one that the prefix gives,
            or None if it is at its cap.
    """
    if not spare_tokens:
        return 1
    differences = [spare for spare in spare_tokens if spare != 0]
    if not differences:
        return 2
    layers = len(spare_tokens)
    events = 4
    for spare in differences:
        if spare is None:
            events *= 2 * layers
        else:
            events *= 4 * layers * abs(spare) * (abs(spare) + 1)
    return int(events)


def _design_events(number: int) -> int:
    """Return the price of the k-th design of a record, k (k + 1). The shares then sum to 1."""
    require(number >= 1 and number % 1 == 0, "the number of its design must be at least 1")
    return number * (number + 1)


def _is_by_class(ledger: StoredLedger) -> bool:
    return "class" in ledger["inputs"]


def _is_private(ledger: StoredLedger) -> bool:
    return "noise_multiplier" in ledger["inputs"]


def _predictor_of(ledger: StoredLedger) -> tuple[object, ...]:
    """Return the fields that are equal in all the ledgers on one predictor."""
    inputs = ledger["inputs"]
    return (
        ledger["method"],
        ledger["hashes"],
        inputs.get("covers"),
        inputs.get("prior"),
        inputs.get("posterior"),
    )
