"""Speed, as ratios from one run, on the thesis's networks. Run it as scripts/benchmark."""

import functools
import json
import statistics
import sys
import time
from collections.abc import Callable, Mapping

import numpy as np

from thesis_repro.cli.flags import parse
from thesis_repro.startup import import_tensorflow

import_tensorflow()

import keras
import tensorflow as tf

from thesis_repro.bounds.accounting import Mechanism
from thesis_repro.ch1_spectral.convnet import build_convnet
from thesis_repro.ch2_variational import closed_forms, curvature
from thesis_repro.ch2_variational.mean_field import MeanField
from thesis_repro.data_priors.tasks import task_groups
from thesis_repro.dp.dense import train_privately
from thesis_repro.dp.sgd import Recipe
from thesis_repro.gibbs.engine import estimate_risks
from thesis_repro.gibbs.families import FAMILIES, families
from thesis_repro.gibbs.model_curvature import model_curvature
from thesis_repro.gibbs.model_engine import Plan, estimate, gibbs
from thesis_repro.gibbs.posterior import isotropic
from thesis_repro.gibbs.spread import spreads_of
from thesis_repro.lab.networks import TrainedNetwork, trained_network
from thesis_repro.lab.problems import load_problem
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import compat, mlp
from thesis_repro.networks.locally_connected import LocallyConnected2D
from thesis_repro.networks.training import Minimiser, cross_entropy

GRID = 20


def median_seconds(tasks: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """Time the tasks in turn, so that a drift in the machine's speed falls on all of them."""
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(rounds + 1):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            times[name].append(time.perf_counter() - start)
    # The first round compiles.
    return {name: statistics.median(values[1:]) for name, values in times.items()}


def engine(space: Workspace, network: TrainedNetwork) -> None:
    x, y, mean = network.problem.x, network.problem.y, network.weights
    rng, model = space.random("benchmark"), mlp.build_model(mean)
    fisher, _ = curvature.sampled_fisher(space, network)
    spectra = curvature.input_spectra(space, network)
    variances = np.geomspace(0.001, 0.1, GRID).tolist()
    grids = {
        "isotropic": [isotropic(mean, v) for v in variances],
        "skfac": [
            closed_forms.kronecker_posterior(mean, spectra, None, 0.01, v) for v in variances
        ],
        "diagonal": [closed_forms.diagonal_posterior(mean, fisher, 1e-5, v) for v in variances],
    }
    predict = tf.function(lambda inputs: tf.argmax(model(inputs), axis=1))

    def forward(batch: int) -> list[np.ndarray]:
        return [predict(x[start : start + batch]).numpy() for start in range(0, len(x), batch)]

    def whole_network_draw() -> None:
        model.set_weights(mlp.split_biases(grids["isotropic"][0].sample(rng)))
        forward(2500)

    plain = {f"batch {size}": functools.partial(forward, size) for size in (1000, 2500, 5000)}
    sweeps = {
        name: functools.partial(estimate_risks, grid, x, y, passes=1, rng=rng)
        for name, grid in grids.items()
    }
    seconds = median_seconds({**plain, **sweeps, "draw": whole_network_draw}, rounds=5)
    fastest = min(plain, key=lambda name: seconds[name])
    unit, loop = seconds[fastest], seconds["draw"] * len(y)
    print(f"Plain forward pass over {len(y):,} examples: {unit:.3f} s ({fastest}, the fastest)")
    print(f"Each posterior in a grid of {GRID}, at N = {len(y):,}:")
    for name in grids:
        each = seconds[name] / GRID
        print(f"  {name:<10} {each:.3f} s = {each / unit:.2f} passes")
    print(f"  a loop of whole-network draws: {loop / 3600:.1f} h (extrapolated from single draws)")
    print(json.dumps({name: round(seconds[name] / GRID / unit, 3) for name in grids}))


def lenet(space: Workspace, network: TrainedNetwork) -> None:
    task = next(task_groups(space, ["mnist_lenet"]))[0]
    examples, noisy, rng = task.train.subset(slice(5000)), task.network, space.random("benchmark")
    (x,), model = examples.inputs(slice(None)), noisy.classifier.model
    still = spreads_of(isotropic(noisy.mean, 1e-20))
    found = model_curvature(noisy, noisy.features_of(examples.subset(slice(200))), still, rng)
    predict = tf.function(lambda inputs: tf.argmax(model(inputs), axis=1))

    def forward(batch: int) -> list[np.ndarray]:
        return [predict(x[start : start + batch]).numpy() for start in range(0, len(x), batch)]

    plain = {f"batch {size}": functools.partial(forward, size) for size in (50, 250, 1000)}
    passes = {}
    for family in families(noisy.mean, found, tuple(FAMILIES)):
        posterior = family.posterior(1e-5, [1e-3] * len(found))
        predictors = gibbs(noisy, [posterior], Plan(1), rng)
        passes[family.name] = functools.partial(estimate, predictors, examples)
    seconds = median_seconds({**plain, **passes})
    unit = min(seconds[name] for name in plain)
    print(f"LeNet, forward pass over {len(x):,} examples: {unit:.3f} s. One posterior, N = n:")
    for name in passes:
        print(f"  {name:<10} {seconds[name]:.3f} s = {seconds[name] / unit:.2f} passes")


def dp_sgd(space: Workspace, network: TrainedNetwork) -> None:
    if not compat.HAS_TF_PRIVACY:
        print("DP-SGD: skipped, because only the thesis stack has TF-Privacy to compare with.")
        return
    from tensorflow_privacy.privacy.optimizers.dp_optimizer_keras import DPKerasSGDOptimizer

    x, y, batch, steps = network.problem.x, network.problem.y, 250, 200
    recipe = Recipe(Mechanism(3.0, batch / len(y), steps), rate=0.15)
    model = mlp.build_model(network.initial)
    model.compile(
        DPKerasSGDOptimizer(recipe.clip, 3.0, num_microbatches=batch, learning_rate=recipe.rate),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction="none"),
    )
    seconds = median_seconds(
        {
            "ours": lambda: train_privately(
                network.initial, x, y, recipe, space.random("benchmark")
            ),
            "theirs": lambda: model.train_on_batch(x[:batch], y[:batch]),
        }
    )
    ours, theirs = seconds["ours"] / steps, seconds["theirs"]
    print(
        f"DP-SGD step on {batch} examples: {ours * 1000:.1f} ms, against {theirs * 1000:.0f} ms "
        f"for DPKerasSGDOptimizer: {theirs / ours:.0f} times faster"
    )


def vi(space: Workspace, network: TrainedNetwork) -> None:
    x, y, batch, draws = network.problem.x, network.problem.y, 500, 30
    tasks, noise = {}, {}
    for estimator in ("flipout", "local"):
        rng = space.random("benchmark")
        objective = MeanField(
            network.weights,
            prior_variance=0.002,
            kl_weight=1 / len(y),
            estimator=estimator,
            rng=rng,
        )
        gradients = []
        for draw in range(draws):
            with tf.GradientTape() as tape:
                loss = objective.loss(x[:batch], y[:batch], tf.constant([0, draw], tf.int64))
            gradients.append(tape.gradient(loss, objective.log_deviations[0]).numpy())
        noise[estimator] = float(np.var(gradients, axis=0).sum())
        run = objective.minimiser(0.1).run
        tasks[estimator] = functools.partial(run, x, y, epochs=1, batch_size=batch, rng=rng)
    seconds = median_seconds(tasks)
    print(
        f"VI epoch in batches of {batch}: Flipout {seconds['flipout']:.2f} s, local "
        f"reparameterisation {seconds['local']:.2f} s ({seconds['flipout'] / seconds['local']:.2f} "
        f"to 1); variance of the first gradient {noise['flipout'] / noise['local']:.1f} to 1"
    )


def local(space: Workspace, network: TrainedNetwork) -> None:
    if compat.KERAS_MAJOR != 2:
        print("Locally connected: skipped, because only Keras 2 has a layer to compare with.")
        return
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


def main(names: list[str]) -> None:
    benchmarks = {"dp_sgd": dp_sgd, "vi": vi, "local": local, "lenet": lenet, "engine": engine}
    if unknown := set(names) - set(benchmarks):
        print(
            f"No benchmark {unknown.pop()!r}: use {', '.join(benchmarks)}.",
            file=sys.stderr,
        )
        sys.exit(2)
    space = Workspace(parse([]).cache_dir)
    network = trained_network(space, load_problem(space, "mnist10"))
    for name in names or benchmarks:
        benchmarks[name](space, network)


if __name__ == "__main__":
    main(sys.argv[1:])
