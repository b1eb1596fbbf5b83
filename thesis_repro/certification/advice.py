"""Plain words: what a bound assumes, and what would help."""

from collections.abc import Sequence
from typing import Any

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.certification.accounting import describe
from thesis_repro.data.copies import INDEPENDENT
from thesis_repro.networks.graph import label
from thesis_repro.networks.tracing import Constant
from thesis_repro.reporting.tables import percent_up

REPEATS = {
    None: (
        "Rows that are equal or nearly so, if any, are all honest repeats or all oversampled. No "
        "row was made from another by a larger change, such as a crop, a flip or strong noise."
    ),
    INDEPENDENT: "No row is a copy of another: any that are equal are honest repeats, as stated.",
}
FIXED_DESIGN = (
    "The architecture, any constants in it, the preprocessing and the seed were fixed without the "
    "n examples. If you tried k of them and kept the best, divide delta by k."
)
FIXED_TRAINING = (
    "The architecture, any constants in it, the preprocessing, the options and the seed were fixed "
    "without the n examples. If you ran k variants and kept the best, divide delta by k."
)
PRIORS = {
    "zero": "The prior is centred at zero, and its variances are on a fixed grid.",
    "init": "The initial weights were not trained on the n examples, or chosen with them.",
    "prior": (
        "The prior was trained and chosen without the n examples, and its own rows were set aside "
        "without regard to their inputs or labels."
    ),
}


def caveats(frozen: Sequence[Any], arrays: Sequence[Constant]) -> list[str]:
    """On the numbers that cost nothing, since no check can tell what they have seen."""
    found = []
    if frozen:
        others = f" and {len(frozen) - 1} more" if len(frozen) > 1 else ""
        found.append(f"The frozen weights or preset statistics in {label(frozen[0])}{others}")
    found += [*dict.fromkeys(map(describe, arrays))]
    return [
        f"{each} must never have seen this data. That cannot be checked, and the bounds rest on it."
        for each in found
    ]


def what_would_help(certificates: Sequence[Certificate], chance: float) -> list[str]:
    """Nothing, unless the best bound of some kind is no better than guessing."""
    gibbs = [c for c in certificates if c.classifier == "gibbs"]
    own = [c for c in certificates if c.inputs["covers"] == "model"]
    advice = []
    if own and own[0].bound >= chance:
        advice.append(
            f"The hold-out bound is no better than chance ({chance:.1%}). More held-out examples "
            f"would bring it down towards the error on them, {own[0].empirical_risk:.1%}."
        )
    if gibbs and (best := min(gibbs, key=lambda c: c.bound)).bound >= chance:
        advice.append(
            f"The best PAC-Bayes bound, {percent_up(best.bound)}%, is no better than chance "
            f"({chance:.1%}). {_REMEDIES[best.inputs['prior']]}"
            + ("" if own else " The surest help is --holdout: examples that the model never saw.")
        )
    return advice


def what_would_help_training(certificates: Sequence[Certificate], chance: float) -> list[str]:
    if (best := min(each.bound for each in certificates)) < chance:
        return []
    return [
        f"The best bound, {percent_up(best)}%, is no better than chance ({chance:.1%}). It would "
        "help to bring the inputs to about size 1 (with --divide_by, or with --prior_kind=prefix "
        "and a Normalization layer that is not adapted), to use a smaller model, or to add data."
    ]


_REMEDIES = {
    "zero": "It would help to give --init, the weights from before training.",
    "init": (
        "It would help to train for fewer epochs or on more data, or to train a --prior on part "
        "of the data and start the model from it."
    ),
    "prior": "It would help to start the model from the prior and move it less, or to add data.",
}
