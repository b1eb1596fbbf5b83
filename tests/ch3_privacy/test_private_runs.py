import dataclasses
import math
import re

import numpy as np
import pytest
from scipy import optimize, special

from thesis_repro.bounds import kl_inverse
from thesis_repro.bounds.privacy import Mechanism, moments_epsilon
from thesis_repro.ch3_privacy import optimised_posterior, private_runs
from thesis_repro.ch3_privacy.engines import accountant_epsilon, engine_of
from thesis_repro.ch3_privacy.posterior_mean import fit_near
from thesis_repro.ch3_privacy.settings import DpSgd, Engine, Optimised, Tuned
from thesis_repro.errors import UserError
from thesis_repro.lab.networks import trained_network
from thesis_repro.lab.problems import DataSettings, load_problem
from thesis_repro.lab.settings import MnistTraining
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import compat

SMALL = DataSettings(500, 100), MnistTraining((8,), 1)


def test_tuning_never_reads_the_examples_of_the_bound(tmp_path):
    tuned = Tuned(batch_size=100, steps=(20,), rates=(1e-4, 1.0), signals=(0.5, 1.0))
    space = Workspace(tmp_path, sections=[DataSettings(2000, 500), MnistTraining((8,)), tuned])
    problem = load_problem(space, "mnist10")
    unreadable = dataclasses.replace(problem, x=np.full_like(problem.x, np.nan), y=problem.y - 99)
    recipes = private_runs.tuned_recipes(space, unreadable)
    assert [recipe.rate for recipe in recipes] == [1.0, 1.0]
    for recipe, signal in zip(recipes, tuned.signals, strict=True):
        assert recipe.mechanism.sampling_rate == 100 / 2000
        assert recipe.mechanism.noise_multiplier == pytest.approx(0.05 * 20**0.5 / signal, rel=1e-5)


def penalised_loss(layer, centre, x, y, penalty):
    layer = layer.reshape(centre.shape)
    logs = special.log_softmax(x @ layer[:-1] + layer[-1], axis=1)
    return -logs[np.arange(len(y)), y].mean() + penalty * np.sum((layer - centre) ** 2)


# The penalty alone is unstable where penalty * rate exceeds 1. The second case then grows without
# overflowing, and the third overflows.
@pytest.mark.parametrize(("penalty", "rate"), [(0.2, 0.3), (2.0, 0.51), (2.0, 100.0)])
def test_the_posterior_mean_minimises_the_penalised_loss_at_any_rate(tiny, rng, penalty, rate):
    _, x, y = tiny
    centre = rng.normal(size=(6, 3)).astype(np.float32)
    settings = Optimised(epochs=150, rate=rate, batch_size=40)
    fit = fit_near([centre], x, y, penalty=penalty, settings=settings, rng=rng)
    terms = centre, x, y, penalty
    best = optimize.minimize(penalised_loss, np.zeros(centre.size), terms)
    np.testing.assert_allclose(fit.mean[0].ravel(), best.x, atol=2e-3)
    expected = {"start": penalised_loss(centre, *terms), "end": best.fun}
    assert fit.objective == pytest.approx(expected, rel=1e-4)


def test_a_fit_that_cannot_descend_stays_at_the_prior(tiny, rng):
    weights, x, y = tiny
    settings = Optimised(rate=1e30, batch_size=5)
    fit = fit_near(weights, x, y, penalty=1.0, settings=settings, rng=rng)
    assert fit.objective["end"] == fit.objective["start"]
    assert all(map(np.array_equal, fit.mean, weights))


def test_each_reading_of_the_posterior_has_its_own_terms(tmp_path):
    optimised = Optimised(priors=1, penalties=(10.0,), rate=0.25, epochs=2, batch_size=5)
    sections = [*SMALL, DpSgd(noise_points=1, noise_range=(20.0, 20.0), mnist_steps=2), optimised]
    space = Workspace(tmp_path, sections=[*sections, Engine("fast")])
    problem = load_problem(space, "mnist10")
    epsilon = moments_epsilon(Mechanism(20.0, 0.5, 2), 1e-5)
    chernoff = math.sqrt(math.log(40) / 1000)
    for make, term, is_fitted in (
        (optimised_posterior.optimised_series, chernoff, True),
        (optimised_posterior.unoptimised_series, chernoff, False),
        (optimised_posterior.optimised_without_chernoff, 0, True),
        (optimised_posterior.unoptimised_without_chernoff, 0, False),
    ):
        (point,) = make(space, problem)["points"]
        delta = 0.05 * 6 / (100 * math.pi * math.log(point["prior_variance"])) ** 2
        budget = (point["kl"] + math.log(2 / delta)) / 500 + epsilon**2 / 2
        budget += epsilon * math.sqrt(math.log(4 / delta) / 1000)
        expected = kl_inverse(point["empirical_risk"] + term, budget)
        assert point["published_bound"] == pytest.approx(expected, abs=1e-5)
        assert expected < 0.9999
        assert (point["kl"] > 0) == is_fitted
        if is_fitted:
            assert point["rate"] < 0.1
            assert point["objective"]["end"] < point["objective"]["start"]
        if make is optimised_posterior.optimised_series:
            assert point["certificate"]["kl"] == point["kl"]
        else:
            assert point["certificate"] is None


def test_a_network_whose_loss_rises_is_refused(tmp_path):
    # At this rate the weights stay finite.
    space = Workspace(
        tmp_path, sections=[DataSettings(500, 100), MnistTraining((8,), 1, rate=30.0)]
    )
    with pytest.raises(UserError, match=r"its loss rose from .* Lower .*mnist_rate"):
        trained_network(space, load_problem(space, "mnist10"))


def test_a_point_records_its_engine_and_the_engines_share_no_cached_run(tmp_path):
    def point(*engine):
        sections = [*SMALL, DpSgd(noise_points=1, mnist_steps=20), *engine]
        space = Workspace(tmp_path, sections=sections)
        (found,) = private_runs.private_series(space, load_problem(space, "mnist10"))["points"]
        return found

    default, fast = point(), point(Engine("fast"))
    assert default["engine"] == ("tf_privacy" if compat.HAS_TF_PRIVACY else "fast")
    assert fast["engine"] == "fast"
    assert (default["objective"] != fast["objective"]) == compat.HAS_TF_PRIVACY
    assert default["objective"]["end"] < default["objective"]["start"]
    assert default["modern_epsilon"] == fast["modern_epsilon"] < default["epsilon"]


def test_without_tf_privacy_the_default_is_ours_and_asking_for_it_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(compat, "HAS_TF_PRIVACY", False)
    assert engine_of(Workspace(tmp_path)) == "fast"
    with pytest.raises(UserError, match="needs the thesis stack"):
        engine_of(Workspace(tmp_path, sections=[Engine("tf_privacy")]))


@pytest.mark.skipif(not compat.HAS_TF_PRIVACY, reason="only on the thesis stack")
def test_the_accountants_epsilon_is_the_one_that_tf_privacy_prints():
    from tensorflow_privacy.privacy.analysis import compute_dp_sgd_privacy_lib

    statement = compute_dp_sgd_privacy_lib.compute_dp_sgd_privacy_statement(
        50_000, 250, 4, 2.0, 1e-5, used_microbatching=False
    )
    printed = re.search(r"assuming Poisson sampling \(\*\):\s+([\d.]+)", statement)[1]
    assert f"{accountant_epsilon(Mechanism(2.0, 0.005, 800), 1e-5):.3f}" == printed
