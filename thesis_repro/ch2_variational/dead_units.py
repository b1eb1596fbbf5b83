"""This module shows why the oracle of Figure 2.4 errs at the rate of chance on CIFAR.

A unit that is never active has no curvature, so (2.7) gives its weights all but unlimited noise.
The quadratic objective sees no cost in that, but the noise switches the unit back on. The test is
to apply the oracle's noise to those flat weights alone, and then to all the others alone.
"""

import functools
from collections.abc import Sequence

import numpy as np

from thesis_repro.ch2_variational import closed_forms, curvature
from thesis_repro.ch2_variational.settings import DeadUnits, Oracle
from thesis_repro.gibbs.posterior import Gaussian, diagonal
from thesis_repro.lab.networks import TrainedNetwork, map_networks
from thesis_repro.lab.results import Result
from thesis_repro.lab.screening import screening_risks
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.store.cache import Values

# A Gaussian needs some variance, and this one changes no prediction.
_SILENT = 1e-16


def oracle_noise(space: Workspace) -> Result:
    """Return each problem's dead units, and the risk under each part of the oracle's noise."""
    settings = space.settings(DeadUnits)
    with space.varied({"cifar_epochs": settings.cifar_epochs}):
        problems = map_networks(space, functools.partial(_diagnosis, space), settings.datasets)
    return {"problems": problems}


def dead_shares(weights: mlp.Weights, x: np.ndarray) -> list[float]:
    """Return the share of each hidden layer's units that no example activates."""
    _, *hidden, _ = mlp.activations(weights, x)
    return [float(np.mean(layer.max(axis=0) <= 0)) for layer in hidden]


def noise_only_on(posterior: Gaussian, chosen: Sequence[np.ndarray]) -> Gaussian:
    """Return a diagonal posterior with its noise taken off every weight that is not chosen."""
    pairs = zip(chosen, posterior.covariances, strict=True)
    return diagonal(posterior.mean, [np.where(mask, own.variances, _SILENT) for mask, own in pairs])


def _diagnosis(space: Workspace, network: TrainedNetwork) -> Result:
    """Return one problem's shares, and a row of risks for each weight of the KL."""
    settings = space.settings(DeadUnits)
    floor = min(space.settings(Oracle).floors)
    problem = network.problem
    fisher, _ = curvature.sampled_fisher(space, network)
    flat = [layer < floor for layer in fisher]

    def row(kl_weight: float) -> dict[str, float]:
        whole, _ = closed_forms.oracle_pair(
            network.weights, network.initial, fisher, kl_weight, floor
        )
        parts = noise_only_on(whole, flat), noise_only_on(whole, [~mask for mask in flat])
        risks = screening_risks(space, problem, [whole, *parts], settings.size)
        return {"kl_weight": kl_weight} | dict(zip(("all", "flat", "others"), risks, strict=True))

    def compute() -> Values:
        return {
            "dead_shares": dead_shares(network.weights, problem.x),
            "flat_share": float(np.mean(np.concatenate([mask.ravel() for mask in flat]))),
            "risks": [row(kl_weight) for kl_weight in sorted(set(settings.kl_weights))],
        }

    key = [network.digest, floor, settings.kl_weights, settings.size]
    about = {"dataset": problem.name, "classes": problem.classes}
    return about | {"train_error": network.train_error} | space.cached("dead_units", key, compute)
