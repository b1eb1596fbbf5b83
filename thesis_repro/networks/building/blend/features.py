"""The layers that turn a table's columns into the two inputs of a blend's members."""

import math
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.networks import compat
from thesis_repro.networks.building.default_network import joined, of_categories, texts_of
from thesis_repro.networks.compat import Symbolic
from thesis_repro.networks.graph import model_graph

layers = keras.layers

_SCALED, _UNSCALED = "blend_scaled", "blend_unscaled"
_MOST_NARROW = 200  # columns of numbers; a wider table gets no logarithms and no flags for gaps
_GAP = -1e15  # the trees see a gap as a very low number
_VALUES_AT_ONCE = 4_000_000


class FeatureViews(NamedTuple):
    """Two views of the examples, as symbolic tensors or as arrays.

    `unscaled` has the numbers as they were given, flags for their gaps, and one-hot categories. No
    rounding lies between an input and a tree's threshold, so every machine takes the same branch.

    `scaled` has the same columns with the numbers standardised, and then the numbers' logarithms.
    """

    scaled: "Symbolic | np.ndarray"
    unscaled: "Symbolic | np.ndarray"


def feature_layers(inputs: list[Symbolic], prefix: Examples) -> FeatureViews:
    """Return the features of these symbolic inputs. Statistics and vocabularies await adapting."""
    numbers, categories = [], []
    for place, (x, spec) in enumerate(zip(inputs, prefix.specs, strict=True)):
        if spec.is_text:
            categories.append(of_categories(x, texts_of(prefix, place)))
        else:
            numbers.append(x if len(spec.shape) == 1 else layers.Flatten()(x))
    scaled, unscaled = categories, categories
    if numbers:
        x = joined(numbers)
        is_gap = compat.is_nan(x)
        flags, logarithms = [], []
        if x.shape[1] > _MOST_NARROW:
            # Many of so many columns are nearly constant, as pixels are, and so have far outliers.
            standardised = _standardised(x, is_gap, soft_limit=1)
        else:
            standardised = _standardised(x, is_gap, soft_limit=3)
            # The inverse hyperbolic sine is a logarithm that also takes 0 and negative numbers.
            logarithms = [_standardised(compat.asinh(x), is_gap, soft_limit=3)]
            if prefix.has_gap.any():
                flags = [compat.cast(is_gap, "float32")]
        scaled = [standardised, *flags, *categories, *logarithms]
        unscaled = [compat.where(is_gap, _GAP, x), *flags, *categories]
    # These two layers only cast to floats, and give the features a name to be found by.
    return FeatureViews(
        layers.Rescaling(1.0, name=_SCALED)(joined(scaled)),
        layers.Rescaling(1.0, name=_UNSCALED)(joined(unscaled)),
    )


def features_in(model: keras.Model) -> FeatureViews:
    """Return the symbolic features of a model that was built on `feature_layers`."""
    return FeatureViews(model.get_layer(_SCALED).output, model.get_layer(_UNSCALED).output)


def feature_count(model: keras.Model) -> int:
    """Return how many values the two views of one example hold."""
    return sum(view.shape[1] for view in features_in(model))


def compute_features(model: keras.Model, examples: Examples) -> FeatureViews:
    """Run the model's feature layers, and return their outputs as arrays."""
    symbolic = features_in(model)
    steps = model_graph.Graph(keras.Model(model.inputs, list(symbolic)))
    arrays = [np.empty((len(examples), view.shape[1]), np.float32) for view in symbolic]
    for rows in examples.chunks(math.ceil(_VALUES_AT_ONCE / feature_count(model))):
        given = dict(zip(steps.inputs, map(tf.constant, examples.inputs(rows)), strict=True))
        values = model_graph.run(steps.steps, given)
        for array, slot in zip(arrays, steps.outputs, strict=True):
            array[rows] = values[slot]
    return FeatureViews(*arrays)


def _standardised(x: Symbolic, is_gap: Symbolic, soft_limit: float) -> Symbolic:
    """Standardise the columns, and put each gap at the mean.

    Beyond `soft_limit` standard deviations, a number grows only as its logarithm.
    """
    x = layers.Rescaling(1 / soft_limit)(layers.Normalization()(x))
    return compat.where(is_gap, 0.0, layers.Rescaling(soft_limit)(compat.asinh(x)))
