"""Copies of a user's model, so that the original is never touched."""

import contextlib
import random
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np

from thesis_repro.errors import UserError, first_line
from thesis_repro.networks import compat
from thesis_repro.networks.compat import Layer
from thesis_repro.networks.graph import vocabularies
from thesis_repro.networks.graph.model_graph import is_composite, layer_label


def copy_model(model: keras.Model) -> keras.Model:
    """Return a model with the same architecture and weights, in new layers."""
    return _clone(model, None)


def fresh_copy(model: keras.Model, rng: np.random.Generator) -> keras.Model:
    """Return a copy in which only the frozen layers keep what they learnt.

    `rng` seeds the new weights of the others, and all the random layers.
    """
    with seeded_keras(rng):
        return _clone(model, rng)


@contextlib.contextmanager
def seeded_keras(rng: np.random.Generator) -> Iterator[None]:
    """Seed Python's generator for a while. Keras seeds from it whatever has no seed of its own."""
    state = random.getstate()
    random.seed(int(rng.integers(2**62)))
    try:
        yield
    finally:
        random.setstate(state)


def _clone(model: keras.Model, rng: np.random.Generator | None) -> keras.Model:
    """Return an exact copy, or with `rng` a fresh one."""
    copies: dict[int, Layer] = {}

    def copy(layer: Layer) -> Layer:
        # Remembered, so that a layer which two nested models share stays shared.
        if id(layer) not in copies:
            if is_composite(layer):
                copies[id(layer)] = keras.models.clone_model(layer, clone_function=copy)
            else:
                copies[id(layer)] = _copy_layer(layer, rng)
        return copies[id(layer)]

    try:
        twin = copy(model)
        if not twin.built:
            twin.build(model.input_shape)
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            "Keras cannot copy the model, as happens when weights are used outside their layer: "
            + first_line(error)
        ) from error
    for layer in compat.parts_of(model):
        if id(layer) in copies and not (is_composite(layer) or vocabularies.has_vocabulary(layer)):
            _check_and_fill(layer, copies[id(layer)], keeps_all=rng is None)
    if len(vocabularies.other_weights(twin)) != len(vocabularies.other_weights(model)):
        raise UserError(
            "The model ties weights between layers, or has some outside any layer. To share "
            "weights, call one layer twice."
        )
    return twin


def _copy_layer(layer: Layer, rng: np.random.Generator | None) -> Layer:
    """Return a new layer with the same settings, and with `rng` new seeds."""
    if isinstance(layer, keras.layers.Lambda):
        return compat.copy_lambda(layer)
    # The user's own classes and activations are at hand, whether or not they were registered.
    parts = compat.parts_of(layer)
    known: list[Any] = [*map(type, parts), *(getattr(part, "activation", None) for part in parts)]
    own = {
        each.__name__: each
        for each in known
        if hasattr(each, "__name__") and not each.__module__.startswith("keras.")
    }
    try:
        with keras.utils.custom_object_scope(own):
            if vocabularies.has_vocabulary(layer):
                return _copy_vocabulary(layer, is_fresh=rng is not None)
            config = layer.get_config()
            return type(layer).from_config(config if rng is None else _reseeded(config, rng))
    except UserError:
        raise
    except Exception as error:
        raise UserError(
            f"Layer {layer_label(layer)} cannot be rebuilt from its get_config(): "
            f"{first_line(error)}"
        ) from error


def _copy_vocabulary(layer: Layer, is_fresh: bool) -> Layer:
    """Return a copy with its vocabulary in its config, where both Kerases save it whole."""
    own = vocabularies.vocabulary_of(layer)
    if not own.entries or (is_fresh and vocabularies.is_learnt(layer)):
        own = vocabularies.blank(layer)
    copy = type(layer).from_config(vocabularies.config_with(layer, own))
    copy.trainable = layer.trainable
    return copy


def _reseeded(config: Any, rng: np.random.Generator) -> Any:
    """Return the config with a new value for every seed in it."""
    if not isinstance(config, dict):
        return config
    return {
        name: int(rng.integers(1, 2**30)) if name == "seed" else _reseeded(value, rng)
        for name, value in config.items()
    }


def _check_and_fill(layer: Layer, copy: Layer, *, keeps_all: bool) -> None:
    """Refuse a faulty copy, and give a sound one all the layer's weights or its frozen ones."""
    shapes = _weight_shapes(layer)
    if shapes != _weight_shapes(copy):
        raise UserError(
            f"Layer {layer_label(layer)} has other weights when rebuilt from get_config(). Make "
            "its get_config() complete."
        )
    if not shapes:
        return
    if {id(weight) for weight in layer.weights} & {id(weight) for weight in copy.weights}:
        raise UserError(
            f"Layer {layer_label(layer)} shares its weights with every copy, because its "
            "get_config() holds a live layer. Serialise that with keras.layers.serialize."
        )
    if keeps_all:
        set_weights(copy, layer.get_weights())
        return
    for own, twin in zip(compat.parts_of(layer), compat.parts_of(copy), strict=True):
        if own.weights and not own.trainable:
            set_weights(twin, own.get_weights())


def _weight_shapes(layer: Layer) -> list[tuple[int, ...]]:
    return [tuple(weight.shape) for weight in getattr(layer, "weights", [])]


def set_weights(layer: Layer, weights: Sequence[np.ndarray]) -> None:
    """Set a layer's weights, and make any Normalization layer in it take them up."""
    layer.set_weights(weights)
    for part in compat.parts_of(layer):
        if isinstance(part, keras.layers.Normalization):
            # It computes with tensors that it derives from its variables.
            part.finalize_state()
