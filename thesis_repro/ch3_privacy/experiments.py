"""This module computes Figures 3.1, 3.2, 3.4, C.2 and C.3, and Tables 3.1 to 3.3."""

from collections.abc import Callable, Sequence

from thesis_repro.ch2_variational.posterior_series import isotropic_series
from thesis_repro.ch3_privacy import last_layer, optimised_posterior
from thesis_repro.ch3_privacy.engines import engine_of
from thesis_repro.ch3_privacy.private_runs import private_series, tuned_series
from thesis_repro.ch3_privacy.settings import Refined
from thesis_repro.ch3_privacy.synthetic import phase_diagram, transition_at
from thesis_repro.lab.networks import TrainedNetwork, map_networks
from thesis_repro.lab.problems import Problem, Selection, load_problem
from thesis_repro.lab.results import Result, Row, knee
from thesis_repro.lab.series import Series, risk_complexity, untrained
from thesis_repro.lab.workspace import Workspace

_POSTERIORS = (
    optimised_posterior.optimised_series,
    optimised_posterior.unoptimised_series,
    optimised_posterior.optimised_without_chernoff,
    optimised_posterior.unoptimised_without_chernoff,
)


def private_against_isotropic(space: Workspace) -> Result:
    """Return Figure 3.1: the private networks beside chapter 2's isotropic posteriors."""
    makers = (isotropic_series, untrained(private_series))
    return risk_complexity(space, space.settings(Selection).datasets, makers)


def optimised_against_prior(space: Workspace) -> Result:
    """Return Figure C.2: the private networks beside the posteriors that start from them."""
    return _with_posteriors(space, private_series)


def private_last_layer(space: Workspace) -> Result:
    """Return Figure 3.4: the private networks beside a private last layer."""
    makers = (untrained(private_series), last_layer.last_layer_series)
    return risk_complexity(space, space.settings(Selection).datasets, makers)


def best_private_bounds(space: Workspace) -> Result:
    """Return the series behind Table 3.1. Each series has a delta of its own."""
    return _with_posteriors(space, private_series, tuned_series)


def first_latent_pictures(space: Workspace) -> Result:
    """Return Figure 3.2: the chosen problems that have 10 classes, or all if none has."""
    names = space.settings(Selection).datasets
    ten_classes = [name for name in names if name.endswith("10")]
    return _latent_pictures(space, ten_classes or names)


def all_latent_pictures(space: Workspace) -> Result:
    """Return Figure C.3: the last layer's inputs on every chosen problem."""
    return _latent_pictures(space, space.settings(Selection).datasets)


def generative_against_discriminative(space: Workspace) -> Result:
    """Return Table 3.2: the training errors of both last layers, with each way to invert."""

    def row(network: TrainedNetwork) -> Row:
        return {
            "dataset": network.problem.name,
            **last_layer.generative_errors(space, network),
            **last_layer.discriminative_error(space, network),
        }

    return {"rows": map_networks(space, row, space.settings(Selection).datasets)}


def predicted_complexities(space: Workspace) -> Result:
    """Return Table 3.3. Its prediction is half the epsilon at which the synthetic task fails."""
    transition = phase_diagram(space)["transition"]

    def row(network: TrainedNetwork) -> Row:
        dimension = last_layer.dimension(space, network)
        critical = transition_at(transition, dimension)
        risk, complexity = knee(last_layer.last_layer_series(space, network)["points"])
        return {
            "dataset": network.problem.name,
            "dimension": dimension,
            "predicted": None if critical is None else critical / 2,
            "complexity": complexity,
            "knee_risk": risk,
            "engine": engine_of(space),
        }

    return {"rows": map_networks(space, row, space.settings(Selection).datasets)}


def _with_posteriors(space: Workspace, *priors: Callable[[Workspace, Problem], Series]) -> Result:
    """Return these series and the thesis's posteriors on every problem, and ours on some."""
    names = space.settings(Selection).datasets
    result = risk_complexity(space, names, [untrained(make) for make in (*priors, *_POSTERIORS)])

    def refined(name: str) -> Series:
        return optimised_posterior.refined_series(space, load_problem(space, name))

    wanted = space.settings(Refined).datasets
    result["series"] += space.map(refined, [name for name in names if name in wanted])
    return result


def _latent_pictures(space: Workspace, names: Sequence[str]) -> Result:
    """Return one panel of two classes for each of these problems."""

    def panel(network: TrainedNetwork) -> Row:
        return {"dataset": network.problem.name, **last_layer.clouds(space, network)}

    return {"panels": map_networks(space, panel, names)}
