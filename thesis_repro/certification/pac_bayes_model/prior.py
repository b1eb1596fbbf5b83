"""The model that a `PacBayesModel` wraps, as the fixed mean of its prior."""

import base64
import copy
import types
from typing import TypedDict

import keras
import numpy as np

from thesis_repro.backends.models import remembers_training
from thesis_repro.bounds import choices
from thesis_repro.certification.pac_bayes import given_priors
from thesis_repro.errors import UserError
from thesis_repro.gibbs.noisy_layers import NoisyNormaliser
from thesis_repro.gibbs.posterior import Gaussian, diagonal, kl_divergence, layerwise
from thesis_repro.metrics.loss import Loss
from thesis_repro.networks import compat
from thesis_repro.networks.compat import Config, Layer
from thesis_repro.networks.graph import model_graph
from thesis_repro.networks.graph.copying import set_weights
from thesis_repro.predictors.keras_model import KerasPredictor

_PROBED_LENGTH = 32  # of an input whose length may vary
# The variance of the noise that a Normalization layer gets, on its outputs of about size 1.
_NOISE_OF_STATISTICS = 1e-3


class SavedArray(TypedDict):
    """An array is saved as its bytes in base 64, so that it is exact and JSON can hold it."""

    dtype: str
    shape: list[int]
    base64: str


class SavedPrior(TypedDict):
    """A saved model has its prior in its config, where no loading of weights reaches it."""

    architecture: Config
    weights: list[list[SavedArray]]  # for each layer that has any


class WrappedPrior:
    """This holds a private copy of the user's model. Keras tracks nothing in it.

    Attributes:
        network: That copy, with noise on the layers that training moves.
        was_fitted: Whether the user's model, or one inside it, remembered being trained.
    """

    def __init__(self, model: keras.Model, loss: Loss) -> None:
        """Copy the model, and refuse one that no PAC-Bayes bound can cover."""
        given = KerasPredictor(model, loss=loss)
        if given.flaw:
            raise UserError(given.flaw)
        shapes = [[size or _PROBED_LENGTH for size in spec.shape] for spec in given.specs]
        inputs = given.blank_inputs(shapes)
        frozen = [i for i, layer in enumerate(given.graph.weighted) if not layer.trainable_weights]
        if len(frozen) == len(given.graph.weighted):
            raise UserError(
                "The model has no trainable weights. Set `trainable` on the layers that should "
                "learn."
            )
        self.network, _ = given_priors.noisy_network(given, frozen, inputs)
        # From here on, nothing that the user does to their model can matter.
        given.original = given.model

        self.was_fitted = any(map(remembers_training, compat.parts_of(model)))
        self._past = {}
        history = getattr(model, "history", None)
        if getattr(history, "epoch", None):
            kept = {name: getattr(history, name) for name in ("history", "epoch", "params")}
            self._past = {
                "history": types.SimpleNamespace(**copy.deepcopy(kept)),
                "loss": model.loss,
            }

    @property
    def looks_trained(self) -> bool:
        """Whether the noisy layers have been trained, which decides only where descent starts."""
        layers = [noisy.layer for noisy in self.network.noisy_layers]
        if any(getattr(layer, "bias", None) is not None for layer in layers):
            return any(map(given_priors.has_moved_bias, layers))
        return self.was_fitted

    def model(self) -> keras.Model:
        """Return a new copy of the wrapped model."""
        return self.network.classifier.copy_of_model()

    def model_with_its_past(self) -> keras.Model:
        """Return a new copy with the wrapped model's history, which the checks read."""
        model = self.model()
        vars(model).update(self._past)
        return model

    def fingerprint(self) -> np.ndarray:
        """Return the bytes of a hash of the weights as they are now, as numbers."""
        digest = KerasPredictor(self.model(), loss=self.network.classifier.loss).digest
        return np.frombuffer(bytes.fromhex(digest)[:8], np.uint8).astype(np.float32)

    def kl_of_statistics(self) -> float:
        """Return what the Normalization layers of an untrained model will add to the KL."""
        layers = self.network.classifier.graph.weighted
        total = 0.0
        for layer in layers:
            if isinstance(layer, keras.layers.Normalization) and not layer.invert:
                matrix = NoisyNormaliser(layer, []).read(layer)
                posterior, variance = round_statistics(matrix)
                total += kl_divergence(posterior, layerwise([np.zeros_like(matrix)], [variance]))
        return total

    def to_config(self) -> SavedPrior:
        """Return the architecture and the weights as plain data."""
        classifier = self.network.classifier
        return {
            "architecture": keras.saving.serialize_keras_object(classifier.model),
            "weights": [[*map(_saved, layer.get_weights())] for layer in classifier.graph.weighted],
        }


def model_from_config(saved: SavedPrior) -> keras.Model:
    """Return the model that `WrappedPrior.to_config` described."""
    model = keras.saving.deserialize_keras_object(saved["architecture"])
    if not model.built:
        # Keras 3 would put this off until the whole file has been read.
        model.build_from_config(saved["architecture"]["build_config"])
    layers: list[Layer] = model_graph.Graph(model).weighted
    for layer, arrays in zip(layers, saved["weights"], strict=True):
        set_weights(layer, [*map(_restored, arrays)])
    return model


def round_statistics(matrix: np.ndarray) -> tuple[Gaussian, float]:
    """Return a posterior round a Normalization layer's numbers, and a variance for a prior at 0.

    `matrix` has the logarithms of the scales in one row, and the shifts in another.
    """
    # A large shift cancels a large scaled input, which magnifies any noise on the scale.
    on_scales = _NOISE_OF_STATISTICS / (1 + np.square(matrix[-1:]))
    variances = np.vstack([on_scales, np.full_like(matrix[1:], _NOISE_OF_STATISTICS)])
    prior_variance = choices.nearest_variance(float(np.mean(np.square(matrix) + variances)))
    return diagonal([matrix], [variances]), prior_variance


def _saved(array: np.ndarray) -> SavedArray:
    array = np.asarray(array)
    text = base64.b64encode(array.tobytes()).decode("ascii")
    return {"dtype": array.dtype.str, "shape": list(array.shape), "base64": text}


def _restored(saved: SavedArray) -> np.ndarray:
    return np.frombuffer(base64.b64decode(saved["base64"]), saved["dtype"]).reshape(saved["shape"])
