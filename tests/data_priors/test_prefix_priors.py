import dataclasses
import itertools

import numpy as np
import pytest
from scipy import optimize

from thesis_repro.bounds import Certificate
from thesis_repro.bounds.unions import event_count
from thesis_repro.data_priors import coupled, coupling, direct, half, paths
from thesis_repro.data_priors.outcomes import published
from thesis_repro.data_priors.settings import Coupled, Direct, Paths, Prefixes, Sgd, Talk
from thesis_repro.data_priors.setups import setup_groups
from thesis_repro.gibbs.keras_engine import risk_at
from thesis_repro.lab.sources import Images
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.mlp import squared_distance

SECTIONS = [
    Talk(("mnist_mlp",), size=600, width=0.03, mlp_seeds=1, batch_size=20),
    Sgd(epochs=3, checkpoints=5),
    Prefixes((0.0, 0.5), samples=500),
    Coupled(mnist_errors=(0.3,)),
    Paths((0.5,), error=0.3),
    Direct(prior_epochs=2, steps=20, cold_steps=60, cold_rate=0.2),
]


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path, sections=SECTIONS)


@pytest.fixture
def setup(space):
    ((setup,),) = setup_groups(space, ["mnist_mlp"])
    return setup


def with_changed_rows(setup, rows):
    images, chosen = setup.images, setup.order[rows]
    x, y = images.x_train.copy(), images.y_train.copy()
    x[chosen], y[chosen] = 255 - x[chosen], (y[chosen] + 1) % 10
    return dataclasses.replace(setup, images=Images(x, y, images.x_test, images.y_test, str(rows)))


def test_changing_the_examples_outside_the_prefix_leaves_every_candidate_prior_unchanged(
    space, setup, monkeypatch
):
    """The priors are recorded inside the experiments, so the split itself is under test."""
    found = []

    def candidates(*given, original=coupling.candidate_priors):
        found.extend(every := list(original(*given)))
        return iter(every)

    def trained(*given, original=direct.prefix_prior):
        found.append(original(*given))
        raise InterruptedError

    monkeypatch.setattr(coupling, "candidate_priors", candidates)
    monkeypatch.setattr(direct, "prefix_prior", trained)
    monkeypatch.setattr(coupled, "cell_outcome", lambda _, cell, **options: cell)

    def priors(setup):
        found.clear()
        (_, cell) = coupled._outcomes(space, setup)
        assert cell.rest.rows.tolist() == setup.order[300:].tolist()
        with pytest.raises(InterruptedError):
            direct._outcome(space, setup, 0.5)
        return np.array([np.concatenate([layer.ravel() for layer in each]) for each in found])

    plain = priors(setup)
    assert len(plain) == 1 + 5 + 1
    assert np.array_equal(priors(with_changed_rows(setup, slice(300, None))), plain)
    moved = priors(with_changed_rows(setup, slice(299, 300))) != plain
    assert moved.any(axis=1).tolist() == [False, False, True, True, True, True, True]


@pytest.mark.parametrize("has_ghosts", [False, True])
def test_a_prior_on_half_of_the_data_never_sees_the_examples_of_its_bound(
    space, setup, monkeypatch, has_ghosts
):
    seen = []

    def candidates(space, setup, examples, original=coupling.candidate_priors):
        seen.extend(examples.rows.tolist())
        return original(space, setup, examples)

    monkeypatch.setattr(coupling, "candidate_priors", candidates)
    monkeypatch.setattr(coupled, "cell_outcome", lambda _, cell, **options: cell)
    stop = coupling.Stop(0.3, setup.network.mean, 1.0, reached=True)
    rest = half._outcome(space, setup, stop, has_ghosts, 0.4).rest.rows.tolist()
    assert rest == setup.order[120:300].tolist()
    assert len(set(seen)) == (300 if has_ghosts else 120)
    assert not set(seen) & set(rest)


def test_only_a_coupled_path_follows_the_full_one_and_only_through_its_prefix(space):
    with space.varied({"talk_batch_size": 10}):
        full, together, reordered = (path["points"] for path in paths.sgd_paths(space)["paths"])
    assert (full[0]["distance"], full[-1]["distance"]) == pytest.approx((1, 0), abs=1e-4)
    # The prefix is 30 batches, and a point is taken after every 10.
    assert together[3] == pytest.approx(full[3], abs=1e-5)
    assert together[4] != pytest.approx(full[4], abs=1e-4)
    assert reordered[3] != pytest.approx(full[3], abs=1e-4)


def test_a_position_is_measured_along_and_across_the_line_in_units_of_its_length():
    start, end, weights = ([np.array([values])] for values in ([1.0, 1, 1], [3, 1, 1], [2, 4, 5]))
    expected = {"along": 0.5, "across": 2.5, "distance": 26**0.5 / 2}
    assert paths.position(weights, start, end) == pytest.approx(expected)


def test_the_priors_first_epoch_is_the_start_of_the_full_run(space, setup):
    run = coupling.SgdRun(setup, setup.train, 0.003, 0.95)
    run.follow(next(coupling.posterior_rows(space, setup, 600)[1])[:300])
    _, first = itertools.islice(
        coupling.candidate_priors(space, setup, setup.train.subset(slice(300))), 2
    )
    assert squared_distance(run.weights(""), first) < 1e-10


@pytest.mark.parametrize(
    ("experiment", "epochs"), [(coupled.coupled_bounds, 100), (direct.direct_bounds, 1)]
)
def test_a_series_uses_the_rest_alone_and_pays_for_its_whole_grid(experiment, epochs, space):
    """That is the default grid of 3 seeds and 5 prefixes, though the settings run less of it."""
    bounds, holdouts = experiment(space)["series"]
    certificates = [Certificate.from_dict(point["certificate"]) for point in bounds["points"]]
    assert [certificate.n for certificate in certificates] == [600, 300]
    for certificate, point in zip(certificates, bounds["points"], strict=True):
        assert event_count("sample", certificate.unions) == 15 * epochs * 68
        assert event_count("monte_carlo", certificate.unions) == 15
        assert point["empirical_risk"] < point["published_bound"] < certificate.bound < 1
    (holdout,) = (Certificate.from_dict(point["certificate"]) for point in holdouts["points"])
    assert (holdout.n, event_count("sample", holdout.unions)) == (300, 15 * epochs)


@pytest.mark.parametrize(
    ("checks", "epochs"), [(1, {2, 3}), (6, {7 / 6, 8 / 6, 9 / 6, 10 / 6, 11 / 6})]
)
def test_sgd_stops_only_where_it_checks(space, setup, checks, epochs):
    with space.varied({"sgd_checks": 1, "sgd_epochs": 1}):
        (first,) = coupling.sgd_stops(space, setup, 600, [0.01])
    level = risk_at(setup.network, first.weights, setup.train) - 0.01
    with space.varied({"sgd_checks": checks}):
        (stop,) = coupling.sgd_stops(space, setup, 600, [level])
    assert stop.reached
    assert min(abs(stop.epochs - each) for each in epochs) < 1e-9


def test_the_authors_lenet_has_smaller_weights_and_no_relu_after_a_convolution(space):
    def first_task(layers):
        with space.varied({"talk_tasks": ("mnist_lenet",), "talk_layers": layers, "talk_width": 1}):
            return next(setup_groups(space, ["mnist_lenet"]))[0]

    ours, authors = first_task("ours"), first_task("authors")
    assert ours.key != authors.key
    for setup, relus, reach in ((ours, 2, (6 / 1300) ** 0.5), (authors, 0, 800**-0.5)):
        layers = setup.initial_model().layers
        assert sum(type(layer).__name__ == "ReLU" for layer in layers) == relus
        assert np.abs(layers[-2].kernel.numpy()).max() == pytest.approx(reach, rel=1e-3)


@pytest.mark.parametrize(("risk", "kl"), [(0, 0), (0.02, 300), (0.2, 9000), (0.9, 50_000)])
def test_the_relaxed_value_solves_the_better_of_two_lower_bounds_on_the_kl(space, risk, kl):
    budget = (kl + np.log(2 * 60_000**0.5 / 0.05)) / 60_000
    expected = optimize.brentq(lambda p: (p - risk) ** 2 * max(2, 0.5 / p) - budget, risk + 1e-9, 9)
    with space.varied({"prefix_published": "relaxed"}):
        relaxed = published(space, risk, kl, 60_000)
    assert relaxed == pytest.approx(min(1, expected))
    assert relaxed >= published(space, risk, kl, 60_000)
