"""What a model's normalising and vocabulary layers would learn from some examples."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.networks import compat
from thesis_repro.networks.building.imputation import filled_input
from thesis_repro.networks.graph import model_graph, vocabularies

if TYPE_CHECKING:
    from thesis_repro.predictors.keras_model import KerasPredictor

_BATCH, _LONG_LIST, _MOSTLY = 1000, 20, 0.9


def awaits_adapting(layer: Any) -> bool:
    if not (isinstance(layer, keras.layers.Normalization) and layer.weights):
        return False
    mean, variance = model_graph.weights_of(layer)
    return not mean.any() and bool(np.all(variance == 1))


def adapt(classifier: KerasPredictor, examples: Examples) -> list[int | None]:
    """Every layer that awaits it, in order.

    Returns how much larger each vocabulary is than these examples make it: None if at its cap.
    """
    spare: list[int | None] = []
    for layer in classifier.graph.layers:
        if vocabularies.is_learnt(layer):
            learnt = vocabulary_from(classifier, layer, examples)
            vocabularies.assign(layer, own := vocabularies.fitted(layer, learnt))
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
    classifier: KerasPredictor, layer: Any, examples: Examples
) -> vocabularies.Vocabulary:
    batches = _inputs_of(classifier, layer, examples)
    if vocabularies.has_bins(layer):
        batches = (tf.boolean_mask(b, b == b) for b in batches)
    return vocabularies.learn(layer, batches)


def layer_adapted_on(classifier: KerasPredictor, examples: Examples) -> Any:
    """A Normalization layer that has the means of exactly these examples, if there is one."""
    for layer in classifier.graph.weighted:
        if isinstance(layer, keras.layers.Normalization):
            mean, variance = model_graph.weights_of(layer)
            # An independent sample would differ by about one standard error, not a fiftieth.
            room = 0.02 * np.sqrt(variance / len(examples)) + 1e-6 * abs(mean)
            if mean.any() and np.all(abs(_moments(classifier, layer, examples)[0] - mean) <= room):
                return layer
    return None


def is_shaped_by(classifier: KerasPredictor, layer: Any, examples: Examples, own: Examples) -> bool:
    """Whether its vocabulary shows that it saw more of these examples than its `own`."""
    if getattr(layer, "invert", False):
        return False
    entries = vocabularies.vocabulary_of(layer).entries
    whole = vocabulary_from(classifier, layer, examples).entries
    allowed = vocabulary_from(classifier, layer, own).entries if own else []
    if vocabularies.has_bins(layer):
        is_whole = np.allclose(entries, whole, 1e-6, 0) and np.any(np.mod(entries, 0.5))
        return bool(is_whole and not (allowed and np.allclose(entries, allowed, 1e-6, 0)))
    known = [*filter({*whole}.__contains__, entries)]
    if known == allowed[: len(known)]:
        return False
    is_in_order, strays = known == whole[: len(known)], len({*known} - {*allowed})
    if own and layer.trainable:
        return is_in_order or strays > 0
    if len(known) < _MOSTLY * len(entries):
        return False
    # A short list from elsewhere may well have just these entries, even in this order.
    return strays >= _LONG_LIST and (is_in_order or strays > len(examples) / 10)


def _inputs_of(classifier: KerasPredictor, layer: Any, examples: Examples) -> Iterator[tf.Tensor]:
    steps = classifier.graph
    for step in (each for each in steps.steps if each.layer is layer):
        place = filled_input(layer)
        slot = step.inputs[0] if place is None else steps.inputs[place]
        before = steps.leading_to(slot)
        needed = {slot, *(each for earlier in before for each in earlier.inputs)}
        for rows in examples.chunks(_BATCH if len(examples.arrays) > 1 else _BATCH // 4):
            pairs = zip(steps.inputs, examples.inputs(rows), strict=True)
            yield model_graph.run(before, {s: tf.constant(x) for s, x in pairs if s in needed})[
                slot
            ]


def _moments(classifier: KerasPredictor, layer: Any, examples: Examples) -> tuple[np.ndarray, ...]:
    """The mean and the variance of what reaches the layer, but for gaps, in its own shape."""
    shape = model_graph.weights_of(layer)[0].shape
    axes, totals = tuple(np.flatnonzero(np.equal(shape, 1))), np.zeros((3, *shape))
    for batch in _inputs_of(classifier, layer, examples):
        part = np.asarray(batch, np.float64)
        # A table's column may come without its last axis.
        part = part.reshape(*part.shape, *[1] * (len(shape) - part.ndim))
        totals += [np.nansum(each, axes, keepdims=True) for each in (part == part, part, part**2)]
    mean, square = totals[1:] / np.maximum(totals[0], 1)
    return mean, np.maximum(square - mean**2, 0)
