"""Give each kind of certificate its name in the summary, and its colour and marker in the plot."""

from thesis_repro.summary.style import BLACK, FAMILIES, GREY, PURPLE, SKY, VERMILION, Method
from thesis_repro.summary.text import Ledger

_HOLDOUTS = {
    "model": Method("Hold-out, your model", PURPLE, "*"),
    "prior": Method("Hold-out, the prior's network", BLACK, "P"),
}
_DISAGREEMENT = Method("Disagreement, your model", SKY, "*")
_DRAW = Method("One drawn network", BLACK, "d")
_PRIVATE = Method("DP-SGD, the trained model", VERMILION, "*")
_PRIORS = {
    "zero": "prior at 0",
    "init": "prior at init",
    "prior": "your prior",
    "prefix": "prefix prior",
    "private": "private prior",
}


def method_of(ledger: Ledger) -> Method:
    """Return how a certificate is named and drawn."""
    inputs = ledger["inputs"]
    if ledger["method"] == "one_draw":
        return _DRAW
    if ledger["method"] == "disagreement":
        return _DISAGREEMENT
    if inputs["covers"] in _HOLDOUTS:
        return _PRIVATE if ledger["method"] == "private" else _HOLDOUTS[inputs["covers"]]
    family = family_named(inputs["posterior"])
    prior = _PRIORS.get(inputs["prior"], f"{inputs['prior']} prior")
    return family._replace(name=f"{family.name} posterior, {prior}")


def family_named(name: str) -> Method:
    """Return how a family of posteriors is named and drawn. One of the user's own is grey."""
    return FAMILIES.get(name, Method(name.capitalize(), GREY, "o"))
