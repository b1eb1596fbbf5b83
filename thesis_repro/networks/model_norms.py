"""This module gives the norms and spectral complexities of a sequential Keras model."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from thesis_repro.networks import norms
from thesis_repro.networks.locally_connected import LocallyConnected2D

# In inference, none of these takes two inputs further apart.
_NEVER_STRETCHING = (
    keras.layers.Activation,  # its function is checked like any other layer's
    keras.layers.Cropping2D,
    keras.layers.Dropout,
    keras.layers.Flatten,
    keras.layers.GlobalAveragePooling2D,
    keras.layers.GlobalMaxPooling2D,
    keras.layers.Reshape,
    keras.layers.ZeroPadding2D,
)
_SCALING = (keras.layers.Rescaling, keras.layers.Normalization)
_POOLING = (keras.layers.MaxPool2D, keras.layers.AveragePooling2D)
_KERAS_2_LOCAL = getattr(keras.layers, "LocallyConnected2D", None)
_HIDDEN = (keras.activations.relu, keras.activations.linear)
_OUTPUT = (*_HIDDEN, keras.activations.softmax, keras.activations.sigmoid)


@dataclasses.dataclass(frozen=True)
class SpectralComplexity:
    """This holds what `spectral_complexity` returns: R, R', and the norms behind them."""

    layers: dict[str, norms.Norms] = dataclasses.field(repr=False)
    neyshabur: float
    bartlett: float
    scale: float = 1.0


def spectral_complexity(model: keras.Sequential) -> SpectralComplexity:
    """Return each layer's norms, with R of thesis (1.3) and R' of (1.4), for the model's logits.

    These are diagnostics, not certificates.

    Args:
        model: A built Sequential of `Dense`, `Conv2D` and locally connected layers with ReLU or no
            activation, pooling without overlap, `Rescaling`, `Normalization`, `ZeroPadding2D`,
            `Cropping2D`, `Flatten`, `Reshape`, `Dropout` and nested Sequentials. A final softmax
            or sigmoid is ignored.

    Returns:
        `neyshabur` (R), `bartlett` (R'), and `layers`, which maps each layer's name to its
            `operator`, `frobenius` and `two_one` norms. `scale` is the product of the largest
            factor of each `Rescaling` and `Normalization`. R and R' include it, so they are for
            inputs as the model takes them.

    Raises:
        ValueError: For any other layer, which it names.
    """
    if not isinstance(model, keras.Sequential) or not model.built:
        raise ValueError("the model must be a keras.Sequential that has been built")
    if None in model.input_shape[1:]:
        raise ValueError(f"the norms depend on the input's size, and {model.input_shape} is open")
    layers, found, scale = list(_flatten(model)), {}, 1.0
    probe = signal = np.random.default_rng(0).random((4, *model.input_shape[1:]), np.float32)
    for name, layer in layers:
        try:
            if name in found:
                raise ValueError("it is used twice")
            is_last = layer is layers[-1][1]
            allowed = _OUTPUT if is_last else _HIDDEN
            if getattr(layer, "activation", allowed[0]) not in allowed:
                raise ValueError("its activation is neither ReLU nor linear")
            is_final_softmax = is_last and type(layer) is keras.layers.Softmax
            if type(layer) in _SCALING:
                scale *= _largest_factor(layer)
            elif not is_final_softmax and (layer_norms := _norms(layer, signal.shape[1:])):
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
    # A factor could be moved into a kernel. That scales its three norms alike, and so R and R'.
    neyshabur, bartlett = norms.neyshabur_complexity(values), norms.bartlett_complexity(values)
    return SpectralComplexity(found, scale * neyshabur, scale * bartlett, scale)


def _flatten(model: keras.Sequential, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each layer with its name, those of nested Sequentials included."""
    for layer in model.layers:
        if isinstance(layer, keras.Sequential):
            yield from _flatten(layer, f"{prefix}{layer.name}/")
        else:
            yield prefix + layer.name, layer


def _largest_factor(layer: Any) -> float:
    """Return the most that a scaling layer multiplies by. Its offset is left out, like a bias."""
    if type(layer) is keras.layers.Rescaling:
        factors = np.abs(layer.scale)
    else:
        deviations = np.maximum(np.sqrt(layer.variance), keras.backend.epsilon())
        factors = deviations if layer.invert else 1 / deviations
    if not np.isfinite(factors).all():
        raise ValueError("its factors are not finite")
    return float(np.max(factors))


def _norms(layer: Any, shape: tuple[int, ...]) -> norms.Norms | None:
    """Return a layer's norms, or None if it has no weights and stretches nothing."""
    kind = type(layer)  # not isinstance: a subclass may compute anything
    if getattr(layer, "data_format", "channels_last") != "channels_last":
        raise ValueError("its channels are not last")
    if kind in _NEVER_STRETCHING:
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
