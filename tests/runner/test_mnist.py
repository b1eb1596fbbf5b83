"""MNIST-10 again from real training, against the committed results and the thesis's claims.

Another processor rounds differently and so trains a slightly different network. Bounds must agree
to 1.5 points.
"""

import pytest

from thesis_repro import certify
from thesis_repro.ch2_variational import posterior_series
from thesis_repro.ch2_variational import settings as chapter2
from thesis_repro.ch3_privacy import experiments, last_layer
from thesis_repro.ch3_privacy.optimised_posterior import optimised_series
from thesis_repro.ch3_privacy.private_runs import tuned_series
from thesis_repro.ch3_privacy.settings import Optimised, Tuned
from thesis_repro.lab.networks import trained_network
from thesis_repro.lab.problems import Selection, load_problem
from thesis_repro.lab.results import best_certificate, best_published, points_of
from thesis_repro.lab.series import untrained
from thesis_repro.lab.settings import Screening
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.mlp import build_model
from thesis_repro.runner.claims.register import CLAIMS
from thesis_repro.runner.headline import all_chapters_on_mnist

pytestmark = pytest.mark.slow
AGREEMENT = 0.015


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    return lambda *sections: Workspace(cache, sections=[Selection(("mnist10",)), *sections])


def test_figure_1_in_full(workspace, committed):
    fresh = all_chapters_on_mnist(workspace())
    for method, target in (("isotropic_init", 0.47), ("skfac", 0.34), ("dp_sgd", 0.23)):
        bounds = [
            best_certificate(points_of(result, "mnist10", method))["bound"]
            for result in (fresh, committed("fig1"))
        ]
        assert max(bounds) <= target
        assert bounds[0] == pytest.approx(bounds[1], abs=AGREEMENT)
    for claim in CLAIMS:
        if claim.entry == "fig1":
            assert claim.holds(claim.measure(fresh)), claim.id


def test_certify_needs_only_the_initial_weights_to_reach_034(workspace):
    space = workspace()
    network = trained_network(space, problem := load_problem(space, "mnist10"))
    model, init = map(build_model, (network.weights, network.initial))
    assert certify(model, problem.x, problem.y, init=init).certificates[0].bound <= 0.34


def only(point, name, power=1):
    return (point[name] ** power,) * 2


def variational(prior):
    def sections(point):
        deviation = only(point, "prior_variance", 0.5)
        return [chapter2.Variational(only(point, "beta"), mnist_deviation_range=deviation)]

    return lambda *given: posterior_series.variational_series(*given, prior), sections


def one_cell(kind, kl_weight, **others):
    def sections(point):
        levels = {field: only(point, name) for field, name in others.items()}
        return [kind(**{kl_weight: only(point, "kl_weight")}, **levels), Screening(widenings=0)]

    return sections


# For each series: its entry, its function, and settings that narrow its grid to the best point.
SERIES = {
    "isotropic_zero": (
        "fig2.2",
        lambda *given: posterior_series.isotropic_series(*given, "zero"),
        lambda _: [],
    ),
    "vi_zero": ("fig2.2", *variational("zero")),
    "vi_init": ("fig2.2", *variational("init")),
    "closed_form": (
        "fig2.4",
        posterior_series.closed_form_series,
        one_cell(
            chapter2.ClosedForm, "mnist_kl_weight_range", mnist_variance_range="prior_variance"
        ),
    ),
    "oracle_diagonal": (
        "fig2.4",
        posterior_series.oracle_series,
        one_cell(chapter2.Oracle, "mnist_kl_weight_range", floors="curvature_floor"),
    ),
    "kronecker": (
        "fig2.5",
        posterior_series.kronecker_series,
        one_cell(chapter2.Kronecker, "kl_weight_range", variance_range="prior_variance"),
    ),
    "dp_sgd_tuned": (
        "table3.1",
        untrained(tuned_series),
        lambda point: [Tuned(steps=(point["steps"],), rates=(point["rate"],))],
    ),
    "dp_sgd_optimised": (
        "table3.1",
        untrained(optimised_series),
        lambda point: [Optimised(penalties=(point["penalty"],))],
    ),
    "dp_sgd_last_layer": ("fig3.4", last_layer.last_layer_series, lambda _: []),
}


@pytest.mark.parametrize("method", SERIES)
def test_the_best_point_of_each_series(method, workspace, committed):
    entry, make, narrow = SERIES[method]
    stored = best_published(points_of(committed(entry), "mnist10", method))
    space = workspace(*narrow(stored))
    fresh = best_published(
        make(space, trained_network(space, load_problem(space, "mnist10")))["points"]
    )
    assert fresh["published_bound"] == pytest.approx(stored["published_bound"], abs=AGREEMENT)


def test_table_3_2(workspace, committed):
    (fresh,) = experiments.generative_against_discriminative(workspace())["rows"]
    assert fresh == pytest.approx(committed("table3.2")["rows"][0], abs=AGREEMENT)
