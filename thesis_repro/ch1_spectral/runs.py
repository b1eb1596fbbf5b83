"""Chapter 1's training runs, with norms, margins and errors after every epoch."""

import dataclasses
import functools
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from scipy import special

from thesis_repro.ch1_spectral import deformations
from thesis_repro.ch1_spectral.convnet import build_convnet, logits_of
from thesis_repro.ch1_spectral.model_norms import spectral_complexity
from thesis_repro.ch1_spectral.parseval import parseval_step
from thesis_repro.ch1_spectral.settings import Invariance
from thesis_repro.errors import UserError
from thesis_repro.lab.problems import images_of, usable_size
from thesis_repro.lab.sources import Images
from thesis_repro.lab.workspace import Workspace
from thesis_repro.metrics.loss import ZERO_ONE
from thesis_repro.networks import compat, mlp
from thesis_repro.networks.locally_connected import LocallyConnected2D
from thesis_repro.networks.training import Minimiser, cross_entropy, require_finite
from thesis_repro.progress import track
from thesis_repro.store.hashing import digest_arrays

# Small enough for the feature maps to stay in the cache. Unshared filters need more to be read for.
_PREDICTION_BATCH, _LOCAL_PREDICTION_BATCH = 50, 125
# The settings that a run reads.
_TRAINING = ("size", "channels", "rate", "momentum", "batch_size", "parseval")
_COPIES = {
    "control": (),
    "translated": ("shift", "fill"),
    "elastic": ("elastic_strength", "elastic_smoothness", "fill"),
}


class RunKey(NamedTuple):
    architecture: str = "convolutional"  # or "locally_connected", or "bias_free"
    augmentation: str = "control"  # or "translated", or "elastic"
    fraction: float = 0.0


def run(space: Workspace, key: RunKey, until: float | None = None) -> dict[str, Any]:
    """The record of each epoch, and the final weights and margins. Every figure shares it.

    With `until`, it ends at the first epoch that reaches this training accuracy.
    """
    settings, images = space.settings(Invariance), images_of(space, "cifar")
    available = min(len(images.y_train), len(images.y_test))
    usable_size(settings.size, "--invariance_size", "cifar", images, available)
    if len(settings.channels) > 3:
        raise UserError("--invariance_channels has more layers than fit 32 x 32 images: use 3.")
    local = key.architecture == "locally_connected"
    epochs = settings.local_epochs if local else settings.conv_epochs
    recipe = [epochs, *(getattr(settings, name) for name in _TRAINING + _COPIES[key.augmentation])]
    if until is not None:
        recipe.append(until)
    compute = functools.partial(_train, space, images, key, epochs, until)
    return space.cached("spectral_run", [images.digest, key, recipe], compute)


def top_two_gap(scores: np.ndarray) -> float:
    """The thesis's average margin: how far the likeliest class leads, whatever the label."""
    second, first = np.sort(scores, axis=1)[:, -2:].T
    return float(np.mean(first - second))


def _split(
    space: Workspace, key: RunKey, name: str, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    settings = space.settings(Invariance)
    rows = space.random("control set", name).permutation(len(y))[: settings.size]
    rng = space.random("copies", name, key.augmentation)
    change = functools.partial(deformations.translate, reach=settings.shift)
    if key.augmentation == "elastic":
        strength, blur = settings.elastic_strength, settings.elastic_smoothness
        change = functools.partial(deformations.deform, strength=strength, smoothness=blur)
    change = functools.partial(change, rng=rng, fill=settings.fill)
    pixels, labels = np.divide(x[rows], 255, dtype=np.float32), y[rows].astype(np.int32)
    return deformations.replace_with_copies(pixels, labels, key.fraction, change)


def _train(
    space: Workspace, images: Images, key: RunKey, epochs: int, until: float | None
) -> dict[str, Any]:
    settings = space.settings(Invariance)
    x, y = _split(space, key, "train", images.x_train, images.y_train)
    test = _split(space, key, "test", images.x_test, images.y_test)
    # Every data set gets the same initial weights and batches, so that only the data differ.
    rng = space.random("chapter 1 training")
    kind = LocallyConnected2D if key.architecture == "locally_connected" else keras.layers.Conv2D
    model = build_convnet(kind, settings.channels, rng, use_bias=key.architecture != "bias_free")
    rate = keras.optimizers.schedules.InverseTimeDecay(settings.rate, 1, settings.rate / epochs)
    minimiser = Minimiser(
        lambda inputs, labels, _: cross_entropy(logits_of(model, inputs), labels),
        model.trainable_variables,
        compat.FUSED.SGD(rate, momentum=settings.momentum),
        functools.partial(parseval_step, model, settings.parseval),
    )
    size = _LOCAL_PREDICTION_BATCH if kind is LocallyConnected2D else _PREDICTION_BATCH
    x_train, x_test = tf.constant(x), tf.constant(test[0])

    @tf.function
    def predict(inputs: tf.Tensor) -> tf.Tensor:
        parts = tf.TensorArray(tf.float32, -(-len(inputs) // size), infer_shape=False)
        for part in tf.range(parts.size()):
            tf.autograph.experimental.set_loop_options(parallel_iterations=1)
            parts = parts.write(part, logits_of(model, inputs[part * size : (part + 1) * size]))
        return parts.concat()

    records: list[dict[str, Any]] = []
    for _ in track(range(epochs), f"{key.architecture}, {key.augmentation} {key.fraction:.0%}"):
        minimiser.run(x_train, y, epochs=1, batch_size=settings.batch_size, rng=rng)
        weights = require_finite(model.get_weights(), "--invariance_rate")
        logits, found = predict(x_train).numpy(), spectral_complexity(model)
        margins = mlp.margins(logits, y)
        records.append(
            {
                "train_error": ZERO_ONE.mean(logits, y),
                "test_error": ZERO_ONE.mean(predict(x_test), test[1]),
                "margin": float(margins.mean()),
                "logit_gap": top_two_gap(logits),
                "softmax_gap": top_two_gap(special.softmax(logits, axis=1)),
                "neyshabur": found.neyshabur,
                "bartlett": found.bartlett,
                "norms": [dataclasses.asdict(layer) for layer in found.layers.values()],
            }
        )
        if until is not None and 1 - records[-1]["train_error"] >= until:
            break
    return {
        "epochs": records,
        "weights": weights,
        "margins": margins,
        "input_norm": float(np.linalg.norm(x.reshape(len(x), -1), axis=1).max()),
        "data_digest": digest_arrays([x, y]),
    }
