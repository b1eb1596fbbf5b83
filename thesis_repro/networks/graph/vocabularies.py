"""Keras's layers that learn a vocabulary or bins from data, without holding them as weights."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.errors import UserError
from thesis_repro.networks import compat
from thesis_repro.networks.compat import Config, Layer

_BINS = keras.layers.Discretization
KINDS = (
    keras.layers.StringLookup,
    keras.layers.IntegerLookup,
    keras.layers.TextVectorization,
    _BINS,
)
_MOST_BINNED = 100_000  # values


class Vocabulary(NamedTuple):
    """What a lookup layer or a layer of bins knows."""

    entries: list[Any]  # tokens, the commonest first; or the bins' boundaries
    reserved: list[Any]  # the tokens for padding and for the unknown, which come before them
    idf: list[float] | None = None  # of both


def has_vocabulary(layer: Layer) -> bool:
    """Return whether the layer is of exactly one of the `KINDS`. A subclass could hold more."""
    return type(layer) in KINDS


def has_bins(layer: Layer) -> bool:
    """Return whether the layer sorts numbers into bins."""
    return type(layer) is _BINS


def other_weights(model: keras.Model) -> list[tf.Variable]:
    """Return the model's weights without the vocabularies' counts, which Keras 2 lists there."""
    tables = filter(has_vocabulary, compat.parts_of(model))
    counts = {id(weight) for layer in tables for weight in layer.weights}
    return [weight for weight in model.weights if id(weight) not in counts]


def vocabulary_of(layer: Layer) -> Vocabulary:
    """Return the vocabulary that the layer holds now."""
    if has_bins(layer):
        boundaries = () if layer.bin_boundaries is None else layer.bin_boundaries
        return Vocabulary([float(each) for each in boundaries], [])
    tokens = [np.asarray(token).item() for token in layer.get_vocabulary()]
    split = len(tokens) - len(layer.get_vocabulary(include_special_tokens=False))
    lookup = _lookup_of(layer)
    has_idf = lookup.output_mode == "tf_idf" and split < len(tokens)
    idf = np.array(lookup.idf_weights)[: len(tokens)].tolist() if has_idf else None
    return Vocabulary(tokens[split:], tokens[:split], idf)


def is_learnt(layer: Layer) -> bool:
    """Return whether the layer's vocabulary comes from the data.

    To freeze a layer is to say that its vocabulary was known beforehand.
    """
    return has_vocabulary(layer) and layer.trainable and not getattr(layer, "invert", False)


def blank(layer: Layer) -> Vocabulary:
    """Return a vocabulary as large as the layer's own, with nothing of any data in it."""
    reserved = _reserved(layer)
    return _resized(layer, Vocabulary([], reserved, [1.0] * len(reserved)), _size(layer))


def learn(layer: Layer, batches: Iterable[tf.Tensor]) -> Vocabulary:
    """Return the vocabulary that Keras's `adapt` would find in these inputs."""
    twin = type(layer).from_config(config_with(layer, None))
    if has_bins(layer):
        twin.adapt(np.concatenate([*batches])[:_MOST_BINNED])
        return vocabulary_of(twin)
    for batch in batches:
        twin.update_state(batch)
    twin.finalize_state()
    return vocabulary_of(twin)


def fitted(layer: Layer, learnt: Vocabulary) -> Vocabulary:
    """Return the vocabulary cut or padded to the size that the later layers were built for."""
    return _resized(layer, learnt._replace(reserved=_reserved(layer)), _size(layer))


def assign(layer: Layer, vocabulary: Vocabulary) -> None:
    """Give the layer this vocabulary. Its config stays as it was, so copy a model to save it."""
    if has_bins(layer):
        layer.bin_boundaries = vocabulary.entries
    else:
        layer.set_vocabulary(vocabulary.reserved + vocabulary.entries, vocabulary.idf)


def config_with(layer: Layer, vocabulary: Vocabulary | None) -> Config:
    """Return the config of the same layer with this vocabulary, or with none yet."""
    config = dict(layer.get_config())
    config.pop("batch_input_shape", None)
    if has_bins(layer):
        if vocabulary is None:
            return config | {"bin_boundaries": None, "num_bins": _size(layer) + 1}
        return config | {"bin_boundaries": vocabulary.entries, "num_bins": None}
    config.pop("vocabulary_size", None)
    if vocabulary is None:
        return config | {"vocabulary": None, "idf_weights": None}
    tokens = vocabulary.reserved + vocabulary.entries
    return config | {"vocabulary": tokens, "idf_weights": vocabulary.idf}


def _reserved(layer: Layer) -> list[str | int]:
    """Return the tokens for padding and for the unknown, which come before the entries."""
    if has_bins(layer):
        return []
    lookup = _lookup_of(layer)
    unknown = [lookup.oov_token] * lookup.num_oov_indices
    if lookup.mask_token is not None and lookup.output_mode == "int":
        return [lookup.mask_token, *unknown]
    return unknown


def _lookup_of(layer: Layer) -> Layer:
    """Return the lookup layer inside a TextVectorization, and any other layer as it is."""
    return getattr(layer, "_lookup_layer", layer)


def _size(layer: Layer) -> int:
    """Return the number of entries that the layer has, or else has room for."""
    if entries := vocabulary_of(layer).entries:
        return len(entries)
    most = layer.num_bins if has_bins(layer) else layer.get_config()["max_tokens"]
    if not most:
        raise UserError(f"Layer {layer.name!r} has no vocabulary yet, so give it max_tokens.")
    return int(most - (1 if has_bins(layer) else len(_reserved(layer))))


def _resized(layer: Layer, vocabulary: Vocabulary, size: int) -> Vocabulary:
    """Return the vocabulary with exactly `size` entries, padded with ones that nothing matches."""
    entries, reserved, idf = vocabulary
    spare = range(len(entries), size)
    if has_bins(layer):
        last = entries[-1] if entries else 0.0
        return Vocabulary(entries[:size] + [last] * len(spare), [])
    if type(layer) is keras.layers.IntegerLookup:
        entries = entries[:size] + [place - 2**31 for place in spare]
    else:
        entries = entries[:size] + [f"[unused {place}]" for place in spare]
    if _lookup_of(layer).output_mode != "tf_idf":
        return Vocabulary(entries, reserved)
    weights = (idf or [1.0] * len(reserved)) + [1.0] * len(spare)
    return Vocabulary(entries, reserved, weights[: len(reserved) + size])
