"""A pretrained network from keras-hub as one frozen layer, with its preprocessing and pooling."""

import functools
import importlib.util
import inspect
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.errors import UserError, first_line
from thesis_repro.networks.saved_code import find_code
from thesis_repro.store.hashing import digest_arrays, digest_json

_SIDE, _TOKENS = 224, 128
_SETTINGS = (
    *("config", "image_converter", "preprocessor", "preprocessor_config"),
    *("tokenizer", "tokenizer_config"),
)
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


class _Loaded(NamedTuple):
    features: Callable[[tf.Tensor], tf.Tensor]
    is_text: bool
    size: int
    sha256: str
    width: int


@keras.utils.register_keras_serializable(package="thesis_repro")
class Backbone(keras.layers.Layer):
    """A frozen, pretrained network that turns each image or text into a row of features.

    It takes pixels from 0 to 255, of any size and with 1 or 3 channels, or strings. A saved model
    holds the name and the hash of the weights, and fetches them when it is loaded.

    Args:
        source: A keras-hub preset, a name such as `hf://facebook/dinov2-small`, or a folder.
        size: The side that images are resized to (224 by default), or the most tokens of a text
            (128). Smaller is faster.
        sha256: Refuse weights and settings with any other hash.
        **kwargs: As for any Keras layer.
    """

    def __init__(
        self, source: str, size: int | None = None, sha256: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**{"name": "backbone", **kwargs, "trainable": False})
        if size is not None and not (isinstance(size, int) and size > 2):
            raise UserError(f"--backbone_size must be a whole number from 3, not {size!r}.")
        folder = Path(source).expanduser()
        self.source = str(folder.resolve() if folder.is_dir() else source)
        self._asked = size
        _, self.is_text, self.size, self.sha256, self.width = _load(self.source, size)
        if sha256 not in (None, self.sha256):
            raise UserError(
                f"{source} no longer has the weights and settings that this model was made with."
            )

    @property
    def title(self) -> str:
        return f"The backbone {self.source} (SHA-256 {self.sha256[:16]}...)"

    def build(self, shape: Any) -> None:
        sizes = tuple(shape)[1:]
        is_image = len(sizes) == 2 or (len(sizes) == 3 and sizes[2] in (1, 3))
        if not (sizes in ((), (1,)) if self.is_text else is_image):
            wanted = "one text" if self.is_text else "an image with 1 or 3 channels"
            raise UserError(f"{self.source} takes {wanted} for each example, not shape {sizes}.")
        # For a transformer's attention, or a convolution's first maps.
        self.workspace = 5000 * self.size if self.is_text else 10 * self.size**2
        super().build(shape)

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        # Not an attribute, so that Keras neither saves the weights nor lets anything change them.
        features = tf.cast(_load(self.source, self._asked).features(inputs), tf.float32)
        features -= tf.reduce_mean(features, 1, keepdims=True)
        return features * tf.math.rsqrt(tf.reduce_mean(features**2, 1, keepdims=True) + 1e-12)

    def compute_output_shape(self, shape: Any) -> tuple[Any, int]:
        return shape[0], self.width

    def get_config(self) -> dict[str, Any]:
        own = {"source": self.source, "size": self._asked, "sha256": self.sha256}
        return {**super().get_config(), **own}


def is_installed() -> bool:
    return importlib.util.find_spec("keras_hub") is not None


@functools.cache
def _load(source: str, size: int | None) -> _Loaded:
    if not is_installed():
        raise UserError(
            "A backbone needs Python 3.12 or later, and: pip install 'thesis-repro[backbones]'. "
            "In a checkout, set THESIS_REPRO_STACK=backbones."
        )
    try:
        with warnings.catch_warnings(), tf.init_scope():
            warnings.simplefilter("ignore")
            return _from_preset(importlib.import_module("keras_hub"), source, size)
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"keras-hub cannot load {source}: {first_line(error)}") from error


def _from_preset(hub: Any, source: str, size: int | None) -> _Loaded:
    presets = importlib.import_module("keras_hub.src.utils.preset_utils")

    def described(name: str) -> dict[str, Any]:
        exists = presets.check_file_exists(source, name)
        return json.loads(Path(presets.get_file(source, name)).read_bytes()) if exists else {}

    settings = {name: described(f"{name}.json") for name in _SETTINGS}
    if code := find_code(settings):
        raise UserError(f"{source} would run code when loaded: {code}.")
    kind = presets.get_preset_loader(source).check_backbone_class()
    takes = inspect.signature(kind.__init__).parameters
    if is_text := "vocabulary_size" in takes:
        size, network = size or _TOKENS, kind.from_preset(source)
        prepare = hub.models.TextClassifierPreprocessor.from_preset(source, sequence_length=size)
        run = _compiled(functools.partial(_of_texts, network, prepare), (), tf.string)
        features = functools.partial(_flattened, run)
        steps = [[*prepare.tokenizer.get_vocabulary()], getattr(prepare.tokenizer, "merges", None)]
        example = tf.constant(["a"])
    else:
        size = size or _SIDE
        # DINOv2's positions are for 518 pixels. Aliased at 112, they nearly double the error.
        smooth = dict.fromkeys({"antialias_in_interpolation"} & {*takes}, True)
        network = kind.from_preset(source, image_shape=(size, size, 3), **smooth)
        converter = hub.layers.ImageConverter.from_preset(source)
        steps = _scaling(converter, _IMAGENET | settings["preprocessor_config"])
        run = _compiled(functools.partial(_of_images, network), (size, size, 3), tf.float32)
        features = functools.partial(_resized, run, size, *steps)
        example = tf.zeros((1, size, size, 3))
    # What is interpolated for one size may round otherwise on another machine.
    arrays = (np.asarray(w) for w in network.weights if "interpolated" not in w.name)
    digest = digest_json([digest_arrays(arrays), steps, settings])
    return _Loaded(features, is_text, size, digest, features(example).shape[1])


def _scaling(converter: Any, published: dict[str, Any]) -> list[Any]:
    """The factor and the offset for each channel. keras-hub does not read those of every format."""
    if converter:
        return [converter.scale or 1.0, converter.offset or 0.0]
    mean, deviation = np.array(published["image_mean"]), np.array(published["image_std"])
    return [(1 / 255 / deviation).tolist(), (-mean / deviation).tolist()]


def _compiled(function: Any, shape: tuple[int, ...], dtype: tf.DType) -> Any:
    return tf.function(function, [tf.TensorSpec((None, *shape), dtype)], autograph=False)


def _flattened(run: Any, texts: tf.Tensor) -> tf.Tensor:
    return run(tf.reshape(texts, [-1]))


def _resized(run: Any, side: int, scale: Any, offset: Any, images: tf.Tensor) -> tf.Tensor:
    images = tf.cast(images if images.shape.rank == 4 else images[..., None], tf.float32)
    images = tf.image.resize(images, (side, side), "bicubic", antialias=True)
    return run(images * tf.ones(3) * scale + offset)


def _of_images(network: Any, images: tf.Tensor) -> tf.Tensor:
    outputs = network(tf.nest.map_structure(lambda _: images, network.input), training=False)
    if outputs.shape.rank == 4:
        return tf.reduce_mean(outputs, (1, 2))
    return outputs[:, 0]  # a transformer's class token


def _of_texts(network: Any, prepare: Any, texts: tf.Tensor) -> tf.Tensor:
    """The mean over each text's tokens. Padding that the whole batch shares is cut off."""
    tokens = prepare(texts)
    is_used = tf.cast(tokens["padding_mask"], tf.float32)
    longest = tf.reduce_max(tf.where(is_used)[:, 1]) + 1
    outputs = network({name: each[:, :longest] for name, each in tokens.items()}, training=False)
    outputs = outputs["sequence_output"] if isinstance(outputs, dict) else outputs
    weights = is_used[:, :longest, None]
    return tf.reduce_sum(outputs * weights, 1) / tf.reduce_sum(weights, 1)
