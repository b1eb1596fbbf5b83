"""Give each kind of certificate its name in the summary, and its colour and marker in the plot."""

from collections.abc import Sequence

from thesis_repro.summary.style import BLACK, FAMILIES, GREY, PURPLE, SKY, VERMILION, Method
from thesis_repro.summary.sums import Ledger

_HOLDOUTS = {
    "model": Method("Hold-out, your model", PURPLE, "*"),
    "prior": Method("Hold-out, the prior's network", BLACK, "P"),
}
_DISAGREEMENT = Method("Disagreement, your model", SKY, "*")
_DRAW = Method("One drawn network", BLACK, "d")
_PRIVATE = Method("DP-SGD, the trained model", VERMILION, "*")
_PICKED = Method("Compression, the trained model", SKY, "*")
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
    if ledger["method"] == "compression":
        return _PICKED
    if inputs["covers"] in _HOLDOUTS:
        return _PRIVATE if ledger["method"] == "private" else _HOLDOUTS[inputs["covers"]]
    family = family_named(inputs["posterior"])
    prior = _PRIORS.get(inputs["prior"], f"{inputs['prior']} prior")
    return family._replace(name=f"{family.name} posterior, {prior}")


def terms_in(ledgers: Sequence[Ledger]) -> list[str]:
    """Return the meaning of each term that the table of these certificates uses."""
    methods = {ledger["method"] for ledger in ledgers}
    terms = ["n is the number of examples that a bound was computed on."]
    if "holdout" in methods:
        terms.append("A hold-out bound comes from examples that the network never saw.")
    if "disagreement" in methods:
        terms.append(
            "A disagreement bound adds how much your model differs from a second network, the "
            "surrogate, to a bound on that network. The observed value is the surrogate's."
        )
    if "compression" in methods:
        terms.append(
            "A compression bound counts the examples that the model learnt from, and its mistakes "
            "on the others. The observed value is those mistakes, as a share of n."
        )
    if "private" in methods:
        terms.append(
            "DP-SGD is private training, whose noise limits what a network can learn of any one "
            "example."
        )
    if any("posterior" in ledger["inputs"] for ledger in ledgers):
        terms += [
            "A posterior is the model with random noise on its weights, and is named for the "
            "shape of that noise. Its prior is the starting point that it is compared with.",
            "KL measures how far a posterior has moved from its prior. A larger KL raises the "
            "bound.",
            "Samples is the number of independent noisy predictions behind the observed value.",
        ]
    return terms


def family_named(name: str) -> Method:
    """Return how a family of posteriors is named and drawn. One of the user's own is grey."""
    return FAMILIES.get(name, Method(name.capitalize(), GREY, "o"))
