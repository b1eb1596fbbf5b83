"""This module trains chapter 1's networks, and records norms, margins and errors at each epoch."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import NamedTuple, TypedDict, cast

import keras
import numpy as np
import tensorflow as tf
from scipy import special

from thesis_repro.ch1_spectral import deformations
from thesis_repro.ch1_spectral.convnet import build_convnet, logits_of
from thesis_repro.ch1_spectral.parseval import parseval_step
from thesis_repro.ch1_spectral.settings import Invariance
from thesis_repro.errors import UserError
from thesis_repro.lab.descent import mean_cross_entropy, warn_if_above_start
from thesis_repro.lab.problems import images_of, usable_size
from thesis_repro.lab.sources import Images
from thesis_repro.lab.workspace import Workspace
from thesis_repro.metrics.loss import ZERO_ONE
from thesis_repro.networks import compat, mlp
from thesis_repro.networks.locally_connected import LocallyConnected2D
from thesis_repro.networks.model_norms import spectral_complexity
from thesis_repro.networks.training import Minimiser, cross_entropy, require_finite
from thesis_repro.progress import track
from thesis_repro.store.cache import Values
from thesis_repro.store.hashing import digest_arrays

# Small enough for the feature maps to stay in the processor's cache.
_PREDICTION_BATCH = 50
# Unshared filters are many, so each reading of them should serve more images.
_LOCAL_PREDICTION_BATCH = 125
# The settings that every run reads, and those that each kind of data set reads.
_TRAINING_SETTINGS = ("size", "channels", "rate", "momentum", "batch_size", "parseval")
_DATA_SETTINGS = {
    "control": (),
    "random_labels": (),
    "translated": ("shift", "fill"),
    "elastic": ("elastic_strength", "elastic_smoothness", "fill"),
}


class RunKey(NamedTuple):
    """A run key names a network and the data set that it is trained on.

    Attributes:
        architecture: "convolutional", "locally_connected", "bias_free", or "scrambled", which is
            the convolutional network with the pixels of every image in one fixed, random order.
        augmentation: "control", "translated", "elastic" or "random_labels".
        fraction: The share of the examples that the augmentation replaces.
    """

    architecture: str = "convolutional"
    augmentation: str = "control"
    fraction: float = 0.0


class Epoch(TypedDict):
    """An epoch holds what was measured after one pass over the training set."""

    train_error: float
    test_error: float
    margin: float
    logit_gap: float
    softmax_gap: float
    neyshabur: float
    bartlett: float
    norms: list[dict[str, float]]


class SpectralRun(TypedDict):
    """A run holds every epoch's measurements, and the final weights and training margins."""

    epochs: list[Epoch]
    weights: list[np.ndarray]
    margins: np.ndarray
    input_norm: float
    data_digest: str


def run(space: Workspace, key: RunKey, until: float | None = None) -> SpectralRun:
    """Return the training run that the key names. Every figure shares it.

    With `until`, the run ends at the first epoch that reaches this training accuracy.
    """
    settings = space.settings(Invariance)
    images = images_of(space, "cifar")
    available = min(len(images.y_train), len(images.y_test))
    usable_size(settings.size, "--invariance_size", "cifar", images, available)
    if len(settings.channels) > 3:
        raise UserError(
            "--invariance_channels has more layers than fit an image of 32 x 32 pixels. Give at "
            "most 3."
        )
    epochs = settings.conv_epochs
    if key.architecture == "locally_connected":
        epochs = settings.local_epochs
    names = _TRAINING_SETTINGS + _DATA_SETTINGS[key.augmentation]
    recipe = [epochs, *(getattr(settings, name) for name in names)]
    if until is not None:
        recipe.append(until)
    compute = functools.partial(_train, space, images, key, epochs, until)
    return cast(SpectralRun, space.cached("spectral_run", [images.digest, key, recipe], compute))


def top_two_gap(scores: np.ndarray) -> float:
    """Return the thesis's average margin: how far the likeliest class leads, whatever the label."""
    second, first = np.sort(scores, axis=1)[:, -2:].T
    return float(np.mean(first - second))


def make_split(
    space: Workspace, key: RunKey, name: str, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the images and labels of a run's "train" or "test" split, drawn from `x` and `y`."""
    settings = space.settings(Invariance)
    rows = space.random("control set", name).permutation(len(y))[: settings.size]
    pixels = np.divide(x[rows], 255, dtype=np.float32)
    labels = y[rows].astype(np.int32)
    rng = space.random("copies", name, key.augmentation)
    if key.augmentation == "random_labels":
        return pixels, deformations.randomise_labels(labels, key.fraction, rng)
    change = functools.partial(deformations.translate, reach=settings.shift)
    if key.augmentation == "elastic":
        change = functools.partial(
            deformations.deform,
            strength=settings.elastic_strength,
            smoothness=settings.elastic_smoothness,
        )
    change = functools.partial(change, rng=rng, fill=settings.fill)
    return deformations.replace_with_copies(pixels, labels, key.fraction, change)


def network_inputs(space: Workspace, key: RunKey, images: np.ndarray) -> tf.Tensor:
    """Return the images as the run's network sees them: scrambled, or as they are."""
    if key.architecture == "scrambled":
        images = deformations.scramble(images, space.random("pixel order"))
    return tf.constant(images)


def build_network(space: Workspace, key: RunKey, rng: np.random.Generator) -> keras.Sequential:
    """Return the run's network, with initial weights drawn from `rng`."""
    kind = LocallyConnected2D if key.architecture == "locally_connected" else keras.layers.Conv2D
    channels = space.settings(Invariance).channels
    return build_convnet(kind, channels, rng, use_bias=key.architecture != "bias_free")


def compile_logits(model: keras.Sequential) -> Callable[[tf.Tensor], tf.Tensor]:
    """Return a compiled function that gives the model's logits for any number of images."""
    is_local = isinstance(model.layers[0], LocallyConnected2D)
    size = _LOCAL_PREDICTION_BATCH if is_local else _PREDICTION_BATCH

    @tf.function
    def predict(inputs: tf.Tensor) -> tf.Tensor:
        parts = tf.TensorArray(tf.float32, math.ceil(inputs.shape[0] / size), infer_shape=False)
        for part in tf.range(parts.size()):
            tf.autograph.experimental.set_loop_options(parallel_iterations=1)
            parts = parts.write(part, logits_of(model, inputs[part * size : (part + 1) * size]))
        return parts.concat()

    return predict


def _train(
    space: Workspace, images: Images, key: RunKey, epochs: int, until: float | None
) -> Values:
    """Train the network, and return the fields of a `SpectralRun`."""
    settings = space.settings(Invariance)
    x, y = make_split(space, key, "train", images.x_train, images.y_train)
    x_test, y_test = make_split(space, key, "test", images.x_test, images.y_test)
    inputs, test_inputs = network_inputs(space, key, x), network_inputs(space, key, x_test)
    # Every data set gets the same initial weights and batches, so that only the data differ.
    rng = space.random("chapter 1 training")
    model = build_network(space, key, rng)
    rate = keras.optimizers.schedules.InverseTimeDecay(settings.rate, 1, settings.rate / epochs)
    minimiser = Minimiser(
        lambda batch, labels, _: cross_entropy(logits_of(model, batch), labels),
        model.trainable_variables,
        compat.FUSED.SGD(rate, momentum=settings.momentum),
        functools.partial(parseval_step, model, settings.parseval),
    )
    predict = compile_logits(model)
    first_loss = mean_cross_entropy(predict(inputs).numpy(), y)
    label = f"{key.architecture}, {key.augmentation} {key.fraction:.0%}"
    records: list[Epoch] = []
    for _ in track(range(epochs), label):
        minimiser.run(inputs, y, epochs=1, batch_size=settings.batch_size, rng=rng)
        weights = require_finite(model.get_weights(), "--invariance_rate")
        logits = predict(inputs).numpy()
        records.append(_measure(model, logits, y, ZERO_ONE.mean(predict(test_inputs), y_test)))
        if until is not None and 1 - records[-1]["train_error"] >= until:
            break
    warn_if_above_start(label, first_loss, mean_cross_entropy(logits, y), "--invariance_rate")
    return {
        "epochs": records,
        "weights": weights,
        "margins": mlp.margins(logits, y),
        "input_norm": float(np.linalg.norm(x.reshape(len(x), -1), axis=1).max()),
        "data_digest": digest_arrays([x, y]),
    }


def _measure(
    model: keras.Sequential, logits: np.ndarray, y: np.ndarray, test_error: float
) -> Epoch:
    """Return the record of an epoch, from the model and its logits on the training set."""
    complexity = spectral_complexity(model)
    return {
        "train_error": ZERO_ONE.mean(logits, y),
        "test_error": test_error,
        "margin": float(mlp.margins(logits, y).mean()),
        "logit_gap": top_two_gap(logits),
        "softmax_gap": top_two_gap(special.softmax(logits, axis=1)),
        "neyshabur": complexity.neyshabur,
        "bartlett": complexity.bartlett,
        "norms": [dataclasses.asdict(layer) for layer in complexity.layers.values()],
    }
