"""This module trains a private linear classifier on two Gaussian classes (thesis 3.3.3)."""

import functools
from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from thesis_repro.bounds.privacy import Mechanism, moments_epsilon
from thesis_repro.ch3_privacy.settings import DpSgd, Synthetic
from thesis_repro.ch3_privacy.side_by_side import train_side_by_side
from thesis_repro.dp.sgd import Recipe, sampling_rate
from thesis_repro.lab.descent import training_loss
from thesis_repro.lab.results import Result
from thesis_repro.lab.settings import log_grid
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.progress import track
from thesis_repro.store.cache import Values

MIDPOINT = 0.75  # of a perfect classifier's accuracy and a guess's


def lemma_rate(dimensions: Sequence[int], class_size: int) -> np.ndarray:
    """Return d sqrt(ln(2 n_k / d)), the rate at which epsilon must grow by Lemma 3.3.2."""
    sizes = np.asarray(dimensions)
    return sizes * np.sqrt(np.log(2 * class_size / sizes))


def critical_epsilon(epsilons: Sequence[float], accuracies: Sequence[float]) -> float | None:
    """Return where a monotone fit of the accuracy crosses 75%, or None if it does not."""
    fit = optimize.isotonic_regression(accuracies).x
    if not fit[0] < MIDPOINT <= fit[-1]:
        return None
    above = int(np.searchsorted(fit, MIDPOINT))
    ends = slice(above - 1, above + 1)
    return float(np.exp(np.interp(MIDPOINT, fit[ends], np.log(epsilons)[ends])))


def phase_diagram(space: Workspace) -> Result:
    """Return Figure 3.3: the accuracy by dimension and by rising epsilon, and its transition."""
    settings, private = space.settings(Synthetic), space.settings(DpSgd)
    rate = sampling_rate(settings.batch_size, 2 * settings.class_size)
    recipes = [
        Recipe(Mechanism(noise, rate, settings.steps), settings.rate, private.clip)
        for noise in reversed(log_grid(settings.noise_range, settings.noise_points))
    ]
    dimensions = sorted(set(settings.dimensions))

    def row(dimension: int) -> Values:
        compute = functools.partial(_accuracies, space, dimension, recipes)
        return space.cached("synthetic", [dimension, settings.as_flags(), private.clip], compute)

    rows = space.map(row, track(dimensions, "synthetic task"))
    epsilons = [moments_epsilon(recipe.mechanism, private.delta) for recipe in recipes]
    critical = [critical_epsilon(epsilons, row["train"]) for row in rows]
    found = {
        dimension: epsilon
        for dimension, epsilon in zip(dimensions, critical, strict=True)
        if epsilon and dimension < 2 * settings.class_size
    }
    return {
        "dimensions": dimensions,
        "epsilons": epsilons,
        "train_accuracy": [row["train"] for row in rows],
        "test_accuracy": [row["test"] for row in rows],
        "start_loss": [row["start_loss"] for row in rows],
        "train_loss": [row["end_loss"] for row in rows],
        # Either other engine would take hours over these tens of thousands of runs.
        "engine": "numpy",
        **_transition(found, settings.class_size),
    }


def transition_at(transition: Sequence[dict[str, float]], dimension: int) -> float | None:
    """Return the interpolated critical epsilon, or None beyond the measured dimensions."""
    dimensions = [step["dimension"] for step in transition]
    if not dimensions or not dimensions[0] <= dimension <= dimensions[-1]:
        return None
    heights = np.log([step["epsilon"] for step in transition])
    return float(np.exp(np.interp(np.log(dimension), np.log(dimensions), heights)))


def _transition(critical: dict[int, float], class_size: int) -> Result:
    """Return the measured transition beside the lemma's, and the exponent of each."""
    if len(critical) < 2:
        return {"transition": [], "measured_exponent": None, "lemma_exponent": None}
    measured = np.log(list(critical.values()))
    lemma = np.log(lemma_rate(list(critical), class_size))
    # The lemma has no constant, so its curve is moved to the measured one's mean height.
    lemma += np.mean(measured - lemma)
    log_dimensions = np.log(list(critical))
    return {
        "transition": [
            {"dimension": dimension, "epsilon": epsilon, "lemma_epsilon": float(np.exp(height))}
            for (dimension, epsilon), height in zip(critical.items(), lemma, strict=True)
        ],
        "measured_exponent": float(np.polyfit(log_dimensions, measured, 1)[0]),
        "lemma_exponent": float(np.polyfit(log_dimensions, lemma, 1)[0]),
    }


def _accuracies(space: Workspace, dimension: int, recipes: Sequence[Recipe]) -> Values:
    """Return each recipe's accuracies and training loss, as means over the trials."""
    settings = space.settings(Synthetic)
    y = np.repeat(np.arange(2, dtype=np.int32), settings.class_size)
    hits = np.zeros((2, len(recipes)))
    start_loss, end_loss = 0.0, np.zeros(len(recipes))
    for trial in track(range(settings.trials), f"dimension {dimension}"):
        rng = space.random("synthetic", dimension, trial)
        splits = rng.standard_normal((2, len(y), dimension), np.float32)
        splits[:, y == 1] += settings.separation
        # The thesis's classifier has no bias, and without one its accuracy stops at 75%.
        (start,) = mlp.initial_weights([dimension, 2], rng)
        weights = train_side_by_side(start, splits[0], y, recipes, rng)
        scores = splits @ weights[:-1] + weights[-1]  # by split, example and recipe
        hits += np.mean((scores > 0) == y[:, None], axis=1)
        start_loss += training_loss([start], splits[0], y)
        margins = np.where(y[:, None] == 1, scores[0], -scores[0])
        end_loss -= special.log_expit(margins).mean(axis=0)
    train_accuracy, test_accuracy = (hits / settings.trials).tolist()
    return {
        "train": train_accuracy,
        "test": test_accuracy,
        "start_loss": start_loss / settings.trials,
        "end_loss": (end_loss / settings.trials).tolist(),
    }
