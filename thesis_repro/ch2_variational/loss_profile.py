"""This module measures the loss along random lines through the trained weights (Figure 2.3)."""

from collections.abc import Sequence

import numpy as np

from thesis_repro.ch2_variational.settings import Isotropic, LossProfile
from thesis_repro.lab.descent import mean_cross_entropy
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.results import Result
from thesis_repro.lab.settings import log_grid
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.progress import track
from thesis_repro.store.cache import Values


def random_direction(weights: mlp.Weights, rng: np.random.Generator) -> mlp.Weights:
    """Return a uniformly random direction of unit length in the space of the weights."""
    parts = [rng.standard_normal(layer.shape, np.float32) for layer in weights]
    norm = float(np.sqrt(sum(np.sum(part**2) for part in parts)))
    return [part / norm for part in parts]


def losses_along(
    weights: mlp.Weights,
    direction: mlp.Weights,
    offsets: Sequence[float],
    x: np.ndarray,
    y: np.ndarray,
) -> list[float]:
    """Return the mean cross-entropy at weights + offset * direction."""
    # The first layer, most of the work, is linear in the offset.
    base, slope = (x @ layers[0][:-1] + layers[0][-1] for layers in (weights, direction))
    losses = []
    for offset in track(offsets, "loss along a direction"):
        rest = [w + offset * v for w, v in zip(weights[1:], direction[1:], strict=True)]
        logits = mlp.activations(rest, np.maximum(base + offset * slope, 0))[-1]
        losses.append(mean_cross_entropy(logits, y))
    return losses


def explained_by_quadratic(offsets: Sequence[float], losses: Sequence[float]) -> float:
    """Return the share of the losses' variance that the least-squares parabola explains."""
    residuals = np.asarray(losses) - np.polyval(np.polyfit(offsets, losses, 2), offsets)
    return float(1 - residuals.var() / np.var(losses))


def loss_profile(space: Workspace, network: TrainedNetwork) -> Result:
    """Return one panel of Figure 2.3: the losses, and the radii of three isotropic posteriors."""
    settings = space.settings(LossProfile)
    problem = network.problem
    offsets = np.linspace(-settings.reach, settings.reach, 2 * settings.steps + 1).tolist()

    def compute() -> Values:
        rng = space.random("directions", problem.name)
        directions = [random_direction(network.weights, rng) for _ in range(settings.directions)]
        data = problem.x, problem.y
        return {"losses": [losses_along(network.weights, v, offsets, *data) for v in directions]}

    losses = space.cached("loss_profile", [network.digest, settings.as_flags()], compute)["losses"]
    size = sum(layer.size for layer in network.weights)
    return {
        "dataset": problem.name,
        "offsets": offsets,
        "losses": losses,
        "r_squared": [explained_by_quadratic(offsets, curve) for curve in losses],
        # Thesis 2.4: an isotropic Gaussian lies near the sphere of radius deviation * sqrt(d).
        "radii": [
            {"deviation": deviation, "radius": deviation * size**0.5}
            for deviation in log_grid(space.settings(Isotropic).deviation_range, 3)
        ],
    }
