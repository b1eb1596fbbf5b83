"""This module computes the numbers behind Figures 2.1 to 2.5 and Table B.5."""

from functools import partial

from thesis_repro.ch2_variational import posterior_series
from thesis_repro.ch2_variational.loss_profile import loss_profile
from thesis_repro.lab.networks import map_networks, trained_network
from thesis_repro.lab.problems import Selection, load_problem
from thesis_repro.lab.results import Result
from thesis_repro.lab.series import Series, SeriesMaker, risk_complexity
from thesis_repro.lab.workspace import Workspace

BASELINES: tuple[SeriesMaker, ...] = (
    partial(posterior_series.isotropic_series, prior="zero"),
    posterior_series.isotropic_series,
    partial(posterior_series.variational_series, prior="zero"),
    posterior_series.variational_series,
)
DIAGONAL_FORMS = (posterior_series.closed_form_series, posterior_series.oracle_series)
FACTORED_FORMS = (posterior_series.skfac_series, posterior_series.kronecker_series)


def baselines_on_mnist(space: Workspace) -> Result:
    """Return Figure 2.1: isotropic and VI posteriors on MNIST-10, under both priors."""
    return risk_complexity(space, ["mnist10"], BASELINES)


def baselines(space: Workspace) -> Result:
    """Return Figure 2.2: the series of Figure 2.1 on every problem."""
    return risk_complexity(space, space.settings(Selection).datasets, BASELINES)


def loss_profiles(space: Workspace) -> Result:
    """Return Figure 2.3 for the 2-class problems, or for all those chosen if none is one."""
    names = space.settings(Selection).datasets
    shown = [name for name in names if name.endswith("2")]
    if not shown:
        shown = list(names)
    return {"profiles": map_networks(space, partial(loss_profile, space), shown)}


def diagonal_closed_forms(space: Workspace) -> Result:
    """Return Figure 2.4: VI against the closed-form posterior and the oracle prior."""
    makers = (posterior_series.variational_series, *DIAGONAL_FORMS)
    return risk_complexity(space, space.settings(Selection).datasets, makers)


def beyond_mean_field(space: Workspace) -> Result:
    """Return Figure 2.5: the diagonal closed forms against the factored posteriors."""
    makers = (*DIAGONAL_FORMS, posterior_series.floored_oracle_series, *FACTORED_FORMS)
    return risk_complexity(space, space.settings(Selection).datasets, makers)


def running_times(space: Workspace) -> Result:
    """Return Table B.5: each grid that was searched, and the seconds that it took."""
    names = space.settings(Selection).datasets
    tables, totals = zip(*space.map(partial(_times, space), names), strict=True)
    rows = [row for table in tables for row in table]
    return {"rows": rows, "total_seconds": dict(zip(names, totals, strict=True))}


def _times(space: Workspace, name: str) -> tuple[list[Result], float]:
    """Return a problem's rows and total time. Shared work counts in each row, and once in all."""

    def row(make: SeriesMaker) -> Result:
        with space.meter() as spent:
            found = make(space, network)
        return _grid_of(found) | {"seconds": sum(spent.values())}

    with space.meter() as everything:
        with space.meter() as training:
            network = trained_network(space, load_problem(space, name))
        first = {"dataset": name, "method": "training", "seconds": sum(training.values())}
        rows = space.map(row, (*BASELINES, *DIAGONAL_FORMS, *FACTORED_FORMS))
    return [first, *rows], sum(everything.values())


def _grid_of(found: Series) -> Result:
    """Return the size and the ranges of a series's grid."""
    row = {"dataset": found["dataset"], "method": found["method"]}
    if "screening" in found:
        return row | found["screening"]
    for axis in ("beta", "prior_variance"):
        if values := [point[axis] for point in found["points"] if axis in point]:
            row[f"{axis}_range"] = [min(values), max(values)]
    return row | {"posteriors": len(found["points"])}
