"""Steps of ordinary and of variational training."""

import argparse
import functools

import keras
import numpy as np
import tensorflow as tf

from benchmarks.subjects import mnist_network, workspace
from benchmarks.timing import Skipped, median_seconds
from thesis_repro.ch1_spectral.convnet import build_convnet
from thesis_repro.ch2_variational.variational_fit import as_stochastic
from thesis_repro.gibbs.mean_field import MeanField
from thesis_repro.networks import compat
from thesis_repro.networks.locally_connected import LocallyConnected2D
from thesis_repro.networks.training import Minimiser, cross_entropy


def vi(_: argparse.Namespace) -> None:
    space, network = workspace(), mnist_network()
    x, y, batch, draws = network.problem.x, network.problem.y, 500, 30
    tasks, noise = {}, {}
    for estimator in ("flipout", "local"):
        rng = space.random("benchmark")
        objective = MeanField(
            as_stochastic(network.weights, x),
            prior_variance=0.002,
            kl_weight=1 / len(y),
            estimator=estimator,
            rng=rng,
        )
        gradients = []
        for draw in range(draws):
            with tf.GradientTape() as tape:
                loss = objective.loss([x[:batch]], y[:batch], tf.constant([0, draw], tf.int64))
            gradients.append(tape.gradient(loss, objective.log_deviations[0]).numpy())
        noise[estimator] = float(np.var(gradients, axis=0).sum())
        run = objective.minimiser(0.1).run
        tasks[estimator] = functools.partial(run, [x], y, epochs=1, batch_size=batch, rng=rng)
    seconds = median_seconds(tasks)
    print(
        f"VI epoch in batches of {batch}: Flipout {seconds['flipout']:.2f} s, local "
        f"reparameterisation {seconds['local']:.2f} s ({seconds['flipout'] / seconds['local']:.2f} "
        f"to 1); variance of the first gradient {noise['flipout'] / noise['local']:.1f} to 1"
    )


def local(_: argparse.Namespace) -> None:
    space = workspace()
    if compat.KERAS_MAJOR != 2:
        raise Skipped("only Keras 2 has a layer to compare with")
    rng, batch, steps = space.random("benchmark"), 32, 20
    x = rng.random((batch * steps, 32, 32, 3), np.float32)
    y = rng.integers(10, size=len(x), dtype=np.int32)
    tasks = {}
    for name, kind in (("ours", LocallyConnected2D), ("theirs", keras.layers.LocallyConnected2D)):
        model = build_convnet(kind, (32, 64), rng)
        minimiser = Minimiser(
            lambda x, y, _, model=model: cross_entropy(model(x), y),  # type: ignore[misc]
            model.trainable_variables,
            compat.FUSED.SGD(0.01, momentum=0.9),
        )
        tasks[name] = functools.partial(minimiser.run, x, y, epochs=1, batch_size=batch, rng=rng)
    ours, theirs = (seconds / steps for seconds in median_seconds(tasks).values())
    print(
        f"Locally connected step on {batch} images: {ours * 1000:.0f} ms, against "
        f"{theirs * 1000:.0f} ms for Keras 2's default: {theirs / ours:.1f} times faster"
    )
