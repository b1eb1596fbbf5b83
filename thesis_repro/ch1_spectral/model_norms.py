"""The norms and spectral complexities of a sequential Keras model."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from thesis_repro.ch1_spectral import norms
from thesis_repro.networks.locally_connected import LocallyConnected2D

_RESHAPING = (keras.layers.Flatten, keras.layers.Reshape, keras.layers.Dropout)
_POOLING = (keras.layers.MaxPool2D, keras.layers.AveragePooling2D)
_KERAS_2_LOCAL = getattr(keras.layers, "LocallyConnected2D", None)
_HIDDEN = (keras.activations.relu, keras.activations.linear)
_OUTPUT = (*_HIDDEN, keras.activations.softmax, keras.activations.sigmoid)


@dataclasses.dataclass(frozen=True)
class SpectralComplexity:
    layers: dict[str, norms.Norms]
    neyshabur: float
    bartlett: float


def spectral_complexity(model: keras.Sequential) -> SpectralComplexity:
    """Each layer's norms, with R of thesis (1.3) and R' of (1.4), for the model's logits.

    These are diagnostics, not certificates.

    Args:
        model: A built Sequential of `Dense`, `Conv2D` and locally connected layers with ReLU or no
            activation, pooling without overlap, `Flatten`, `Reshape`, `Dropout` and nested
            Sequentials. A final softmax or sigmoid is ignored.

    Returns:
        `neyshabur` (R), `bartlett` (R'), and `layers`, which maps each layer's name to its
            `operator`, `frobenius` and `two_one` norms.

    Raises:
        ValueError: For any other layer, which it names.
    """
    if not isinstance(model, keras.Sequential) or not model.built:
        raise ValueError("the model must be a keras.Sequential that has been built")
    if None in model.input_shape[1:]:
        raise ValueError(f"the norms depend on the input's size, and {model.input_shape} is open")
    layers, found = list(_flatten(model)), {}
    probe = signal = np.random.default_rng(0).random((4, *model.input_shape[1:]), np.float32)
    for name, layer in layers:
        try:
            if name in found:
                raise ValueError("it is used twice")
            allowed = _OUTPUT if layer is layers[-1][1] else _HIDDEN
            if getattr(layer, "activation", allowed[0]) not in allowed:
                raise ValueError("its activation is neither ReLU nor linear")
            if layer_norms := _norms(layer, signal.shape[1:]):
                found[name] = layer_norms
        except ValueError as error:
            raise ValueError(f"cannot handle the layer {name!r}: {error}") from None
        signal = layer(signal)
    # Keras 2 lists a shared layer once, and a subclass may do more than chain its layers.
    outputs = model(probe)
    if outputs.shape != signal.shape or not np.allclose(outputs, signal, rtol=1e-5, atol=0):
        raise ValueError(f"{model.name!r} is not a plain chain of its layers: is one used twice?")
    if not found:
        raise ValueError("the model has no layer with weights")
    values = list(found.values())
    return SpectralComplexity(
        found, norms.neyshabur_complexity(values), norms.bartlett_complexity(values)
    )


def _flatten(model: keras.Sequential, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for layer in model.layers:
        if isinstance(layer, keras.Sequential):
            yield from _flatten(layer, f"{prefix}{layer.name}/")
        else:
            yield prefix + layer.name, layer


def _norms(layer: Any, shape: tuple[int, ...]) -> norms.Norms | None:
    """None for a layer that has no weights and stretches nothing."""
    kind = type(layer)  # not isinstance: a subclass may compute anything
    if getattr(layer, "data_format", "channels_last") != "channels_last":
        raise ValueError("its channels are not last")
    if kind in (*_RESHAPING, keras.layers.Activation):
        return None
    if kind is keras.layers.ReLU and not layer.threshold and layer.negative_slope <= 1:
        return None
    if kind in _POOLING and all(np.greater_equal(layer.strides, layer.pool_size)):
        return None
    if kind not in (keras.layers.Dense, keras.layers.Conv2D, LocallyConnected2D, _KERAS_2_LOCAL):
        raise ValueError(f"this {kind.__name__} is outside the theory of ReLU networks")
    kernel = layer.kernel.numpy()
    if not np.isfinite(kernel).all():
        raise ValueError("its weights are not finite")
    if kind is keras.layers.Dense:
        if len(shape) != 1:
            raise ValueError("its input is not flat")
        return norms.dense_norms(kernel)
    if len(shape) != 3:
        raise ValueError("its input is not one image")
    if kind is keras.layers.Conv2D:
        if layer.groups != 1 or max(layer.dilation_rate) != 1:
            raise ValueError("it is grouped or dilated")
        return norms.convolution_norms(kernel, shape[:2], layer.padding, layer.strides)
    if kind is _KERAS_2_LOCAL and (layer.implementation != 1 or max(layer.strides) != 1):
        raise ValueError("it must have implementation 1 and stride 1")
    return norms.locally_connected_norms(kernel, shape[:2], layer.kernel_size)
