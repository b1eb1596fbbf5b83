"""The members of a blend: what they learn in NumPy, and that their Keras layers compute it."""

import dataclasses

import joblib
import keras
import numpy as np
import pytest
from scipy import optimize

from thesis_repro.networks.building.blend import member_layers
from thesis_repro.networks.building.blend.linear import fit_linear
from thesis_repro.networks.building.blend.members import best_shares, fit_blend
from thesis_repro.networks.building.blend.objectives import Logistic, SmoothAbsolute, Softmax
from thesis_repro.networks.building.blend.perceptron import (
    Perceptrons,
    fit_perceptrons,
    gradients_of,
)
from thesis_repro.networks.building.blend.problem import BlendProblem, Fold, folds_of
from thesis_repro.networks.building.blend.trees import fit_forest


def problem_of(x, targets, objective, rng):
    targets = np.reshape(targets, (len(x), -1)).astype(np.float32)
    folds = folds_of(np.arange(len(x)), rng)
    return BlendProblem(
        x.astype(np.float32), targets, np.ones(len(x), np.float32), objective, folds
    )


def through_layers(scores_of, member, x):
    inputs = keras.Input(x.shape[1:])
    return np.asarray(keras.Model(inputs, scores_of(inputs, member))(x.astype(np.float32)))


@pytest.mark.parametrize("objective", [Logistic(), Softmax(), SmoothAbsolute()])
def test_the_perceptrons_gradients_match_finite_differences(objective, rng):
    problem = problem_of(
        rng.normal(size=(9, 2)), np.eye(3)[rng.integers(3, size=9)], objective, rng
    )
    problem = dataclasses.replace(problem, weights=rng.random(9))
    weights = Perceptrons(
        [rng.normal(size=(2, *shape)) for shape in ((2, 4), (4, 4), (4, 3))],
        [rng.normal(size=(2, 1, units)) for units in (4, 4, 3)],
    )
    rows = rng.integers(9, size=(2, 5))

    def loss_with(values, array):
        array[:] = values.reshape(array.shape)
        scores = weights.activations(problem.features[rows])[-1].reshape(10, 3)
        losses = objective.losses(scores, problem.targets[rows.ravel()])
        return problem.weights[rows.ravel()] @ losses / 5

    gradients = gradients_of(weights, problem, rows, problem.features[rows])
    for array, gradient in zip(weights.arrays, gradients.arrays, strict=True):
        expected = optimize.approx_fprime(array.flatten(), loss_with, 1e-7, array)
        assert gradient.ravel() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("groups", [3, 40])
def test_folds_keep_each_group_whole_and_validate_on_it_once(groups, rng):
    units = 7 * rng.integers(groups, size=300)
    folds = folds_of(units, rng)
    for fold in folds:
        assert len(fold.training) + len(fold.validation) == 300
        assert not set(units[fold.training]) & set(units[fold.validation])
    assert sorted(np.concatenate([fold.validation for fold in folds])) == list(range(300))


def test_a_single_group_is_learnt_whole(rng):
    (fold,) = folds_of(np.zeros(30, int), rng)
    assert len(fold.training) == 30


def test_a_large_table_has_one_fold_that_learns_from_nearly_all_of_it(rng):
    (fold,) = folds_of(np.arange(200_000), rng)
    assert 190_000 < len(fold.training) < 198_000


def test_validation_shrinks_the_linear_model_only_where_labels_are_noise(rng):
    x, truth = rng.normal(size=(300, 6)), np.array([2, -1, 0, 0, 1, 0])
    labels = rng.logistic(size=300) < x @ truth
    learnt, _ = fit_linear(problem_of(x, labels, Logistic(), rng))
    assert learnt.kernel.ravel() == pytest.approx(truth, abs=0.5)
    of_noise, _ = fit_linear(problem_of(x, rng.permutation(labels), Logistic(), rng))
    assert np.abs(of_noise.kernel).max() < 0.08


def test_validation_stops_the_trees_early_where_labels_are_noise(rng):
    x = rng.normal(size=(300, 3))
    labels = (x[:, 0] > 0) & (x[:, 1] > 0)
    of_rule, _ = fit_forest(problem_of(x, labels, Logistic(), rng), x, rng)
    of_noise, _ = fit_forest(problem_of(x, rng.permutation(labels), Logistic(), rng), x, rng)
    assert len(of_noise.trees) < 10 and len(of_rule.trees) > 30


def test_trees_find_a_wide_tables_column_but_do_not_choose_it_on_validation_rows(rng):
    x = rng.normal(size=(100, 3000))
    problem = problem_of(x, x[:, 2500] > 0, Logistic(), rng)
    assert problem.validation_loss(fit_forest(problem, x, rng)[1]) < 0.2

    halves = [Fold(np.arange(50), np.arange(50, 100))]
    problem = dataclasses.replace(problem, folds=halves, targets=rng.permutation(problem.targets))
    changed = problem.targets.copy()
    changed[50:] = changed[:49:-1]
    first_trees = [
        fit_forest(each, x, np.random.default_rng(0))[0].trees[0]
        for each in (problem, dataclasses.replace(problem, targets=changed))
    ]
    assert np.array_equal(first_trees[0].columns, first_trees[1].columns)


def test_a_blend_is_the_same_on_any_number_of_cores(rng, monkeypatch):
    x = rng.normal(size=(300, 5))
    problem = problem_of(x, x[:, 0] * x[:, 1] > 0, Logistic(), rng)

    def numbers_on(cores):
        monkeypatch.setattr(joblib, "cpu_count", lambda: cores)
        blend = fit_blend(problem, problem.features, None, None, np.random.default_rng(0))
        leaves = [tree.values for tree in blend.forest.trees]
        arrays = [*blend.linear, *leaves, *blend.perceptrons.arrays, blend.shares]
        return np.concatenate([array.ravel() for array in arrays])

    assert np.array_equal(numbers_on(1), numbers_on(3))


def test_the_shares_go_to_the_members_that_validate_well(rng):
    targets = rng.normal(size=(2000, 1))
    problem = problem_of(np.zeros((2000, 1)), targets, SmoothAbsolute(), rng)
    truth = targets[problem.validation_rows]
    scores = np.array([truth + rng.normal(0, noise, truth.shape) for noise in (2, 0.1, 0.1)])
    assert best_shares(problem, scores) == pytest.approx([0, 0.5, 0.5], abs=0.05)


def test_the_layers_of_a_forest_follow_its_trees_at_any_scale(rng):
    """The columns are timestamps, tiny numbers, a constant, and numbers with huge outliers."""
    draws = rng.normal(size=(400, 4))
    x = (draws * [1e4, 1e-12, 0, 1] + [1.7e9, 0, 3, 0]).astype(np.float32)
    x[::9, 3] = 1e30
    targets = np.column_stack([np.sin(draws[:, 0]) * draws[:, 1], draws[:, 3] > 0])
    forest, _ = fit_forest(problem_of(draws, targets, SmoothAbsolute(), rng), x, rng)

    expected = np.tile(forest.bias, (400, 1))
    for tree in forest.trees:
        leaves = np.zeros(400, int)
        for split, (parent, column) in enumerate(zip(tree.parents, tree.columns, strict=True)):
            is_above = x[:, column].astype(np.float64) > tree.thresholds[split]
            leaves[(leaves == parent) & is_above] = split + 1
        expected += tree.values[leaves]
    assert np.abs(expected - targets).mean() < 0.1
    assert through_layers(member_layers.forest_scores, forest, x) == pytest.approx(
        expected, abs=1e-4
    )


def test_the_layers_of_the_perceptrons_give_the_mean_of_the_folds(rng):
    x = rng.normal(size=(300, 2))
    labels = (x[:, 0] * x[:, 1] > 0).astype(int)
    problem = problem_of(x, np.eye(3)[labels], Softmax(), rng)
    perceptrons, _ = fit_perceptrons(problem, None, None, rng)
    scores = through_layers(member_layers.perceptron_scores, perceptrons, x)
    assert scores == pytest.approx(perceptrons.activations(x)[-1].mean(axis=0), abs=1e-4)
    assert np.mean(scores.argmax(axis=1) != labels) < 0.05
