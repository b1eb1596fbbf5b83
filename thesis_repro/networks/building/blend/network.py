"""The Keras model of a blend: first a blank one, and then the one that a prefix has taught.

How many trees and units a blend has is known only after training. So the checks that come before
training get a blank network, which has the same layers at their smallest.
"""

import keras
import numpy as np

from thesis_repro.data.examples import Examples
from thesis_repro.data.labels import NUMBERS
from thesis_repro.metrics.loss import Loss
from thesis_repro.networks import compat
from thesis_repro.networks.building.blend import member_layers
from thesis_repro.networks.building.blend.features import (
    FeatureViews,
    compute_features,
    feature_count,
    feature_layers,
    features_in,
)
from thesis_repro.networks.building.blend.linear import Linear
from thesis_repro.networks.building.blend.members import Blend, fit_blend
from thesis_repro.networks.building.blend.perceptron import Perceptrons
from thesis_repro.networks.building.blend.problem import BlendProblem, folds_of
from thesis_repro.networks.building.blend.targets import Targets, example_weights, targets_of
from thesis_repro.networks.building.blend.trees import Forest, Tree
from thesis_repro.networks.building.default_network import (
    has_text_or_images,
    input_layers,
    structured,
)
from thesis_repro.networks.compat import Symbolic

_MOST_OUTPUTS = 50  # the trees and the linear model take time in proportion to them
_MOST_VALUES = 200_000_000  # of features in memory; the members learn from the rows that fit


def suits_blend(prefix: Examples, outputs: int) -> bool:
    """Say whether the examples are numbers and categories alone, with few enough outputs."""
    return outputs <= _MOST_OUTPUTS and not has_text_or_images(prefix)


def blank_blend(prefix: Examples, outputs: int, loss: Loss, by_name: bool) -> keras.Model:
    """Return a blend that has learnt nothing. With `by_name`, it takes a dictionary of columns."""
    inputs = input_layers(prefix.specs)
    features = feature_layers(inputs, prefix)
    targets = targets_of(prefix.labels(), outputs, loss)
    blend = _smallest_blend(features.scaled.shape[1], targets.values.shape[1])
    scores = _output_layers(features, blend, targets, loss)
    return keras.Model(structured(inputs, prefix.specs, by_name), scores, name="network")


def trained_blend(
    blank: keras.Model,
    prefix: Examples,
    loss: Loss,
    epochs: int | None,
    rate: float | None,
    rng: np.random.Generator,
) -> keras.Model:
    """Return a blend that has learnt the prefix, on the adapted feature layers of a blank one."""
    examples = prefix.subset(slice(_MOST_VALUES // feature_count(blank)))
    features = compute_features(blank, examples)
    targets = targets_of(examples.labels(), blank.outputs[0].shape[1], loss)
    problem = BlendProblem(
        features.scaled,
        targets.values,
        example_weights(examples, loss),
        targets.objective,
        folds_of(examples.units, rng),
    )
    blend = fit_blend(problem, features.unscaled, epochs, rate, rng)
    scores = _output_layers(features_in(blank), blend, targets, loss)
    return keras.Model(compat.input_structure(blank), scores, name=blank.name)


def _output_layers(features: FeatureViews, blend: Blend, targets: Targets, loss: Loss) -> Symbolic:
    """Add the members, and a Dense head that holds their shares."""
    scores = [
        member_layers.linear_scores(features.scaled, blend.linear),
        member_layers.forest_scores(features.unscaled, blend.forest),
        member_layers.perceptron_scores(features.scaled, blend.perceptrons),
    ]
    kernel = np.vstack([share * targets.to_outputs for share in blend.shares])
    joined = keras.layers.Concatenate()(scores)
    bias = np.full(kernel.shape[1], targets.bias)
    outputs = member_layers.dense(joined, kernel, bias, name="head")
    if loss.task == NUMBERS:
        return keras.layers.Rescaling(targets.scale, targets.offset)(outputs)
    return outputs


def _smallest_blend(features: int, scores: int) -> Blend:
    """Return a blend of zeros, with one tree of one leaf, and one unit in each hidden layer."""
    linear = Linear(np.zeros((features, scores)), np.zeros(scores))
    no_splits = np.zeros(0, int)
    leaf = Tree(no_splits, no_splits, np.zeros(0, np.float32), np.zeros((1, scores)))
    perceptrons = Perceptrons(
        [np.zeros((1, features, 1)), np.zeros((1, 1, 1)), np.zeros((1, 1, scores))],
        [np.zeros((1, 1, 1)), np.zeros((1, 1, 1)), np.zeros((1, 1, scores))],
    )
    return Blend(linear, Forest([leaf], np.zeros(scores)), perceptrons, np.zeros(3))
