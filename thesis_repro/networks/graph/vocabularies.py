"""Keras's layers that learn a vocabulary or bins from data, without holding them as weights."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.errors import UserError
from thesis_repro.networks import compat

_BINS = keras.layers.Discretization
KINDS = (
    keras.layers.StringLookup,
    keras.layers.IntegerLookup,
    keras.layers.TextVectorization,
    _BINS,
)
_MOST_BINNED = 100_000  # values


class Vocabulary(NamedTuple):
    entries: list[Any]  # tokens, the commonest first; or the bins' boundaries
    reserved: list[Any]  # the tokens for padding and for the unknown, which come before them
    idf: list[float] | None = None  # of both


def has_vocabulary(layer: Any) -> bool:
    """A subclass could hold anything else."""
    return type(layer) in KINDS


def has_bins(layer: Any) -> bool:
    return type(layer) is _BINS


def other_weights(model: keras.Model) -> list[Any]:
    """Keras 2 lists a vocabulary's counts among the weights."""
    tables = filter(has_vocabulary, compat.parts_of(model))
    counts = {id(weight) for layer in tables for weight in layer.weights}
    return [weight for weight in model.weights if id(weight) not in counts]


def vocabulary_of(layer: Any) -> Vocabulary:
    if has_bins(layer):
        boundaries = () if layer.bin_boundaries is None else layer.bin_boundaries
        return Vocabulary([*map(float, boundaries)], [])
    tokens = [np.asarray(token).item() for token in layer.get_vocabulary()]
    split = len(tokens) - len(layer.get_vocabulary(include_special_tokens=False))
    lookup = getattr(layer, "_lookup_layer", layer)
    has_idf = lookup.output_mode == "tf_idf" and split < len(tokens)
    idf = np.array(lookup.idf_weights)[: len(tokens)].tolist() if has_idf else None
    return Vocabulary(tokens[split:], tokens[:split], idf)


def is_learnt(layer: Any) -> bool:
    """To freeze a layer is to say that its vocabulary was known beforehand."""
    return has_vocabulary(layer) and layer.trainable and not getattr(layer, "invert", False)


def blank(layer: Any) -> Vocabulary:
    """As large as the layer's own, with nothing of any data in it."""
    reserved = _reserved(layer)
    return _resized(layer, Vocabulary([], reserved, [1.0] * len(reserved)), _size(layer))


def learn(layer: Any, batches: Iterable[tf.Tensor]) -> Vocabulary:
    """What Keras's `adapt` would find in these inputs."""
    twin = type(layer).from_config(config_with(layer, None))
    if has_bins(layer):
        twin.adapt(np.concatenate([*batches])[:_MOST_BINNED])
        return vocabulary_of(twin)
    for batch in batches:
        twin.update_state(batch)
    twin.finalize_state()
    return vocabulary_of(twin)


def fitted(layer: Any, learnt: Vocabulary) -> Vocabulary:
    """Cut or padded to the size that the layers after this one were built for."""
    return _resized(layer, learnt._replace(reserved=_reserved(layer)), _size(layer))


def assign(layer: Any, vocabulary: Vocabulary) -> None:
    """The layer's config stays as it was, so copy the model before saving it."""
    if has_bins(layer):
        layer.bin_boundaries = vocabulary.entries
    else:
        layer.set_vocabulary(vocabulary.reserved + vocabulary.entries, vocabulary.idf)


def config_with(layer: Any, vocabulary: Vocabulary | None) -> dict[str, Any]:
    """Of the same layer with this vocabulary, or with none yet."""
    config = dict(layer.get_config())
    config.pop("batch_input_shape", None)
    if has_bins(layer):
        count = None if vocabulary else _size(layer) + 1
        return config | {"bin_boundaries": vocabulary and vocabulary.entries, "num_bins": count}
    config.pop("vocabulary_size", None)
    tokens = vocabulary and vocabulary.reserved + vocabulary.entries
    return config | {"vocabulary": tokens, "idf_weights": vocabulary and vocabulary.idf}


def _reserved(layer: Any) -> list[Any]:
    lookup = getattr(layer, "_lookup_layer", layer)
    if has_bins(layer):
        return []
    has_mask = lookup.mask_token is not None and lookup.output_mode == "int"
    return list([lookup.mask_token] * has_mask + [lookup.oov_token] * lookup.num_oov_indices)


def _size(layer: Any) -> int:
    if entries := vocabulary_of(layer).entries:
        return len(entries)
    most = layer.num_bins if has_bins(layer) else layer.get_config()["max_tokens"]
    if not most:
        raise UserError(f"Layer {layer.name!r} has no vocabulary yet, so give it max_tokens.")
    return int(most - (1 if has_bins(layer) else len(_reserved(layer))))


def _resized(layer: Any, vocabulary: Vocabulary, size: int) -> Vocabulary:
    entries, reserved, idf = vocabulary
    spare = range(len(entries), size)
    if has_bins(layer):
        return Vocabulary(entries[:size] + [(entries or [0.0])[-1]] * len(spare), [])
    is_text = type(layer) is not keras.layers.IntegerLookup
    unused = [f"[unused {place}]" if is_text else place - 2**31 for place in spare]
    has_idf = getattr(layer, "_lookup_layer", layer).output_mode == "tf_idf"
    weights = [*(idf or [1.0] * len(reserved)), *[1.0] * len(spare)][: len(reserved) + size]
    return Vocabulary(entries[:size] + unused, reserved, weights if has_idf else None)
