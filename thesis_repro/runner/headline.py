"""This module computes Figure 1, which is one slice through all three chapters."""

from thesis_repro.ch1_spectral.dense_bound import spectral_series
from thesis_repro.ch2_variational.one_draw import drawn_series
from thesis_repro.ch2_variational.posterior_series import isotropic_series, skfac_series
from thesis_repro.ch3_privacy.private_runs import private_series
from thesis_repro.lab.problems import load_problem
from thesis_repro.lab.results import Result
from thesis_repro.lab.series import risk_complexity
from thesis_repro.lab.workspace import Workspace


def all_chapters_on_mnist(space: Workspace) -> Result:
    """Return Figure 1: each chapter's bounds on MNIST-10."""
    makers = (spectral_series, isotropic_series, skfac_series, drawn_series)
    # The private runs need no trained network, so workers may start on them during its training.
    parts = (
        lambda: private_series(space, load_problem(space, "mnist10")),
        lambda: risk_complexity(space, ["mnist10"], makers),
    )
    private, plot = space.map(lambda part: part(), parts)
    return plot | {"series": [*plot["series"], private]}
