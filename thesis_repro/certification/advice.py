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


def frozen_assumption(labels: Sequence[str]) -> str:
    others = f" and {len(labels) - 1} more" if len(labels) > 1 else ""
    return f"The frozen weights or preset statistics in {labels[0]}{others} never saw this data."


def standardised_warning(examples: Examples) -> list[str]:
    """Means of a real sample miss 0 by about one standard error, not a fiftieth."""
    sums = np.zeros(2)
    for rows in examples.chunks():
        part = examples.inputs(rows)[0].astype(np.float64)
        part = part.reshape(len(part), -1)
        sums = sums + np.stack([part.sum(axis=0), np.square(part).sum(axis=0)], axis=1)
    total, energy = sums.T
    if np.count_nonzero(energy) < 3 or np.any(abs(total) > 0.02 * np.sqrt(energy)):
        return []
    return [
        "Every input has mean 0, as if it was standardised on this data. If so, no bound holds: "
        "give the raw values, and start the model with a Normalization layer that is not adapted."
    ]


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
