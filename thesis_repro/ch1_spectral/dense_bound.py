"""This module gives Figure 1's spectral bound.

It hides a constant and ignores biases, so it is never a certificate.
"""

import numpy as np

from thesis_repro.bounds.published import published_spectral
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.series import Series, point, series
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.networks.norms import dense_norms, neyshabur_complexity
from thesis_repro.store.cache import Values


def spectral_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Return thesis (1.2) with constant 1: margin loss + B l sqrt(r) R / (margin sqrt(n))."""
    problem, weights = network.problem, network.weights

    def compute() -> Values:
        margins = mlp.margins(mlp.logits_of(weights, problem.x), problem.y)
        return {
            "margin": float(margins.mean()),
            "margin_loss": float(np.mean(margins <= margins.mean())),
            "input_norm": float(np.linalg.norm(problem.x, axis=1).max()),
            "spectral_complexity": neyshabur_complexity([dense_norms(w[:-1]) for w in weights]),
        }

    values = space.cached("spectral", network.digest, compute)
    if values["margin"] <= 0:
        # (1.2) needs a positive margin, which a barely trained network lacks.
        return series(problem, "spectral", [])
    width = max(layer.shape[1] for layer in weights)
    bound = published_spectral(**values, depth=len(weights), width=width, n=len(problem.y))
    return series(problem, "spectral", [point(values["margin_loss"], bound, None, **values)])
