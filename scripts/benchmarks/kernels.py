"""What each compiled kernel saves by itself, as a share of a job's processor time."""

import argparse
import contextlib
import functools
import time
import warnings
from collections.abc import Callable
from typing import NamedTuple

import keras
import numpy as np
import pandas as pd
from keras import layers

import thesis_repro
from benchmarks import plain_ways
from benchmarks.subjects import mnist_network, workspace
from thesis_repro.networks import mlp

Job = Callable[[], object]


class KernelUse(NamedTuple):
    """A job that uses a kernel, and the plain way to do without it."""

    kernel: str
    title: str
    prepare: Callable[[], Job]  # what it does before returning the job is not timed
    plain_way: Callable[[], contextlib.AbstractContextManager[object]]
    rounds: int = 2


def kernels(options: argparse.Namespace) -> None:
    """Print each job's least processor time with and without its kernel, and the share saved."""
    warnings.simplefilter("ignore")
    for use in USES:
        if options.kernel not in (None, use.kernel):
            continue
        with_kernel = use.prepare()
        with use.plain_way():
            without = use.prepare()
        ours, plain = [], []
        # The least of each leaves out what a first round spends on imports and on Numba.
        for _ in range(use.rounds):
            ours.append(_processor_seconds(with_kernel))
            with use.plain_way():
                plain.append(_processor_seconds(without))
        print(
            f"{use.kernel}, {use.title}: {min(ours):.2f} s, against {min(plain):.2f} s without it: "
            f"saves {1 - min(ours) / min(plain):.0%}"
        )


def _processor_seconds(job: Job) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def _certify_dense() -> Job:
    network = mnist_network()
    model, init = mlp.build_model(network.weights), mlp.build_model(network.initial)
    return lambda: thesis_repro.certify(model, network.problem.x, network.problem.y, init=init)


@functools.cache
def _certify_convolutional() -> Job:
    (images, labels), _ = thesis_repro.load_mnist()
    x, y = images[:2500, :, :, None].astype(np.float32) / 255, labels[:2500]
    keras.utils.set_random_seed(0)
    body = []
    for filters in (16, 32):
        body += [layers.Conv2D(filters, 3, activation="relu"), layers.MaxPool2D()]
    model = keras.Sequential([keras.Input(x.shape[1:]), *body, layers.Flatten(), layers.Dense(10)])
    init = keras.models.clone_model(model)
    init.set_weights(model.get_weights())
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(x, y, epochs=2, verbose=0)
    return lambda: thesis_repro.certify(model, x, y, init=init)


def _train_on_table() -> Job:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(10_000, 20))
    logits = 2 * x[:, 0] * x[:, 1] + 2 * np.sin(3 * x[:, 2]) + np.abs(x[:, 3:8]).sum(axis=1) - 4
    y = (logits + rng.logistic(size=len(x)) > 0).astype(int)
    return lambda: thesis_repro.train(None, pd.DataFrame(x).add_prefix("x"), y)


def _talks_sgd() -> Job:
    from thesis_repro.data_priors.coupling import SgdRun
    from thesis_repro.data_priors.setups import setup_groups

    task = next(setup_groups(workspace(), ["mnist_lenet"]))[0]
    run = SgdRun(task, task.train.subset(slice(5120)), 0.003, 0.95)

    def job() -> None:
        run.follow(np.arange(5120))
        run.error(np.arange(1365))  # as in a whole run, which checks 16,000 for each 60,000

    return job


USES = [
    KernelUse(
        "patches",
        "certify on a convolutional network",
        _certify_convolutional,
        plain_ways.tensorflow_patches,
    ),
    KernelUse("normals", "certify on a dense network", _certify_dense, plain_ways.library_normals),
    KernelUse("sparse_gradients", "the talk's SGD", _talks_sgd, plain_ways.keras_gradients, 3),
    KernelUse("tree_growth", "train on a table", _train_on_table, plain_ways.scikit_learn_trees),
]
