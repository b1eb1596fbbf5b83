"""What a model's normalising and vocabulary layers would learn from some examples."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.networks import compat
from thesis_repro.networks.building.imputation import filled_input
from thesis_repro.networks.compat import Layer
from thesis_repro.networks.graph import model_graph, vocabularies

if TYPE_CHECKING:
    from thesis_repro.predictors.keras_model import KerasPredictor

_BATCH = 1000
_LONG_LIST = 20  # entries, from which a match with the data is no coincidence
_MOSTLY = 0.9  # the share of a vocabulary that the data must hold to be its source


def awaits_adapting(layer: Layer) -> bool:
    """Return whether this is a Normalization layer that still has mean 0 and variance 1."""
    if not (isinstance(layer, keras.layers.Normalization) and layer.weights):
        return False
    mean, variance = model_graph.weights_of(layer)
    return not mean.any() and bool(np.all(variance == 1))


def adapt(classifier: KerasPredictor, examples: Examples) -> list[int | None]:
    """Adapt every layer that awaits it to these examples, in the model's order.

    Return, for each vocabulary, how many more entries it has than these examples fill. That is None
    for one whose size is its `max_tokens`.
    """
    spare: list[int | None] = []
    for layer in classifier.graph.layers:
        if vocabularies.is_learnt(layer):
            learnt = vocabulary_from(classifier, layer, examples)
            own = vocabularies.fitted(layer, learnt)
            vocabularies.assign(layer, own)
            is_capped = layer.get_config().get("max_tokens") == len(own.reserved + own.entries)
            if not vocabularies.has_bins(layer):
                excess = len(own.entries) - len(learnt.entries)
                spare.append(None if excess and is_capped else excess)
        elif awaits_adapting(layer):
            mean, variance = _moments(classifier, layer, examples)
            # A column that is constant on these examples need not be so elsewhere.
            compat.set_statistics(layer, mean, np.where(variance > 1e-12 * mean**2, variance, 1))
    return spare


def vocabulary_from(
    classifier: KerasPredictor, layer: Layer, examples: Examples
) -> vocabularies.Vocabulary:
    """Return the vocabulary that the layer would learn from these examples."""
    batches = _inputs_of(classifier, layer, examples)
    if vocabularies.has_bins(layer):
        # Only a gap, which is a NaN, differs from itself.
        batches = (tf.boolean_mask(batch, batch == batch) for batch in batches)
    return vocabularies.learn(layer, batches)


def layer_adapted_on(classifier: KerasPredictor, examples: Examples) -> Layer | None:
    """Return a Normalization layer that has the means of exactly these examples, or None."""
    for layer in classifier.graph.weighted:
        if isinstance(layer, keras.layers.Normalization):
            mean, variance = model_graph.weights_of(layer)
            # An independent sample would differ by about one standard error, not a fiftieth.
            room = 0.02 * np.sqrt(variance / len(examples)) + 1e-6 * abs(mean)
            if mean.any() and np.all(abs(_moments(classifier, layer, examples)[0] - mean) <= room):
                return layer
    return None


def is_shaped_by(
    classifier: KerasPredictor, layer: Layer, examples: Examples, own: Examples
) -> bool:
    """Return whether the layer's vocabulary shows that it saw more examples than its `own`."""
    if getattr(layer, "invert", False):
        return False
    entries = vocabularies.vocabulary_of(layer).entries
    whole = vocabulary_from(classifier, layer, examples).entries
    allowed = vocabulary_from(classifier, layer, own).entries if own else []
    if vocabularies.has_bins(layer):
        # Whole numbers and halves may well be boundaries that were chosen by hand.
        if not (np.allclose(entries, whole, 1e-6, 0) and np.any(np.mod(entries, 0.5))):
            return False
        return not (allowed and np.allclose(entries, allowed, 1e-6, 0))
    in_data = set(whole)
    known = [entry for entry in entries if entry in in_data]
    if known == allowed[: len(known)]:
        return False
    is_in_order = known == whole[: len(known)]
    strays = len(set(known) - set(allowed))
    if own and layer.trainable:
        return is_in_order or strays > 0
    if len(known) < _MOSTLY * len(entries):
        return False
    # A short list from elsewhere may well have just these entries, even in this order.
    return strays >= _LONG_LIST and (is_in_order or strays > len(examples) / 10)


def _inputs_of(classifier: KerasPredictor, layer: Layer, examples: Examples) -> Iterator[tf.Tensor]:
    """Yield what reaches the layer from these examples, in batches, for each use of the layer."""
    steps = classifier.graph
    for step in (each for each in steps.steps if each.layer is layer):
        place = filled_input(layer)
        slot = step.inputs[0] if place is None else steps.inputs[place]
        before = steps.leading_to(slot)
        needed = {slot, *(each for earlier in before for each in earlier.inputs)}
        sources = {at: source for at, source in enumerate(steps.inputs) if source in needed}
        for rows in examples.chunks(_BATCH if len(examples.arrays) > 1 else _BATCH // 4):
            given = {each: tf.constant(examples.input_at(at, rows)) for at, each in sources.items()}
            yield model_graph.run(before, given)[slot]


def _moments(
    classifier: KerasPredictor, layer: Layer, examples: Examples
) -> tuple[np.ndarray, ...]:
    """Return the mean and the variance of what reaches the layer, with gaps left out."""
    shape = model_graph.weights_of(layer)[0].shape
    axes = tuple(np.flatnonzero(np.equal(shape, 1)))
    counts, sums, squares = np.zeros((3, *shape))
    # Rows that are kept on disk are read far sooner in their own order.
    in_order = examples.subset(np.argsort(examples.rows))
    for batch in _inputs_of(classifier, layer, in_order):
        part = np.asarray(batch, np.float64)
        # A table's column may come without its last axis.
        part = part.reshape(*part.shape, *[1] * (len(shape) - part.ndim))
        counts += np.sum(~np.isnan(part), axes, keepdims=True)
        sums += np.nansum(part, axes, keepdims=True)
        squares += np.nansum(part**2, axes, keepdims=True)
    counts = np.maximum(counts, 1)
    mean = sums / counts
    return mean, np.maximum(squares / counts - mean**2, 0)
