"""The Monte Carlo engines, in plain forward passes."""

import argparse
import functools
import json

import numpy as np
import tensorflow as tf

from benchmarks.subjects import LENET, MNIST, mnist_network, workspace
from benchmarks.timing import median_seconds, over_products
from thesis_repro.ch2_variational import closed_forms, curvature
from thesis_repro.data_priors.setups import setup_groups
from thesis_repro.gibbs.families import FAMILIES, families
from thesis_repro.gibbs.keras_engine import Plan, estimate, gibbs
from thesis_repro.gibbs.layer_gaussian import layer_gaussians
from thesis_repro.gibbs.model_curvature import model_curvature
from thesis_repro.gibbs.posterior import isotropic
from thesis_repro.lab.dense_engine import estimate_risks
from thesis_repro.networks import mlp

GRID = 20
# For each posterior: its own products, and its share of the first layer's.
_LATER, _ROTATIONS = sum(MNIST[1:]), 2 * 300**2
_PRODUCTS = {
    "isotropic": _LATER + MNIST[0] / GRID,
    "skfac": _LATER + _ROTATIONS + (MNIST[0] + 784**2) / GRID,
    "diagonal": _LATER + sum(MNIST) + MNIST[0] / GRID,
}


def engine(_: argparse.Namespace) -> None:
    space, network = workspace(), mnist_network()
    x, y, mean = network.problem.x, network.problem.y, network.weights
    rng, model = space.random("benchmark"), mlp.build_model(mean)
    diagonal = closed_forms.diagonal_family(mean, curvature.sampled_fisher(space, network)[0])
    skfac = closed_forms.skfac_family(mean, curvature.input_spectra(space, network))
    variances = np.geomspace(0.001, 0.1, GRID).tolist()
    grids = {
        "isotropic": [isotropic(mean, v) for v in variances],
        "skfac": [skfac.posterior(0.01, [v] * len(mean)) for v in variances],
        "diagonal": [diagonal.posterior(1e-5, [v] * len(mean)) for v in variances],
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
        floor = over_products(each, len(y) * _PRODUCTS[name])
        print(f"  {name:<10} {each:.3f} s = {each / unit:.2f} passes; {floor}")
    print(f"  a loop of whole-network draws: {loop / 3600:.1f} h (extrapolated from single draws)")
    print(json.dumps({name: round(seconds[name] / GRID / unit, 3) for name in grids}))


def lenet(_: argparse.Namespace) -> None:
    space = workspace()
    setup = next(setup_groups(space, ["mnist_lenet"]))[0]
    examples, noisy, rng = setup.train.subset(slice(5000)), setup.network, space.random("benchmark")
    (x,), model = examples.inputs(slice(None)), noisy.classifier.model
    still = layer_gaussians(isotropic(noisy.mean, 1e-20))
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
    seconds = median_seconds({**plain, **passes}, rounds=5)
    unit = min(seconds[name] for name in plain)
    print(f"LeNet, forward pass over {len(x):,} examples: {unit:.3f} s. One posterior, N = n:")
    for name in passes:
        print(f"  {name:<10} {seconds[name]:.3f} s = {seconds[name] / unit:.2f} passes")
    print(f"  isotropic: {over_products(seconds['isotropic'], len(x) * sum(LENET))}")
