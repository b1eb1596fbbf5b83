"""Switch most units of a wide hidden layer off in a prior, which makes its bound tighter.

A bound can afford only so much KL. Spread over hundreds of units, it moves each by less than the
unit's own noise, and none learns a feature. Spent on a few, it does.
"""

import math

import keras

from thesis_repro.gibbs.noisy_layers import NoisyLayer, NoisyLinear
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.compat import Layer
from thesis_repro.networks.graph.model_graph import Graph
from thesis_repro.networks.mlp import Weights

_LEAST_UNITS = 12
# No input of a usual size lifts a ReLU with this bias above zero, so its weights cost no KL.
_OFF = -1000.0


def active_units(n: int, outputs: int) -> int:
    """Return how many units of a hidden layer a bound on n examples can afford to train."""
    return max(_LEAST_UNITS, outputs, math.ceil(math.sqrt(n) / 8))


def wide_layers(network: StochasticModel, units: int) -> list[int]:
    """Return the indices of the noisy layers that are hidden, Dense, ReLU and wider than this."""
    graph = network.classifier.graph
    hidden = zip(network.noisy_layers[:-1], network.positions, strict=False)
    return [
        index
        for index, (noisy, position) in enumerate(hidden)
        if _is_wide(noisy, units) and _feeds_relu(graph.weighted[position], graph)
    ]


def narrowed(network: StochasticModel, weights: Weights, units: int) -> Weights:
    """Return the matrices with all but the first `units` of each wide layer switched off."""
    matrices = [matrix.copy() for matrix in weights]
    for index in wide_layers(network, units):
        matrices[index][-1, units:] = _OFF
    return matrices


def _is_wide(noisy: NoisyLayer, units: int) -> bool:
    """Tell whether this is a Dense layer on flat inputs, with a bias and with more units."""
    if not (isinstance(noisy, NoisyLinear) and noisy.meets_once):
        return False
    return bool(noisy.layer.use_bias and noisy.layer.units > units)


def _feeds_relu(layer: Layer, graph: Graph) -> bool:
    """Tell whether nothing but a ReLU receives the layer's pre-activations."""
    if layer.activation is not keras.activations.linear:
        return _is_relu(layer)
    outputs = {slot for step in graph.steps if step.layer is layer for slot in step.outputs}
    receivers = [step.layer for step in graph.steps if outputs.intersection(step.inputs)]
    activations = (keras.layers.ReLU, keras.layers.Activation)
    return all(isinstance(each, activations) and _is_relu(each) for each in receivers)


def _is_relu(layer: Layer) -> bool:
    if isinstance(layer, keras.layers.ReLU):
        return bool(layer.negative_slope == 0)
    return layer.activation is keras.activations.relu
