"""Checks that nothing in a saved result contradicts its own bounds or its own verdict."""

from collections.abc import Collection, Iterator

from thesis_repro.certification.verify.findings import (
    FILE,
    Entry,
    Finding,
    Settled,
    attempt,
    require,
)

# Formats 1 and 2 gave a bound beside these warnings. Each has the word that would now answer it.
_VOIDING = {
    "no bound on it holds": "fixed_scaling",
    "no bound on the rest holds": "same_source",
    "no PAC-Bayes bound holds": "untrained_init",
    "rows that occur in both cannot be found": "untouched_holdout",
    "no bound holds": None,
}
_PREDICTORS = ("model", "draw", "posterior", "prior")


def check_standing(content: Entry, assumed: Collection[str]) -> Iterator[Finding]:
    """Yield a failure for a stored doubt that voids a bound, or a verdict that does not follow."""
    for text in voiding_warnings(content, assumed):
        failure = f"it was issued beside a doubt that voids it, so compute it again. {text}"
        yield Finding(FILE, failure.rstrip("."))
    if "requirement" in content:
        yield attempt(FILE, _check_requirement, content)


def voiding_warnings(content: Entry, assumed: Collection[str] = ()) -> list[str]:
    """Return the stored warnings which say that a bound may not hold, unless a word answers."""
    if content.get("format") not in (1, 2):
        return []
    phrases = [phrase for phrase, word in _VOIDING.items() if word not in assumed]
    return [text for text in content.get("warnings", ()) if any(each in text for each in phrases)]


def _check_requirement(content: Entry) -> Settled:
    if not content["requirement"]["met"]:
        return Settled(["requirement"])
    covered = {entry["inputs"]["covers"] for entry in content["certificates"]}
    predictor = next(name for name in _PREDICTORS if name in covered)
    require(predictor != "prior", "a bound on the prior's network meets no requirement")
    own = [entry for entry in content["certificates"] if entry["inputs"]["covers"] == predictor]
    whole = min(entry["bound"] for entry in own if "class" not in entry["inputs"])
    by_class = [entry["bound"] for entry in own if "class" in entry["inputs"]]
    loss = own[0]["inputs"].get("loss")
    top = loss["range"][1] if loss else 1
    is_complete = not content["per_class"] or len(by_class) == len(content["class_shares"])
    is_within = max([whole, *by_class]) * top <= content["requirement"]["limit"]
    require(is_complete and is_within, "its bounds do not meet the requirement that it calls met")
    is_skilled = not loss and bool(by_class) and sum(by_class) < len(by_class) - 1
    require(whole < content["chance"] or is_skilled, "its bound is no better than a constant guess")
    return Settled(["requirement"])
