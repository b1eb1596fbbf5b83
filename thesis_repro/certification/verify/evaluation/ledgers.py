"""Check that a ledger of `evaluate` rests on the right theorem, and pays for every other claim."""

from thesis_repro.certification.verify import bets, theorems
from thesis_repro.certification.verify.evaluation import thresholds
from thesis_repro.certification.verify.evaluation.declared import (
    WHOLE,
    Declared,
    DeclaredMetric,
    is_ordered_test,
)
from thesis_repro.certification.verify.findings import Settled, StoredLedger, require

# Ordered tests take nine tenths of delta, so all the other claims get one part in this many.
_BESIDE_ORDERED_TESTS = 10
_SHARED_INPUTS = ("groups", "repeats", "assume", "without_inputs")


def check_ledger(ledger: StoredLedger, declared: Declared) -> Settled:
    """Check that a ledger is one that its call can issue, with no more than its share of delta."""
    metric = declared.metrics[ledger["inputs"]["metric"]]
    _check_what_it_is_about(ledger, metric, declared)
    if is_ordered_test(ledger):
        events = _events_of_ordered_test(ledger, metric, declared)
    else:
        _check_theorem(ledger, metric, declared)
        events = _events_of_bound(ledger, metric, declared)
    delta = declared.content["certificates"][0]["delta"]
    paid = theorems.check_shares(ledger, delta, {theorems.SAMPLE: events})
    settled = [*paid.fields, "classifier", "inputs.covers", "inputs.thresholds", "inputs.joins"]
    settled += ["inputs.metric", "inputs.slice", "inputs.part", "inputs.requirement"]
    if metric.formula:
        settled += ["method", "inputs.level"]
    return Settled(settled)


def _check_what_it_is_about(
    ledger: StoredLedger, metric: DeclaredMetric, declared: Declared
) -> None:
    """Require the file's own model and data, its metric's loss, and an n that its slice allows."""
    inputs, content = ledger["inputs"], declared.content
    require(inputs["covers"] == "model", "it does not cover the model")
    for name in ("data", "model", "against"):
        is_same = ledger["hashes"].get(name) == content["hashes"].get(name)
        require(is_same, f"its hash {name!r} is not the file's")
    first = content["certificates"][0]["inputs"]
    for name in _SHARED_INPUTS:
        require(inputs.get(name) == first.get(name), f"it differs from the others in {name}")
    loss = inputs.get("loss", {"name": "zero_one", "range": [0, 1], "binary": True})
    is_declared = loss["name"] == (metric.about["loss"] or "zero_one")
    has_range = loss["range"] == [0, metric.loss.largest]
    is_right = is_declared and has_range and loss["binary"] == metric.loss.is_binary
    require(is_right, "its loss is not its metric's")
    rows = declared.evaluation["slices"][inputs["slice"]]
    require(
        ledger["n"] <= rows, f"it counts n = {ledger['n']} examples, but only {rows} were available"
    )


def _check_theorem(ledger: StoredLedger, metric: DeclaredMetric, declared: Declared) -> None:
    """Require the theorem that the kind of metric fixes, and a risk no lower than was observed."""
    inputs = ledger["inputs"]
    theorem = ledger["method"]
    if theorem == "holdout":
        theorem = "betting" if "betting" in inputs else "rate"
    allowed = ["rate", "betting", "auc"]
    if metric.formula:
        allowed = [metric.theorem(declared.has_groups)]
    require(theorem in allowed, "its theorem is not the one for its metric")
    if theorem == "betting":
        bets.require_order_of_seed(ledger, declared.content["seed"])

    observed = inputs["observed"]
    if observed is None:
        require(ledger["bound"] == 1, "it observed nothing, and so proves nothing")
        return
    # Copies can make a bound count more than was observed, and never less.
    is_plain = inputs["repeats"] or inputs.get("reading") == "all"
    if is_plain:
        agrees = abs(ledger["empirical_risk"] - observed) <= 1e-12
    elif theorem == "betting" or not ledger["n"]:
        agrees = ledger["bound"] >= observed - 1e-12
    else:
        agrees = ledger["empirical_risk"] >= observed - 1e-12
    require(agrees, "its risk does not agree with what it observed")


def _events_of_bound(ledger: StoredLedger, metric: DeclaredMetric, declared: Declared) -> int:
    """Return the number of events among which delta is divided for a bound on one quantity."""
    events = len(declared.metrics) * _slice_events(ledger, declared) * len(metric.about["parts"])
    if declared.tested_in_order:
        events *= _BESIDE_ORDERED_TESTS
    if declared.evaluation["chooses_threshold"] and metric.about["reads"] == "decisions":
        events *= len(thresholds.THRESHOLDS)
    return events


def _events_of_ordered_test(
    ledger: StoredLedger, metric: DeclaredMetric, declared: Declared
) -> int:
    """Check an ordered test's level and its thresholds, and return the number of its events."""
    inputs, evaluation = ledger["inputs"], declared.evaluation
    requirement = declared.tested_in_order.get(inputs["requirement"], {})
    is_required = requirement.get("metric") == metric.name
    require(
        is_required and inputs["slice"] in requirement["slices"], "no requirement has this test"
    )
    if metric.formula:
        is_level = metric.is_close(metric.value([inputs["level"]]), requirement["limit"])
        require(is_level, "its level is not that of its requirement")

    path = inputs["thresholds"]
    require(len(path) == len(inputs["steps"]), "each of its thresholds needs one step")
    orders = thresholds.orders(_direction(metric, path[0], evaluation["positive"]))
    require(path[0] in orders, "its order does not begin at a declared start")
    require(path == orders[path[0]][: len(path)], "its order misses a threshold")
    require(path[-1] == evaluation["threshold"], "its order does not end at the file's threshold")
    joins = [place for place, threshold in enumerate(path) if place and threshold in orders]
    require(inputs["joins"] == joins, "it takes the share of an order that does not start there")

    events = len(declared.tested_in_order) * len(orders)
    if not requirement["names_its_slice"]:
        events *= _slice_events(ledger, declared)
    return events


def _direction(metric: DeclaredMetric, start: float, positive: int) -> thresholds.Direction | None:
    """Return the one direction in which a metric is tested, or None if it has many orders."""
    if metric.formula:
        return metric.formula.direction if metric.about["label"] == positive else None
    # Only the one order of a monotone metric starts at an end of the grid.
    if start == thresholds.THRESHOLDS[0]:
        return "up"
    return "down" if start == thresholds.THRESHOLDS[-1] else None


def _slice_events(ledger: StoredLedger, declared: Declared) -> int:
    """Return the price of a slice: half goes to the whole, and the slices divide the rest."""
    slices = len(declared.evaluation["slices"]) - 1
    if not slices:
        return 1
    return 2 if ledger["inputs"]["slice"] == WHOLE else 2 * slices
