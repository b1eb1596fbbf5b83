"""Plain words: what a bound covers and assumes, what looks wrong, and what would help."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.data.examples import Examples
from thesis_repro.reporting.tables import percent_up

ORIGINALS = "Each example is an original: none is an augmented or oversampled copy of another."
FIXED_DESIGN = (
    "The architecture, any constants in it, the preprocessing and the seed were fixed without the "
    "n examples. If you tried k of them and kept the best, divide delta by k."
)
PRIORS = {
    "zero": "The prior is centred at zero, and its variances are on a fixed grid.",
    "init": "The initial weights were not trained on the n examples, or chosen with them.",
    "prior": (
        "The prior was trained and chosen without the n examples, and its own rows were set aside "
        "without regard to their inputs or labels."
    ),
}


def duplicates_warning(examples: Examples, name: str) -> list[str]:
    _, first = np.unique(examples.fingerprints, return_index=True)
    if not (copies := len(examples) - len(first)):
        return []
    row = np.setdiff1d(np.arange(len(examples)), first)[0]
    return [
        f"The {name} has duplicates: {copies:,} of its rows repeat earlier inputs, first in row "
        f"{row}. If they are copies rather than coincidences, no bound holds: remove them."
    ]


def guessing_error(y: np.ndarray) -> float:
    """The error of always naming the commonest class."""
    return float(1 - np.bincount(y).max() / len(y))


def preprocessing_warning(error: float, y: np.ndarray) -> list[str]:
    if error < 0.8 * (chance := guessing_error(y)) or not error:
        return []
    return [
        f"The model is wrong on {error:.0%} of its training data, which is near chance "
        f"({chance:.0%}). Check the preprocessing (see --divide_by), and the order of the "
        "columns and of the classes."
    ]


def beats_guessing(error: float, y: np.ndarray) -> bool:
    """By far more than sampling noise."""
    chance = guessing_error(y)
    return error < 0.6 * chance and stats.binom.cdf(error * len(y), len(y), chance) < 1e-6


def split_warning(y: np.ndarray, is_priors: np.ndarray) -> list[str]:
    counts = stats.contingency.crosstab(is_priors, y).count
    if min(counts.shape) < 2 or stats.chi2_contingency(counts).pvalue > 1e-6:
        return []
    return [
        "The prior's rows have other shares of the classes than the rest. If the data was sorted, "
        "no bound on the rest holds: choose the prior's rows at random."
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


_REMEDIES = {
    "zero": "It would help to give --init, the weights from before training.",
    "init": (
        "It would help to train for fewer epochs or on more data, or to train a --prior on part "
        "of the data and start the model from it."
    ),
    "prior": "It would help to start the model from the prior and move it less, or to add data.",
}
