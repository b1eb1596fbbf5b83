"""Compute chapter 1's spectral bound for a chain of layers, and prove it where that is possible.

The thesis's value hides a constant and ignores the biases, so it is never a certificate. The margin
bound with explicit constants is one, for a ReLU network without biases and with bounded inputs.
"""

import math
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.margin import convolution_noise, dense_noise
from thesis_repro.bounds.published import published_spectral
from thesis_repro.certification.curves.points import point
from thesis_repro.certification.margin_certificate import best_margin_certificate
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.errors import Uncertifiable
from thesis_repro.metrics.loss import ZERO_ONE
from thesis_repro.networks import mlp
from thesis_repro.networks.compat import Layer
from thesis_repro.networks.graph.model_graph import Graph, layer_label
from thesis_repro.networks.model_norms import SpectralComplexity, spectral_complexity
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.summary.curves.panel import Point
from thesis_repro.wording import argument

_CHUNK = 500
# A factor anywhere in such a chain might as well scale its input.
_RESCALED = (
    "You knew your limit on the inputs' norm without the n examples. The ledger has it as "
    "given_norm. Its input_norm is that limit after the model's Rescaling layers, whose factor is "
    "scale."
)
_NO_CHAIN = "The spectral bound covers only a plain chain of layers, on one input of numbers."


class _Chain(NamedTuple):
    """A chain is a model whose layers run one after another, and end in its logits."""

    model: keras.Sequential
    norms: SpectralComplexity
    shapes: dict[str, tuple[tuple[int, ...], tuple[int, ...]]]  # of each layer's input and output

    @property
    def weighted(self) -> list[Layer]:
        """These are the layers that have a kernel."""
        return [self.model.get_layer(name) for name in self.norms.layers]


def spectral_point(
    classifier: KerasPredictor, sample: Sample, ledger: Ledger | None, input_norm: float | None
) -> Point:
    """Return the spectral bound's point, or raise `Uncertifiable` if it does not cover the model.

    A point without a certificate says why it has none. There is a `ledger` if there is an
    `input_norm`, which is the user's limit on the norm of any input.
    """
    examples = sample.examples
    if classifier.loss.name != ZERO_ONE.name:
        raise Uncertifiable("The spectral bound covers only the error, and no other loss.")
    if examples.has_gap.any():
        raise Uncertifiable("The data has missing values, so its inputs have no norm.")
    chain = _chain_of(classifier, examples)
    margins, norms = _margins_and_norms(chain, examples)
    margin = float(margins.mean())
    if not 0 < margin < math.inf:
        raise Uncertifiable("The model's mean margin on the training data is not positive.")

    certificate, details = None, {}
    try:
        _require_homogeneous(chain, classifier)
        certificate = _certificate(chain, sample, margins, ledger, input_norm, norms)
        margin = certificate.inputs["margin"]
    except Uncertifiable as error:
        details["why_unproved"] = str(error)
    loss = float(np.mean(margins <= margin))
    values = {
        "margin": margin,
        "input_norm": float(norms.max()),
        "spectral_complexity": chain.norms.neyshabur,
    }
    width = max(math.prod(chain.shapes[name][1]) for name in chain.norms.layers)
    published = published_spectral(
        loss, **values, depth=len(chain.weighted), width=width, n=sample.n
    )
    return point(loss, published, certificate, **values, **details)


def _chain_of(classifier: KerasPredictor, examples: Examples) -> _Chain:
    """Return a copy of the model as a chain, without its last softmax or sigmoid."""
    graph = Graph(classifier.copy_of_model())
    sources = [graph.inputs, *(step.outputs for step in graph.steps)]
    is_chain = (
        all(len(slots) == 1 for slots in sources)
        and [*(step.inputs for step in graph.steps), graph.outputs] == sources
        and len(graph.layers) == len(graph.steps)
        and all(isinstance(layer, keras.layers.Layer) for layer in graph.layers)
    )
    if not is_chain or not examples.specs[0].dtype.startswith(("float", "int", "uint")):
        raise Uncertifiable(_NO_CHAIN)
    layers, last = list(graph.layers), graph.layers[-1]
    if type(last) is keras.layers.Softmax:
        layers.pop()
    elif getattr(last, "activation", None) in (
        keras.activations.softmax,
        keras.activations.sigmoid,
    ):
        last.activation = keras.activations.linear
    try:
        model = keras.Sequential([keras.Input(examples.shapes[0]), *layers])
    except Exception as error:  # some layer needs more arguments than the one before it gives
        raise Uncertifiable(_NO_CHAIN) from error
    try:
        norms = spectral_complexity(model)
    except ValueError as error:
        raise Uncertifiable(f"The spectral bound does not apply ({error}).") from error
    shapes, signal = {}, tf.zeros((1, *examples.shapes[0]))
    for layer in layers:
        given, signal = signal, layer(signal)
        shapes[layer.name] = tuple(given.shape[1:]), tuple(signal.shape[1:])
    return _Chain(model, norms, shapes)


def _margins_and_norms(chain: _Chain, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Return each example's margin, and the norm of its input."""
    margins, norms = [], []
    for rows in examples.chunks(_CHUNK):
        x = examples.inputs(rows)[0].astype(np.float32)
        logits = np.asarray(chain.model(x, training=False), np.float64).reshape(len(x), -1)
        if logits.shape[1] == 1:
            logits = np.pad(logits, [(0, 0), (1, 0)])  # a single logit competes with a 0
        margins.append(mlp.margins(logits, examples.labels(rows)))
        squares = np.square(x.reshape(len(x), -1), dtype=np.float64).sum(axis=1)
        norms.append(np.sqrt(squares))
    return np.concatenate(margins), np.concatenate(norms)


def _require_homogeneous(chain: _Chain, classifier: KerasPredictor) -> None:
    """Refuse a chain unless scaling one layer's kernel scales the logits, and does nothing else."""
    for layer in chain.model.layers:
        kind = type(layer)
        if kind is keras.layers.Rescaling:
            is_shifted = np.any(layer.offset) or np.size(layer.scale) > 1
        else:
            is_shifted = kind is keras.layers.Normalization or getattr(layer, "use_bias", False)
        if is_shifted:
            raise Uncertifiable(
                f"Layer {layer_label(layer)} has a bias or a shift, which the proof does not cover."
            )
        is_capped = getattr(layer, "max_value", None) is not None
        is_known = kind in (keras.layers.Dense, keras.layers.Conv2D) and len(layer.weights) == 1
        if is_capped or layer.compute_dtype != "float32" or (layer.weights and not is_known):
            raise Uncertifiable(f"The proof does not cover the layer {layer_label(layer)}.")
    activation = getattr(classifier.graph.layers[-1], "activation", None)
    if activation is keras.activations.sigmoid and classifier.model.outputs[0].shape[-1] != 1:
        raise Uncertifiable("Several sigmoids can round to a tie, which no margin rules out.")


def _certificate(
    chain: _Chain,
    sample: Sample,
    margins: np.ndarray,
    ledger: Ledger | None,
    input_norm: float | None,
    norms: np.ndarray,
) -> Certificate:
    """Return the margin certificate of a chain without biases, or raise `Uncertifiable`."""
    if ledger is None or input_norm is None:
        raise Uncertifiable(
            "The proof needs a limit on the norm of any input, known without the data. Give it as "
            f"{argument('input_norm')}."
        )
    cure = "Give a limit that you knew in advance: one that is read from the data proves nothing."
    if norms.max() > input_norm:
        raise Uncertifiable(f"An input has a norm above {argument('input_norm')}. {cure}")
    # Inputs that were scaled or clipped to the limit reach it in numbers.
    if 0 < np.sum(norms > 0.999 * input_norm) <= 2:
        raise Uncertifiable(
            f"{argument('input_norm')} is within 0.1% of the largest norm in this data. {cure}"
        )
    if sample.has_copies or sample.examples.groups is not None:
        raise Uncertifiable("The proof does not cover groups, or rows that are copies of others.")
    certificate = best_margin_certificate(
        ledger.adding(assumptions=[_RESCALED], given_norm=input_norm, scale=chain.norms.scale),
        margins,
        kernels=[np.array(layer.kernel) for layer in chain.weighted],
        operator_norms=[norms.operator for norms in chain.norms.layers.values()],
        noise_norms=[_noise_norm(layer, chain) for layer in chain.weighted],
        input_norm=input_norm * chain.norms.scale,
    )
    if certificate is None:
        raise Uncertifiable("The model's margins are too small for the proof's grid.")
    return certificate


def _noise_norm(layer: Layer, chain: _Chain) -> float:
    """Return a norm for a layer's unit noise. Those of all the layers hold with probability 1/2."""
    delta = 1 / (2 * len(chain.norms.layers))
    *window, inputs, outputs = layer.kernel.shape
    if not window:
        return dense_noise(inputs, outputs, delta=delta)
    # The layer is a part of a circular convolution on its padded map. The bound for a square map
    # and a square filter covers any that fit inside them.
    size, side = max(window), max(chain.shapes[layer.name][0][:2])
    map_size = side + size - 1 if layer.padding == "same" else side
    return convolution_noise(inputs, outputs, size=size, map_size=map_size, delta=delta)
