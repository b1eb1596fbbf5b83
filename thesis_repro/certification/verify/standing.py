"""Check that nothing in a saved result contradicts its own bounds or its own verdict."""

from collections.abc import Collection, Iterator

from thesis_repro.certification.verify.findings import FILE, Finding, Settled, attempt, require
from thesis_repro.store.files import Document

# Formats 1 and 2 gave a bound beside these warnings. Each has the word that would now answer it.
_VOIDING = {
    "no bound on it holds": "fixed_scaling",
    "no bound on the rest holds": "same_source",
    "no PAC-Bayes bound holds": "untrained_init",
    "rows that occur in both cannot be found": "untouched_holdout",
    "no bound holds": None,
}
# A requirement is judged on the first of these that has a bound.
_PREDICTORS = ("model", "draw", "posterior")


def check_standing(content: Document, assumed: Collection[str]) -> Iterator[Finding]:
    """Yield a failure for a stored doubt that voids a bound, or a verdict that does not follow."""
    for text in voiding_warnings(content, assumed):
        failure = (
            "it was saved with the following warning, which makes its bound invalid, so compute "
            f"it again. {text}"
        )
        yield Finding(FILE, failure.rstrip("."))
    if "requirement" in content:
        yield attempt(FILE, _check_requirement, content)


def voiding_warnings(content: Document, assumed: Collection[str] = ()) -> list[str]:
    """Return the stored warnings which say that a bound may not hold, unless a word answers."""
    if content.get("format") not in (1, 2):
        return []
    phrases = [phrase for phrase, word in _VOIDING.items() if word not in assumed]
    return [text for text in content.get("warnings", ()) if any(each in text for each in phrases)]


def _check_requirement(content: Document) -> Settled:
    """Check that a requirement which the file calls met follows from the file's bounds."""
    if not content["requirement"]["met"]:
        return Settled(["requirement"])
    covered = {ledger["inputs"]["covers"] for ledger in content["certificates"]}
    judged = [name for name in _PREDICTORS if name in covered]
    require(
        judged,
        "it calls a requirement met, but has no bound on the model, a drawn network or a posterior",
    )
    predictor = judged[0]

    ledgers = [each for each in content["certificates"] if each["inputs"]["covers"] == predictor]
    overall = min(ledger["bound"] for ledger in ledgers if "class" not in ledger["inputs"])
    by_class = [ledger["bound"] for ledger in ledgers if "class" in ledger["inputs"]]
    # A ledger names its loss unless that is the error. Its bound is a share of the largest loss.
    loss = ledgers[0]["inputs"].get("loss")
    largest_loss = loss["range"][1] if loss else 1

    lacks_a_class = content["per_class"] and len(by_class) != len(content["class_shares"])
    is_within = max([overall, *by_class]) * largest_loss <= content["requirement"]["limit"]
    require(
        is_within and not lacks_a_class, "its bounds do not meet the requirement that it calls met"
    )
    # The errors of a constant guess on k classes sum to k - 1, however rare a class is.
    wins_by_class = not loss and bool(by_class) and sum(by_class) < len(by_class) - 1
    require(
        overall < content["chance"] or wins_by_class, "its bound is no better than a constant guess"
    )
    return Settled(["requirement"])
