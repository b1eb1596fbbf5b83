"""Check that all the certificates of one call of `risk_complexity` hold together.

The call gives an equal share of delta to each of its kinds: the posteriors, and if it was asked for
them the private networks, the margin bound and the hold-out bound. All the posteriors share the
events of the sample, and each has a Monte Carlo event of its own.
"""

from collections.abc import Iterator

from thesis_repro.certification.verify import bets, delta_audit, theorems
from thesis_repro.certification.verify.figures import MARGIN_GRID
from thesis_repro.certification.verify.findings import (
    FILE,
    Finding,
    Settled,
    StoredLedger,
    Subjects,
    attempt,
    require,
)
from thesis_repro.certification.verify.theorems import MEAN, MONTE_CARLO, SAMPLE, TAIL
from thesis_repro.store.files import Document

_POSTERIOR_METHODS = {"isotropic", "vi", "diagonal", "skfac", "kronecker", "learnt"}
_PRIVATE_RUNS = 5
_OWN = "own:"
# The theorem and the classifier of each series that has no posteriors.
_THEOREMS = {
    "dp_sgd": ("private", "deterministic"),
    "spectral": ("margin", "deterministic"),
    "holdout": ("holdout", "deterministic"),
}


def subjects_of(content: Document) -> Subjects:
    """Return the ledgers of each series, under its method's name."""
    subjects: Subjects = {}
    for series, point in _certified_points(content):
        subjects.setdefault(_subject(series), []).append(point["certificate"])
    return subjects


def check(content: Document) -> Iterator[Finding]:
    """Yield the findings on the list of series, and on each point's bound and share of delta."""
    yield attempt(FILE, _check_series, content)
    for series, point in _certified_points(content):
        subject, ledger = _subject(series), point["certificate"]
        yield attempt(subject, theorems.check_bound, ledger)
        yield attempt(subject, _check_point, point, series, content)
        yield attempt(subject, bets.check_choice_of_theorem, ledger, content)
    for method, reason in content["risk_complexity"]["left_out"].items():
        yield Finding(FILE, None, Settled((), [f"The method {method} was left out. {reason}"]))


def _subject(series: Document) -> str:
    """Return a series' name for the report. One that the user chose is quoted."""
    method: str = series["method"]
    return repr(method) if method.startswith(_OWN) else method


def _certified_points(content: Document) -> Iterator[tuple[Document, Document]]:
    for series in content["series"]:
        for point in series["points"]:
            if point["certificate"]:
                yield series, point


def _check_series(content: Document) -> Settled:
    """Require that each series has a share of its own, and that one prior is behind them all."""
    call = content["risk_complexity"]
    planned = {*call["methods"], *(["holdout"] if call["holdout"] else [])}
    methods = [each["method"] for each in content["series"] if not each["method"].startswith(_OWN)]
    require(len(set(methods)) == len(methods), "a method has two series")
    require(set(methods) <= planned, "a series has a method that the call did not plan")
    numbers = [each["number"] for each in content["series"] if each["method"].startswith(_OWN)]
    require(
        all(number >= 1 and number % 1 == 0 for number in numbers),
        "the added series are not numbered from 1 up",
    )
    require(len(set(numbers)) == len(numbers), "two added series have the same number")

    ledgers = [point["certificate"] for _, point in _certified_points(content)]
    priors = {
        (ledger["hashes"]["prior"], tuple(ledger["inputs"]["frozen"]))
        for ledger in ledgers
        if ledger["method"] in ("pac_bayes", "private")
    }
    require(len(priors) <= 1, "its curves have different priors")
    return Settled((), ["No point was removed, and no run was discarded."])


def _check_point(point: Document, series: Document, content: Document) -> Settled:
    """Check that a ledger is that of its point and its method, and pays for every choice."""
    ledger, method, call = point["certificate"], series["method"], content["risk_complexity"]
    for name in ("empirical_risk", "kl"):
        require(
            point.get(name, ledger[name]) == ledger[name], f"its {name} is not that of its point"
        )
    has_posteriors = method in _POSTERIOR_METHODS or method.startswith(_OWN)
    theorem = ("pac_bayes", "gibbs") if has_posteriors else _THEOREMS.get(method)
    require(
        (ledger["method"], ledger["classifier"]) == theorem,
        f"the method {method} does not give this kind of certificate",
    )
    _check_what_it_is_about(ledger, content)
    delta_audit.check_groups(ledger)
    delta_audit.check_number_of_samples(ledger)
    if method != "holdout":
        available = content["examples"]
        require(
            ledger["n"] <= available, f"n is {ledger['n']}, but there are only {available} examples"
        )
        require(ledger["hashes"]["data"] == content["hashes"]["data"], "it is about other data")

    settled = ["method", "classifier", "mc_samples"]
    if has_posteriors:
        events = _posterior_events(ledger, series, call)
    elif method == "dp_sgd":
        events = _private_events(ledger, series)
        options = {"epochs": None, "noise_multiplier": point["noise_multiplier"]}
        settled += delta_audit.check_private_recipe(ledger, options)
    else:
        require(len(series["points"]) == 1, f"the method {method} must have just one point")
        events = {SAMPLE: _margin_events(point, call) if method == "spectral" else 1}
    kinds = 1 + ("dp_sgd" in call["methods"]) + bool(call["input_norm"]) + bool(call["holdout"])
    events = {part: kinds * count for part, count in events.items()}
    return Settled([*theorems.check_shares(ledger, call["delta"], events).fields, *settled])


def _check_what_it_is_about(ledger: StoredLedger, content: Document) -> None:
    """Require that a ledger has the file's loss and model, and covers what its theorem can."""
    inputs = ledger["inputs"]
    require(inputs.get("loss") == content.get("loss"), "its loss is not the file's")
    covers = {"pac_bayes": "posterior", "private": "private_network"}.get(ledger["method"], "model")
    require(inputs["covers"] == covers, "it covers the wrong classifier")
    if covers != "private_network":
        is_same = ledger["hashes"]["model"] == content["hashes"]["model"]
        require(is_same, "it is about another model")


def _posterior_events(ledger: StoredLedger, series: Document, call: Document) -> dict[str, int]:
    """Return the price of a posterior: its prior, and its place among all that are estimated."""
    variances, frozen = ledger["inputs"]["prior_variances"], ledger["inputs"]["frozen"]
    priors = delta_audit.layerwise_variance_events(variances)
    priors *= delta_audit.frozen_layer_events(frozen, len(frozen) + len(variances))
    # Each method has a share, and the k-th added series has 1 / (k (k + 1)) of one more.
    estimates = (len(_POSTERIOR_METHODS & set(call["methods"])) + 1) * len(series["points"])
    if series["method"].startswith(_OWN):
        estimates *= series["number"] * (series["number"] + 1)
    return {SAMPLE: priors, MONTE_CARLO: estimates}


def _private_events(ledger: StoredLedger, series: Document) -> dict[str, int]:
    """Return the price of a private network: its noise, and the layers that its run left frozen."""
    require(len(series["points"]) <= _PRIVATE_RUNS, "it has more points than its grid")
    trained, frozen = ledger["inputs"]["noisy_layers"], ledger["inputs"]["frozen"]
    runs = _PRIVATE_RUNS * delta_audit.frozen_layer_events(frozen, len(frozen) + len(trained))
    return dict.fromkeys((SAMPLE, TAIL, MEAN), runs)


def _margin_events(point: Document, call: Document) -> int:
    """Return the price of the margin bound, if it rests on the call's limit on the inputs."""
    ledger, limit = point["certificate"], call["input_norm"]
    require(limit, "a margin bound needs a limit on the inputs' norm")
    require(point["input_norm"] <= limit, "an input's norm is above the call's limit")
    is_paid = ledger["inputs"]["input_norm"] >= limit * ledger["inputs"]["scale"]
    require(is_paid, "it rests on a lower limit than the call's")
    require(not ledger["inputs"].get("groups"), "no theorem here covers it for groups")
    return MARGIN_GRID
