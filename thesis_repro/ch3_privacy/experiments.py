"""Figures 3.1 to 3.4, C.2 and C.3, and Tables 3.1 to 3.3."""

from collections.abc import Callable, Sequence
from typing import Any

from thesis_repro.ch2_variational.posterior_series import isotropic_series
from thesis_repro.ch3_privacy import last_layer
from thesis_repro.ch3_privacy.optimised_posterior import optimised_series, refined_series
from thesis_repro.ch3_privacy.private_runs import private_series, tuned_series
from thesis_repro.ch3_privacy.synthetic import phase_diagram, transition_at
from thesis_repro.lab.networks import TrainedNetwork, map_networks
from thesis_repro.lab.problems import Selection
from thesis_repro.lab.results import knee
from thesis_repro.lab.series import risk_complexity, untrained
from thesis_repro.lab.workspace import Workspace


def private_against_isotropic(space: Workspace) -> dict[str, Any]:
    makers = (isotropic_series, untrained(private_series))
    return risk_complexity(space, space.settings(Selection).datasets, makers)


def optimised_against_prior(space: Workspace) -> dict[str, Any]:
    makers = [*map(untrained, (private_series, optimised_series, refined_series))]
    return risk_complexity(space, space.settings(Selection).datasets, makers)


def private_last_layer(space: Workspace) -> dict[str, Any]:
    makers = (untrained(private_series), last_layer.last_layer_series)
    return risk_complexity(space, space.settings(Selection).datasets, makers)


def best_private_bounds(space: Workspace) -> dict[str, Any]:
    """The series behind Table 3.1. Each series has a delta of its own."""
    makers = [*map(untrained, (private_series, tuned_series, optimised_series, refined_series))]
    return risk_complexity(space, space.settings(Selection).datasets, makers)


def first_latent_pictures(space: Workspace) -> dict[str, Any]:
    """The 10-class problems; without one among --datasets, those named."""
    names = space.settings(Selection).datasets
    return _latent_pictures(space, [name for name in names if name.endswith("10")] or names)


def all_latent_pictures(space: Workspace) -> dict[str, Any]:
    return _latent_pictures(space, space.settings(Selection).datasets)


def generative_against_discriminative(space: Workspace) -> dict[str, Any]:
    return {"rows": _each(space, last_layer.linear_errors, space.settings(Selection).datasets)}


def predicted_complexities(space: Workspace) -> dict[str, Any]:
    """Table 3.3. The prediction is half the epsilon at which the synthetic task breaks down."""
    transition = phase_diagram(space)["transition"]

    def row(space: Workspace, network: TrainedNetwork) -> dict[str, Any]:
        dimension = last_layer.dimension(space, network)
        critical = transition_at(transition, dimension)
        return {
            "dimension": dimension,
            "predicted": critical and critical / 2,
            "complexity": knee(last_layer.last_layer_series(space, network)["points"])[1],
        }

    return {"rows": _each(space, row, space.settings(Selection).datasets)}


def _latent_pictures(space: Workspace, names: Sequence[str]) -> dict[str, Any]:
    return {"panels": _each(space, last_layer.clouds, names)}


def _each(
    space: Workspace, measure: Callable[..., dict[str, Any]], names: Sequence[str]
) -> list[dict[str, Any]]:
    return map_networks(space, lambda n: {"dataset": n.problem.name, **measure(space, n)}, names)
