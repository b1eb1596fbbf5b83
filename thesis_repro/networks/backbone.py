"""A pretrained network from keras-hub as one frozen layer, with its preprocessing and pooling."""

import importlib.util
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from thesis_repro.errors import UserError
from thesis_repro.networks.compat import Config, Shape
from thesis_repro.networks.presets import loading, recipes, sources
from thesis_repro.wording import argument


@keras.utils.register_keras_serializable(package="thesis_repro")
class Backbone(keras.layers.Layer):
    """A frozen, pretrained network that turns each image or text into a row of features.

    It takes pixels from 0 to 255, of any size and with 1 or 3 channels, or strings. A saved model
    holds the name, the revision and the hash of the weights, and fetches them when it is loaded.

    Args:
        source: A keras-hub preset, a name such as `hf://facebook/dinov2-small`, or a folder. An
            `hf://` name may end in `@` and a revision.
        size: The side that images are resized to (224 by default), or the most tokens of a text
            (128). Smaller is faster.
        sha256: Refuse weights and settings with any other hash.
        revision: A commit, tag or branch on Hugging Face, or the version of a keras-hub preset.
            By default it is the latest.
        recipe: How the features are computed. 2 follows the publisher, and 1 is release 0.2.0's
            way, which its saved models keep. By default it is 2, or the one that has `sha256`.
        **kwargs: As for any Keras layer.
    """

    def __init__(
        self,
        source: str,
        size: int | None = None,
        sha256: str | None = None,
        *,
        revision: str | None = None,
        recipe: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"name": "backbone", **kwargs, "trainable": False})
        if size is not None and not (isinstance(size, int) and size > 2):
            raise UserError(
                f"{argument('backbone_size')} must be a whole number from 3, not {size!r}."
            )
        if recipe is not None and recipe not in recipes.RECIPES:
            raise UserError(
                f"This backbone was saved with the settings of recipe {recipe!r}, and this "
                f"release knows recipes up to {recipes.LATEST}. If a later release saved the "
                "model, upgrade thesis-repro."
            )
        if not is_installed():
            raise UserError(
                "A backbone needs Python 3.12 or later and some extra packages. Run: pip install "
                "'thesis-repro[backbones]'. In a checkout, set THESIS_REPRO_STACK=backbones "
                "instead."
            )
        folder = Path(source).expanduser()
        name, suffix = sources.split_revision(str(folder.resolve() if folder.is_dir() else source))
        request = loading.BackboneRequest(name, revision or suffix, size, recipe or recipes.LATEST)
        if sha256 is None:
            request = loading.pinned(request)
        else:
            # A model of release 0.2.0 names no recipe, and its hash shows that it has the first.
            request = loading.matching(request, sha256, [recipe] if recipe else [*recipes.RECIPES])
        self.source, self.revision, self._asked_size, self.recipe = request
        loaded = loading.load(request)
        self.is_text, self.size = loaded.is_text, loaded.size
        self.sha256, self.width = loaded.sha256, loaded.width

    @property
    def title(self) -> str:
        """The name that a ledger gives it. The first recipe keeps the words of its ledgers."""
        is_named = self.revision and self.recipe != recipes.FIRST
        revision = f" at revision {self.revision}" if is_named else ""
        return f"The backbone {self.source}{revision} (SHA-256 {self.sha256[:16]}...)"

    @property
    def needs_antialiasing(self) -> bool:
        """Whether image files are to be shrunk smoothly. Release 0.2.0 certified them without."""
        return not self.is_text and self.recipe != recipes.FIRST

    @property
    def _request(self) -> loading.BackboneRequest:
        return loading.BackboneRequest(self.source, self.revision, self._asked_size, self.recipe)

    def build(self, shape: Shape) -> None:
        """Refuse inputs that are not the texts or the images that this network takes."""
        sizes = tuple(shape)[1:]
        if self.is_text:
            wanted = "one text"
            fits = sizes in ((), (1,))
        else:
            wanted = "an image with 1 or 3 channels"
            fits = len(sizes) == 2 or (len(sizes) == 3 and sizes[2] in (1, 3))
        if not fits:
            raise UserError(f"{self.source} takes {wanted} for each example, not shape {sizes}.")
        # For a transformer's attention, or a convolution's first maps.
        self.workspace = 5000 * self.size if self.is_text else 10 * self.size**2
        super().build(shape)

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        """Return a row of features for each example, with mean 0 and variance 1."""
        # Not an attribute, so that Keras neither saves the weights nor lets anything change them.
        features = tf.cast(loading.load(self._request).features(inputs), tf.float32)
        features -= tf.reduce_mean(features, 1, keepdims=True)
        return features * tf.math.rsqrt(tf.reduce_mean(features**2, 1, keepdims=True) + 1e-12)

    def compute_output_shape(self, shape: Shape) -> tuple[int | None, int]:
        """Return the shape of the features."""
        return shape[0], self.width

    def get_config(self) -> Config:
        """Return what a saved model needs to fetch the same network again."""
        return {**super().get_config(), **self._request._asdict(), "sha256": self.sha256}


def is_installed() -> bool:
    """Return whether keras-hub, which a backbone needs, is installed."""
    return importlib.util.find_spec("keras_hub") is not None
