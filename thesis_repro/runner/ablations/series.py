"""This module computes single series of a figure, for the claims that read no others."""

from functools import partial

from thesis_repro.ch1_spectral.dense_bound import spectral_series
from thesis_repro.ch2_variational import posterior_series
from thesis_repro.ch3_privacy import optimised_posterior
from thesis_repro.ch3_privacy.last_layer import last_layer_series
from thesis_repro.ch3_privacy.private_runs import private_series
from thesis_repro.lab.networks import trained_network
from thesis_repro.lab.problems import Selection, load_problem
from thesis_repro.lab.results import Result
from thesis_repro.lab.series import Series, SeriesMaker, risk_complexity
from thesis_repro.lab.workspace import Workspace

_OF_NETWORK: dict[str, SeriesMaker] = {
    "spectral": spectral_series,
    "isotropic_zero": partial(posterior_series.isotropic_series, prior="zero"),
    "isotropic_init": posterior_series.isotropic_series,
    "vi_zero": partial(posterior_series.variational_series, prior="zero"),
    "vi_init": posterior_series.variational_series,
    "closed_form": posterior_series.closed_form_series,
    "oracle_diagonal": posterior_series.oracle_series,
    "skfac": posterior_series.skfac_series,
    "dp_sgd_last_layer": last_layer_series,
}
_OF_PROBLEM = {
    "dp_sgd": private_series,
    "dp_sgd_optimised": optimised_posterior.optimised_series,
    "dp_sgd_unoptimised": optimised_posterior.unoptimised_series,
    "dp_sgd_optimised_no_chernoff": optimised_posterior.optimised_without_chernoff,
}


def some_series(space: Workspace, dataset: str, *methods: str) -> Result:
    """Return a result that has only these series, on one data set."""
    problem = load_problem(space, dataset)

    def make(method: str) -> Series:
        if method in _OF_PROBLEM:
            return _OF_PROBLEM[method](space, problem)
        return _OF_NETWORK[method](space, trained_network(space, problem))

    return {"series": space.map(make, methods)}


def last_layers(space: Workspace) -> Result:
    """Return Figure 3.4 without its whole private networks."""
    return risk_complexity(space, space.settings(Selection).datasets, [last_layer_series])
