"""Plain words: what a bound assumes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from thesis_repro.certification.checks.weight_coverage import describe
from thesis_repro.data.duplicates import INDEPENDENT
from thesis_repro.networks.graph.model_graph import Graph, layer_label
from thesis_repro.networks.graph.pretrained import backbones_in
from thesis_repro.networks.graph.tracing import Constant

REPEATS = {
    None: (
        "Rows that are equal or nearly so, if any, are all honest repeats or all oversampled. No "
        "row was made from another by a larger change, such as a crop, a turn or strong noise."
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
FIXED_SURROGATE = (
    "The surrogate's architecture, any constants in it, the preprocessing and the seed were fixed "
    "without the labelled examples. By default they are your model's. If you tried k of them and "
    "kept the best, divide delta by k."
)
FIXED_LOSS = "The loss, with its costs, tolerance or cap, was fixed without the n examples."
FIXED_PREDICTOR = (
    "Each prediction comes from its own row alone, by one model and threshold that were fixed "
    "without these rows. Predictions from cross-validation do not."
)
UNLABELLED = (
    "The unlabelled inputs are independent draws from the same distribution, and played no part in "
    "training or choosing the model or the surrogate."
)
GROUPS = (
    "Here an example is a whole group. n counts groups, a group's loss is the mean over its rows, "
    "and the bound is on that mean for a new group."
)
DRAWN = "No other seed was tried for the draws. If you tried k, divide delta by k."
NO_TRAINING_DATA = "None of them is a copy of a training example, which was not given to check."
NO_INPUTS = "No row is a copy of another. The inputs were not given to check."
PRIORS = {
    "zero": "The prior is centred at zero, and its variances are on a fixed grid.",
    "init": "The initial weights were not trained on the n examples, or chosen with them.",
    "prior": (
        "The prior was trained and chosen without the n examples, and its own rows were set aside "
        "without regard to their inputs or labels."
    ),
}


def caveats(
    frozen: Sequence[Any], arrays: Sequence[Constant], vocabularies: Sequence[Any] = ()
) -> list[str]:
    """On the numbers that cost nothing, since no check can tell what they have seen."""
    found = []
    if frozen:
        found.append(f"The frozen weights or preset statistics in {_listed(frozen)}")
    if vocabularies:
        found.append(f"The vocabulary or bins of {_listed(vocabularies)}")
    found += [*dict.fromkeys(map(describe, arrays))]
    return [
        f"{each} must never have seen this data. That cannot be checked, and the bounds rest on it."
        for each in found
    ]


def backbone_caveats(steps: Graph) -> list[str]:
    """For a bound that only runs a model, whose owner may not know what its backbone saw."""
    return caveats([], [Constant(layer, np.zeros(0)) for layer in backbones_in(steps)])


def _listed(layers: Sequence[Any]) -> str:
    return layer_label(layers[0]) + f" and {len(layers) - 1} more" * (len(layers) > 1)
