"""This module certifies one network that is drawn from the best sK-FAC posterior."""

from thesis_repro.bounds.choices import draws_union
from thesis_repro.bounds.unions import PriorGrid
from thesis_repro.ch2_variational import posterior_series
from thesis_repro.ch2_variational.settings import DrawnNetworks
from thesis_repro.gibbs.draws import draw
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.screening import GridCell
from thesis_repro.lab.series import Series, ledger, point, series
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.progress import track
from thesis_repro.store.cache import Values


def drawn_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Return the best draw as a series of one point. It pays for every draw and prior variance."""
    problem = network.problem
    count = space.settings(DrawnNetworks).count
    points = posterior_series.skfac_series(space, network)["points"]
    best = min(points, key=lambda each: each["certificate"]["bound"])
    candidate = GridCell(best["kl_weight"], best["prior_variance"])
    grid = posterior_series.skfac_grid(space, network)

    def compute() -> Values:
        posterior, _ = grid.build(candidate)
        prior_variances = [candidate.level] * len(network.weights)
        rng = space.random("draws", problem.name)
        draws = []
        for _ in track(range(count), "drawing networks"):
            weights, log_ratio = draw(posterior, network.initial, prior_variances, rng)
            train_error = mlp.error_rate(weights, problem.x, problem.y)
            test_error = mlp.error_rate(weights, problem.x_test, problem.y_test)
            draws.append([log_ratio, train_error, test_error])
        return {"draws": draws}

    draws = space.cached("draws", [grid.digest, candidate, count], compute)["draws"]
    unions = PriorGrid(grid.levels).union_for(candidate.level), draws_union(count)
    paid = ledger(space, problem, *unions)
    scored = [
        point(
            train_error,
            None,
            paid.one_draw(train_error, log_ratio),
            kl=log_ratio,
            test_error=test_error,
            kl_weight=candidate.kl_weight,
            prior_variance=candidate.level,
        )
        for log_ratio, train_error, test_error in draws
    ]
    winner = min(scored, key=lambda each: each["certificate"]["bound"])
    return series(problem, "skfac_draw", [winner])
