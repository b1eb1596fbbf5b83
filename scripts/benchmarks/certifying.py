"""What `certify` costs: beside the training before it, and as a whole command."""

import argparse
import functools
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np
from keras import layers

import thesis_repro
from benchmarks.commands import show
from benchmarks.subjects import MNIST, mnist_network
from benchmarks.timing import Run, environment, run_command
from thesis_repro.networks import mlp

_ROUNDS = 3
_EXAMPLE = (12**2 * 25 * 16, 10**2 * 144 * 32, 800 * 10)  # the convolutional example's layers


def against_fit(_: argparse.Namespace) -> None:
    """Print the times of the README's `certify` call, over those of the `fit` before it."""
    program = [sys.executable, str(Path(__file__).with_name("readme_model.py"))]
    run = functools.partial(subprocess.run, env=environment(None), capture_output=True, check=True)
    rounds = [json.loads(run(program).stdout) for _ in range(_ROUNDS)]
    for kind in rounds[0]["fit"]:
        fit, certify = (
            statistics.median(each[step][kind] for each in rounds) for step in ("fit", "certify")
        )
        print(f"certify: {certify:.1f} s {kind}, against {fit:.1f} s for fit: {certify / fit:.2f}")
    print(f"  its bounds: {_listed(rounds[0]['bounds'])}")


def dense(options: argparse.Namespace) -> None:
    """Time the command on the thesis's MNIST network."""
    network = mnist_network()
    model, init = mlp.build_model(network.weights), mlp.build_model(network.initial)
    # The first layer once. The later ones take 5 products in each of the leader's 3 passes, and 6
    # for the other families together. The search has about 45 trials, and two curvatures.
    estimate = 50_000 * (3 * MNIST[0] + 784**2 + 21 * sum(MNIST[1:]))
    search = 45 * 3000 * 3 * sum(MNIST[1:]) + 2 * 3000 * 6 * sum(MNIST)
    data = network.problem.x, network.problem.y
    _time_command("certify, dense", model, init, data, options.against, estimate + search)


def convolutional(options: argparse.Namespace) -> None:
    """Time the command on the network of examples/convolutional.py, after an epoch of Adam."""
    keras.utils.set_random_seed(0)
    data, _ = thesis_repro.load_mnist()
    model = keras.Sequential(
        [
            keras.Input((28, 28, 1)),
            layers.Rescaling(1 / 255),
            layers.Conv2D(16, 5, strides=2, activation="relu"),
            layers.Conv2D(32, 3, activation="relu"),
            layers.MaxPool2D(),
            layers.Flatten(),
            layers.Dropout(0.2),
            layers.Dense(10),
        ]
    )
    init = keras.models.clone_model(model)
    init.set_weights(model.get_weights())
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(*data, batch_size=128, verbose=0)
    # Each example has its own second kernel and its own input to the head, which are both rotated.
    rotations = 145 * 32 * (145 + 32) + 801**2
    products = 60_000 * (sum(_EXAMPLE) + rotations) + 30 * 1000 * sum(_EXAMPLE)
    _time_command("certify, convolutional", model, init, data, options.against, products)


def _time_command(
    title: str,
    model: keras.Model,
    init: keras.Model,
    data: tuple[np.ndarray, np.ndarray],
    commit: str,
    multiplications: float,
) -> None:
    """Print the command's median time beside that commit's, and the bounds of both."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model.save(str(folder / "model.keras"))
        init.save(str(folder / "init.keras"))
        np.savez(folder / "data.npz", x=data[0], y=data[1])
        arguments = ["certify", "--model=model.keras", "--init=init.keras", "--data=data.npz"]
        sides = {"before": commit, "now": None}
        runs: dict[str, list[Run]] = {side: [] for side in sides}
        for _ in range(_ROUNDS):
            for side, version in sides.items():
                runs[side].append(run_command([*arguments, f"--out={side}"], version, folder))
        medians = [Run(*map(statistics.median, zip(*own, strict=True))) for own in runs.values()]
        show(title, medians, commit, multiplications)
        for side in sides:
            ledgers = json.loads((folder / side / "certificate.json").read_text())["certificates"]
            print(f"  bounds {side}: {_listed([ledger['bound'] for ledger in ledgers])}")


def _listed(bounds: list[float]) -> str:
    return ", ".join(f"{bound:.2%}" for bound in bounds)
