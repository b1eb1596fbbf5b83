import dataclasses

import numpy as np
import pytest
from scipy import optimize, special

from thesis_repro.ch3_privacy import private_runs
from thesis_repro.ch3_privacy.optimised_posterior import fit_near, optimised_series
from thesis_repro.ch3_privacy.settings import DpSgd, Optimised, Tuned
from thesis_repro.lab.problems import DataSettings, load_problem
from thesis_repro.lab.settings import MnistTraining
from thesis_repro.lab.workspace import Workspace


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


def test_the_posterior_mean_minimises_the_penalised_loss(tiny, rng):
    _, x, y = tiny
    centre = rng.normal(size=(6, 3)).astype(np.float32)

    def objective(vector):
        layer = vector.reshape(centre.shape)
        logs = special.log_softmax(x @ layer[:-1] + layer[-1], axis=1)
        return -logs[np.arange(len(y)), y].mean() + 0.2 * np.sum((layer - centre) ** 2)

    settings = Optimised(epochs=150, rate=0.3, batch_size=40)
    (found,) = fit_near([centre], x, y, penalty=0.2, settings=settings, rng=rng)
    expected = optimize.minimize(objective, np.zeros(centre.size)).x
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-3)


def test_a_diverging_posterior_is_fitted_again_at_a_lower_rate(tmp_path):
    # The penalty alone is unstable where 2 * penalty * rate exceeds 2.
    optimised = Optimised(priors=1, penalties=(10.0,), rate=0.25, epochs=2, batch_size=5)
    small = DataSettings(500, 100), MnistTraining((8,), 1), DpSgd(noise_points=1, mnist_steps=2)
    space = Workspace(tmp_path, sections=[*small, optimised])
    (point,) = optimised_series(space, load_problem(space, "mnist10"))["points"]
    assert point["rate"] == pytest.approx(0.25 / 3)
    assert point["certificate"]["kl"] == point["kl"] > 0
