"""The features of images: resizing, scaling the pixels, running the network, and pooling."""

from collections.abc import Callable
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.networks.compat import Config
from thesis_repro.networks.presets.preset import Preset

_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
_CLASS_TOKENS = ("class_token", "cls_token")


class Scaling(NamedTuple):
    """What pixels from 0 to 255 are multiplied by, and what is added: in all, or by channel."""

    factor: float | list[float]
    offset: float | list[float]


def image_network(preset: Preset, side: int) -> keras.Model:
    """Return the preset's network, built for square images with this side."""
    # DINOv2's positions are for 518 pixels. Aliased at 112, they nearly double the error.
    smooth = {"antialias_in_interpolation": True}
    arguments = {name: value for name, value in smooth.items() if preset.takes(name)}
    return preset.network(image_shape=(side, side, 3), **arguments)


def published_scaling(preset: Preset) -> Scaling:
    """Return the scaling that the preset's publisher uses, or ImageNet's if it names none."""
    # keras-hub reads transformers' file for few networks, and then overlooks its switches.
    if published := preset.settings["preprocessor_config"]:
        given = {name: value for name, value in published.items() if value is not None}
        unit = given.get("rescale_factor", 1 / 255) if given.get("do_rescale", True) else 1.0
        if not given.get("do_normalize", True):
            return Scaling(float(unit), 0.0)
        return standardising(given, unit)
    if preset.settings["image_converter"] or "pretrained_cfg" in preset.settings["config"]:
        return converters_scaling(preset) or standardising({})
    return standardising({})


def converters_scaling(preset: Preset) -> Scaling | None:
    """Return the scaling of keras-hub's image converter, if it makes one for this preset."""
    converter = preset.hub.layers.ImageConverter.from_preset(preset.name)
    return Scaling(converter.scale or 1.0, converter.offset or 0.0) if converter else None


def standardising(published: Config, unit: float = 1 / 255) -> Scaling:
    """Return the scaling by the published means and deviations, or else by ImageNet's."""
    mean, deviation = (np.array(published.get(name, usual)) for name, usual in _IMAGENET.items())
    return Scaling((unit / deviation).tolist(), (-mean / deviation).tolist())


def has_class_token(network: keras.Model) -> bool:
    """Return whether the network is a transformer with a token that sums up the image."""
    return any(weight.name in _CLASS_TOKENS for weight in network.weights)


def image_features(
    network: keras.Model, side: int, scaling: Scaling, *, first_token: bool
) -> Callable[[tf.Tensor], tf.Tensor]:
    """Return a function from images of any size to a row of features for each.

    A last map is averaged. So are a transformer's tokens, unless `first_token` picks that one.
    """

    @tf.function(input_signature=[tf.TensorSpec((None, side, side, 3))], autograph=False)
    def pooled(images: tf.Tensor) -> tf.Tensor:
        outputs = network(tf.nest.map_structure(lambda _: images, network.input), training=False)
        if outputs.shape.rank == 4:
            return tf.reduce_mean(outputs, (1, 2))
        return outputs[:, 0] if first_token else tf.reduce_mean(outputs, 1)

    # If a call traced it, TensorFlow would warn of retracing after a few backbones.
    pooled.get_concrete_function()

    def features(images: tf.Tensor) -> tf.Tensor:
        images = tf.cast(images if images.shape.rank == 4 else images[..., None], tf.float32)
        images = tf.image.resize(images, (side, side), "bicubic", antialias=True)
        return pooled(images * tf.ones(3) * scaling.factor + scaling.offset)

    return features
