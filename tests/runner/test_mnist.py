"""The MNIST problems again from real training, against the thesis and the committed results.

Every network has its full size, data and steps. To fit CI, each series is computed only at the
place on its grid that the committed search chose.

A known disagreement with the thesis is a strict expected failure, whose reason names both
numbers. Every value must also agree with the committed one, so such a failure cannot hide a fault.
"""

import functools
import itertools
import math
from pathlib import Path
from typing import NamedTuple

import pytest

from thesis_repro import certify
from thesis_repro.ch1_spectral.dense_bound import spectral_series
from thesis_repro.ch2_variational import posterior_series
from thesis_repro.ch2_variational import settings as chapter2
from thesis_repro.ch3_privacy import experiments, last_layer
from thesis_repro.ch3_privacy.optimised_posterior import optimised_series
from thesis_repro.ch3_privacy.private_runs import private_series, tuned_series
from thesis_repro.ch3_privacy.settings import DpSgd, Optimised, Synthetic, Tuned
from thesis_repro.lab.networks import trained_network
from thesis_repro.lab.problems import Selection, load_problem
from thesis_repro.lab.results import best_certificate, best_published, points_of
from thesis_repro.lab.series import untrained
from thesis_repro.lab.settings import Screening
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import compat
from thesis_repro.networks.mlp import build_model
from thesis_repro.reporting.thesis_values import TABLE_3_1, TABLE_3_2, TABLE_3_3
from thesis_repro.store.files import read_json

pytestmark = [
    pytest.mark.slow,
    # The other stack's DP-SGD has other noise, which acts as another seed would.
    pytest.mark.skipif(not compat.HAS_TF_PRIVACY, reason="only on the thesis stack"),
]

MNIST = ("mnist10", "mnist5", "mnist2")
# In points. Another processor rounds differently, and so trains a slightly different network.
AGREEMENT = 1.5


@functools.cache
def stored(entry):
    """The marks of the tests need this before any fixture exists."""
    return read_json(Path(__file__).parents[2] / "figures" / f"{entry}.json")


def only(value):
    return value, value


def isotropic_at(point):
    return [chapter2.Isotropic(only(math.sqrt(point["prior_variance"])))]


def variational_at(point):
    deviation = only(math.sqrt(point["prior_variance"]))
    return [chapter2.Variational(only(point["beta"]), mnist_deviation_range=deviation)]


def closed_form_at(point):
    weight, variance = only(point["kl_weight"]), only(point["prior_variance"])
    return [chapter2.ClosedForm(mnist_kl_weight_range=weight, mnist_variance_range=variance)]


def oracle_at(point):
    return [chapter2.Oracle(mnist_kl_weight_range=only(point["kl_weight"]))]


def factored_at(kind):
    return lambda point: [kind(only(point["kl_weight"]), only(point["prior_variance"]))]


def private_at(point):
    return [DpSgd(only(point["noise_multiplier"]))]


def optimised_at(point):
    return [*private_at(point), *isotropic_at(point), Optimised(penalties=(point["penalty"],))]


def tuned_at(point):
    signal = point["sampling_rate"] * math.sqrt(point["steps"]) / point["noise_multiplier"]
    return [Tuned(steps=(point["steps"],), rates=(point["rate"],), signals=(signal,))]


# For each series: its entry, its function, and the settings that narrow its grid to one point.
SERIES = {
    "spectral": ("fig1", spectral_series, lambda _: []),
    "isotropic_zero": (
        "fig2.2",
        functools.partial(posterior_series.isotropic_series, prior="zero"),
        isotropic_at,
    ),
    "isotropic_init": ("fig2.2", posterior_series.isotropic_series, isotropic_at),
    "vi_init": ("fig2.2", posterior_series.variational_series, variational_at),
    "closed_form": ("fig2.4", posterior_series.closed_form_series, closed_form_at),
    "oracle_diagonal": ("fig2.4", posterior_series.oracle_series, oracle_at),
    "skfac": ("fig2.5", posterior_series.skfac_series, factored_at(chapter2.Skfac)),
    "kronecker": ("fig2.5", posterior_series.kronecker_series, factored_at(chapter2.Kronecker)),
    "dp_sgd": ("table3.1", untrained(private_series), private_at),
    "dp_sgd_optimised": ("table3.1", untrained(optimised_series), optimised_at),
    "dp_sgd_tuned": ("table3.1", untrained(tuned_series), tuned_at),
    "dp_sgd_last_layer": ("fig3.4", last_layer.last_layer_series, private_at),
}
NEAREST_THE_ORIGIN = ("dp_sgd", "dp_sgd_optimised", "dp_sgd_last_layer")


def distance_from_origin(point):
    risk = point["empirical_risk"]
    return math.hypot(risk, point["published_bound"] - risk)


def chosen(method, points):
    """Chapter 3 selects the point nearest the origin, and chapter 2 the least bound."""
    if method in NEAREST_THE_ORIGIN:
        return min(points, key=distance_from_origin)
    return best_published(points)


class Committed:
    """Reads the values under figures/. All are in per cent, but for the dimension."""

    def point(self, dataset, method):
        return chosen(method, points_of(stored(SERIES[method][0]), dataset, method))

    def row(self, dataset, table):
        return next(row for row in stored(table)["rows"] if row["dataset"] == dataset)

    def value(self, dataset, name):
        if name in SERIES:
            return 100 * self.point(dataset, name)["published_bound"]
        row = self.row(dataset, "table3.2" if name.endswith("ative") else "table3.3")
        return row[name] if name == "dimension" else 100 * row[name]


COMMITTED = Committed()


class Fresh(Committed):
    """Computes the same values. The cache keeps all training from one call to the next."""

    def __init__(self, cache):
        self.cache = cache
        self.value = functools.cache(self.value)

    def space(self, dataset, *sections):
        return Workspace(
            self.cache, sections=[Selection((dataset,)), Screening(widenings=0), *sections]
        )

    def point(self, dataset, method):
        _, make, narrow = SERIES[method]
        space = self.space(dataset, *narrow(COMMITTED.point(dataset, method)))
        network = trained_network(space, load_problem(space, dataset))
        return chosen(method, make(space, network)["points"])

    def row(self, dataset, table):
        if table == "table3.2":
            return experiments.generative_against_discriminative(self.space(dataset))["rows"][0]
        knee = private_at(COMMITTED.point(dataset, "dp_sgd_last_layer"))
        # No MNIST problem needs the higher dimensions, which take most of the time.
        space = self.space(dataset, *knee, Synthetic((1, 2, 5, 12, 30)))
        return experiments.predicted_complexities(space)["rows"][0]


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    return Fresh(tmp_path_factory.mktemp("cache"))


def disagreement(reason):
    return pytest.mark.xfail(reason=reason, strict=True, raises=AssertionError)


class Column(NamedTuple):
    """A column of one of the thesis's tables. We agree within its rounding plus our spread."""

    printed: dict
    place: int
    rounding: float
    spread: float
    agreeing: tuple


# A spread is the widest range that three seeds gave such a value: on MNIST for the errors and the
# predictions, and on CIFAR for the bounds and complexities. A dimension gets one step.
COLUMNS = {
    "dp_sgd_optimised": Column(TABLE_3_1, 0, 0.5, 1.1, agreeing=()),
    "dp_sgd": Column(TABLE_3_1, 1, 0.5, 1.1, agreeing=("mnist10",)),
    "generative": Column(TABLE_3_2, 0, 0.5, 0.1, agreeing=()),
    "discriminative": Column(TABLE_3_2, 1, 0.5, 0.1, agreeing=("mnist10",)),
    "dimension": Column(TABLE_3_3, 0, 0, 1, agreeing=("mnist10", "mnist2")),
    "predicted": Column(TABLE_3_3, 1, 0.005, 0.2, agreeing=("mnist10",)),
    "complexity": Column(TABLE_3_3, 2, 0.005, 0.11, agreeing=()),
}


def cells():
    for name, column in COLUMNS.items():
        for dataset in MNIST:
            printed = column.printed[dataset][column.place]
            marks = []
            if dataset not in column.agreeing:
                ours = COMMITTED.value(dataset, name)
                marks = [disagreement(f"the thesis has {printed}, and we have {ours:.3g}")]
            yield pytest.param(dataset, name, printed, marks=marks, id=f"{dataset}-{name}")


@pytest.mark.parametrize(("dataset", "name", "printed"), list(cells()))
def test_tables_3_1_to_3_3_are_the_thesis(fresh, dataset, name, printed):
    allowed = COLUMNS[name].rounding + COLUMNS[name].spread
    assert fresh.value(dataset, name) == pytest.approx(printed, abs=allowed)


# The figure, the problems, and two series: the one that the thesis finds tighter comes first.
# For time, the costly series are left out on some problems.
ORDERS = (
    ("fig1", ["mnist10"], "isotropic_init", "spectral"),
    ("fig1", ["mnist10"], "skfac", "isotropic_init"),
    ("fig1", ["mnist10"], "dp_sgd", "skfac"),
    ("fig2.2", MNIST, "isotropic_init", "isotropic_zero"),
    ("fig2.2", ["mnist10"], "vi_init", "isotropic_zero"),
    ("fig2.4", ["mnist10"], "closed_form", "vi_init"),
    ("fig2.4", ["mnist10", "mnist2"], "oracle_diagonal", "closed_form"),
    ("fig2.5", ["mnist10", "mnist2"], "skfac", "closed_form"),
    ("fig2.5", ["mnist10", "mnist2"], "skfac", "oracle_diagonal"),
)


def orders():
    for figure, datasets, tighter, looser in ORDERS:
        for dataset in datasets:
            marks = []
            if (dataset, tighter, looser) == ("mnist2", "skfac", "oracle_diagonal"):
                gain = COMMITTED.value(dataset, looser) - COMMITTED.value(dataset, tighter)
                marks = [disagreement(f"sK-FAC gains 4.4 in the thesis, and {gain:.1f} here")]
            id = f"{figure}-{dataset}-{tighter}-{looser}"
            yield pytest.param(dataset, tighter, looser, marks=marks, id=id)


@pytest.mark.parametrize(("dataset", "tighter", "looser"), list(orders()))
def test_the_least_bounds_are_in_the_thesis_order(fresh, dataset, tighter, looser):
    assert fresh.value(dataset, tighter) < fresh.value(dataset, looser)


def every_value():
    pairs = {(dataset, name) for dataset in MNIST for name in COLUMNS}
    for _, datasets, *methods in ORDERS:
        pairs.update(itertools.product(datasets, methods))
    return sorted({*pairs, ("mnist10", "kronecker"), ("mnist10", "dp_sgd_tuned")})


@pytest.mark.parametrize(("dataset", "name"), every_value())
def test_each_value_is_the_committed_one(fresh, dataset, name):
    allowed = 0.3 if name in ("predicted", "complexity") else AGREEMENT
    # The relative tolerance matters only to the spectral bound, which is far above 100%.
    expected = pytest.approx(COMMITTED.value(dataset, name), abs=allowed, rel=0.01)
    assert fresh.value(dataset, name) == expected


def test_figure_1s_certificates_are_those_committed(fresh):
    for method in ("isotropic_init", "skfac", "dp_sgd"):
        # A grid of one point pays for fewer choices, which is worth a few tenths of a point.
        ours = best_certificate([fresh.point("mnist10", method)])["bound"]
        committed = COMMITTED.point("mnist10", method)["certificate"]["bound"]
        assert 100 * ours == pytest.approx(100 * committed, abs=AGREEMENT)


def test_certify_needs_only_the_initial_weights_to_reach_034(fresh):
    space = fresh.space("mnist10")
    network = trained_network(space, problem := load_problem(space, "mnist10"))
    model, init = map(build_model, (network.weights, network.initial))
    assert certify(model, problem.x, problem.y, init=init).certificates[0].bound <= 0.34
