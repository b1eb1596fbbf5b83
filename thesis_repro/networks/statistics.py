"""What a model's Normalization layers would learn from some examples."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.networks import graph
from thesis_repro.networks.classifier import Classifier


def normalising_steps(classifier: Classifier) -> Iterator[tuple[int, Any]]:
    for index, step in enumerate(classifier.graph.steps):
        if isinstance(step.layer, keras.layers.Normalization):
            yield index, step.layer


def input_moments(
    classifier: Classifier, index: int, examples: Examples
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of what reaches this step, in the shape of its layer's own."""
    steps = classifier.graph.steps
    shape = graph.weights_of(steps[index].layer)[0].shape
    axes, totals = tuple(np.flatnonzero(np.equal(shape, 1))), np.zeros((2, *shape))
    for rows in examples.chunks(250):
        given = zip(classifier.graph.inputs, map(tf.constant, examples.inputs(rows)), strict=True)
        part = np.asarray(graph.run(steps[:index], dict(given))[steps[index].inputs[0]], np.float64)
        totals += [len(part) * each.mean(axes, keepdims=True) for each in (part, part**2)]
    mean, square = totals / len(examples)
    return mean, np.maximum(square - mean**2, 0)


def layer_adapted_on(classifier: Classifier, examples: Examples) -> Any:
    """A Normalization layer that has the means of exactly these examples, if there is one."""
    for index, layer in normalising_steps(classifier):
        mean, variance = graph.weights_of(layer)
        # An independent sample would differ by about one standard error, not a fiftieth.
        room = 0.02 * np.sqrt(variance / len(examples)) + 1e-6 * abs(mean)
        if mean.any() and np.all(abs(input_moments(classifier, index, examples)[0] - mean) <= room):
            return layer
    return None
