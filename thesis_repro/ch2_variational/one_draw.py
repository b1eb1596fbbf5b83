"""One network drawn from the best sK-FAC posterior, with a certificate of its own."""

from typing import Any

from thesis_repro.bounds.choices import draws_union
from thesis_repro.bounds.unions import PriorGrid
from thesis_repro.ch2_variational import posterior_series
from thesis_repro.ch2_variational.settings import OneDraw
from thesis_repro.gibbs.draws import draw
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.screening import Candidate
from thesis_repro.lab.series import Series, ledger, point, series
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.progress import track


def drawn_series(space: Workspace, network: TrainedNetwork) -> Series:
    """Its one point is the best draw. It pays for every draw and every prior variance."""
    problem, count = network.problem, space.settings(OneDraw).count
    points = posterior_series.skfac_series(space, network)["points"]
    best = min(points, key=lambda each: each["certificate"]["bound"])
    place = {name: best[name] for name in ("kl_weight", "prior_variance")}
    grid, candidate = posterior_series.skfac_grid(space, network), Candidate(*place.values())

    def compute() -> dict[str, Any]:
        posterior, variances = grid.build(candidate)[0], [candidate.level] * len(network.weights)
        rng, found = space.random("draws", problem.name), []
        for _ in track(range(count), "drawing networks"):
            weights, log_ratio = draw(posterior, network.initial, variances, rng)
            splits = (problem.x, problem.y), (problem.x_test, problem.y_test)
            found.append([log_ratio, *(mlp.error_rate(weights, *split) for split in splits)])
        return {"draws": found}

    draws = space.cached("draws", [grid.digest, candidate, count], compute)["draws"]
    unions = PriorGrid(grid.levels).union_for(candidate.level), draws_union(count)
    paid = ledger(space, problem, *unions)
    ratio, risk, test = min(draws, key=lambda each: paid.one_draw(each[1], each[0]).bound)
    found = point(risk, None, paid.one_draw(risk, ratio), kl=ratio, test_error=test, **place)
    return series(problem, "skfac_draw", [found])
