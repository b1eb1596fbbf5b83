import numpy as np
import pytest

from thesis_repro.gibbs.posterior import isotropic
from thesis_repro.lab.problems import Problem
from thesis_repro.lab.screening import Grid, screen, screening_risks
from thesis_repro.lab.series import full_estimates
from thesis_repro.lab.settings import MonteCarlo, log_grid
from thesis_repro.lab.workspace import Workspace


@pytest.fixture
def problem(tiny):
    x, y = np.tile(tiny[1], (25, 1)), np.tile(tiny[2], 25)
    return Problem("tiny", 3, x, y, x, y, "digest")


@pytest.mark.parametrize("best", [0.003, 3.0, 2000.0])
def test_the_range_widens_until_the_best_point_is_inside(space, problem, tiny, best):
    def build(cell):
        # The KL is zero at `best`, and the risk is the same everywhere.
        return isotropic(tiny[0], 1e-12 * cell.kl_weight / best), isotropic(tiny[0], 1e-12)

    cells, summary = screen(space, problem, Grid("test", log_grid((1, 10), 6), (1.0,), build, ""))
    low, high = summary["kl_weight_range"]
    assert summary["best_is_inside"]
    assert min(1, best / 100) <= low < best < high <= max(10, best * 100)
    assert min(abs(np.log(cell.kl_weight / best)) for cell in cells) < np.log(1.3)


def test_reported_estimates_never_reuse_the_screening_noise(tmp_path, problem, tiny):
    # Identical rows, so that only the noise can make the two differ.
    x, y = np.repeat(problem.x[9:10], 1000, axis=0), np.repeat(problem.y[9], 1000)
    problem = Problem("tiny", 3, x, y, x, y, "digest")
    space = Workspace(tmp_path, sections=[MonteCarlo(passes=1)])
    posteriors = [isotropic(tiny[0], variance) for variance in (0.2, 0.5, 1.0)]
    reported = [estimate.risk for estimate in full_estimates(space, problem, posteriors, "test")]
    assert reported != screening_risks(space, problem, posteriors, 1000)


def test_a_changed_posterior_never_gets_a_stale_estimate(space, problem, tiny):
    weights = tiny[0]
    before = full_estimates(space, problem, [isotropic(weights, 0.01)], "test")
    wider = full_estimates(space, problem, [isotropic(weights, 1.0)], "test")
    weights[-1][-1, 0] += 9
    moved = full_estimates(space, problem, [isotropic(weights, 0.01)], "test")
    assert wider != before != moved
