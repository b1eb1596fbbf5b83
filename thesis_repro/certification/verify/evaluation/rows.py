"""Check that the table and the verdicts of an evaluation follow from its certificates."""

from thesis_repro.certification.verify.evaluation.declared import (
    COMPARISONS,
    Declared,
    is_ordered_test,
)
from thesis_repro.certification.verify.findings import Settled, require
from thesis_repro.store.files import Document


def check_complete(content: Document) -> Settled:
    """Check that each metric has one row in each slice, and each row just its own certificates."""
    evaluation, ledgers = content["evaluation"], content["certificates"]
    parts = {metric["name"]: metric["parts"] for metric in evaluation["metrics"]}
    expected = [(metric, name) for metric in parts for name in evaluation["slices"]]
    found = [(row["metric"], row["slice"]) for row in evaluation["rows"]]
    require(sorted(found) == sorted(expected), "a row is missing or appears twice")
    places = [place for row in evaluation["rows"] for place in row["certificates"]]
    is_each_once = sorted(places) == list(range(len(ledgers)))
    require(is_each_once, "a certificate is missing, appears twice or belongs to no row")

    for row in evaluation["rows"]:
        own = [ledgers[place] for place in row["certificates"]]
        subjects = {(each["inputs"]["metric"], each["inputs"]["slice"]) for each in own}
        is_own = subjects <= {(row["metric"], row["slice"])}
        require(is_own, f"{_name_of(row)} has the certificate of another row")
        bounded = [each["inputs"]["part"] for each in own if not is_ordered_test(each)]
        is_complete = bounded == parts[row["metric"]]
        require(is_complete, f"{_name_of(row)} needs one certificate for each of its parts")
        tested = [each["inputs"]["requirement"] for each in own if is_ordered_test(each)]
        require(len(set(tested)) == len(tested), f"{_name_of(row)} has an ordered test twice")
    return Settled(())


def check_row(row: Document, declared: Declared) -> Settled:
    """Check that a row's numbers follow from its certificates, by its metric's formula."""
    metric = declared.metrics[row["metric"]]
    own = [declared.content["certificates"][place] for place in row["certificates"]]
    bounds = [ledger for ledger in own if not is_ordered_test(ledger)]
    shortfalls = [ledger["bound"] for ledger in bounds]
    for test in filter(is_ordered_test, own):
        (plain,) = bounds
        is_same = (test["n"], test["empirical_risk"]) == (plain["n"], plain["empirical_risk"])
        require(is_same, f"the certificates of {_name_of(row)} count differently")
        shortfalls = [min(shortfalls[0], test["bound"])]

    sizes = [ledger["n"] for ledger in bounds]
    least_n, most_n = max(sizes), declared.evaluation["slices"][row["slice"]]
    if len(sizes) == 1 or (metric.formula and metric.formula.counts != "mismatches"):
        least_n = most_n = sum(sizes)  # no example is in two of them
    require(least_n <= row["n"] <= most_n, f"n in {_name_of(row)} is not its certificates'")
    if not metric.formula:
        return Settled(())

    guaranteed = metric.value(shortfalls)
    require(
        metric.is_close(row["guaranteed"], guaranteed),
        f"the certificates of {_name_of(row)} guarantee {guaranteed:.15g}, not {row['guaranteed']}",
    )
    observed = [ledger["inputs"]["observed"] for ledger in bounds]
    if None in observed or row["observed"] is None:
        agrees = None in observed and row["observed"] is None
    else:
        agrees = metric.is_close(row["observed"], metric.value(observed))
    require(agrees, f"{_name_of(row)} has another observed value than its certificates give")
    return Settled(())


def check_verdicts(declared: Declared) -> Settled:
    """Check that each requirement has the verdict that its rows give, and `passed` all of them."""
    evaluation = declared.evaluation
    guaranteed = {(row["metric"], row["slice"]): row["guaranteed"] for row in evaluation["rows"]}
    expected = {}
    for requirement in evaluation["requirements"]:
        meets = COMPARISONS[requirement["sign"]]
        for name in requirement["slices"]:
            value = guaranteed[requirement["metric"], name]
            expected[requirement["text"], name] = meets(value, requirement["limit"])
    found = [(verdict["requirement"], verdict["slice"]) for verdict in evaluation["verdicts"]]
    require(sorted(found) == sorted(expected), "a verdict is missing or appears twice")
    for verdict in evaluation["verdicts"]:
        text, name = verdict["requirement"], verdict["slice"]
        failure = f"the verdict on {text!r} in the slice {name!r} does not follow from its row"
        require(verdict["met"] is expected[text, name], failure)
    follows = evaluation["passed"] is all(expected.values())
    require(follows, "whether it passed does not follow from its verdicts")
    has_estimate = any(verdict["more_examples"] for verdict in evaluation["verdicts"])
    on_trust = [
        (
            "The number of further examples that would prove a requirement is an estimate, and is "
            "not proved."
        )
    ]
    return Settled(["evaluation.verdicts", "evaluation.passed"], on_trust if has_estimate else ())


def _name_of(row: Document) -> str:
    return f"the row of {row['metric']} in the slice {row['slice']!r}"
