"""`train` without a model, on tables: it builds a blend, which only the prefix may shape."""

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from thesis_repro import train
from thesis_repro.data.arguments import prefix_rows
from thesis_repro.networks.building.blend import network
from thesis_repro.networks.model_files import load_model

pytestmark = [pytest.mark.usefixtures("brief"), pytest.mark.filterwarnings("ignore")]


def table(n, rng):
    """Return a table with gaps, whose label follows a sharp rule on a number and a category."""
    colour, size = rng.choice(["red", "green", "blue"], n), rng.lognormal(3, 1, n)
    size[rng.random(n) < 0.1] = np.nan
    frame = pd.DataFrame({"colour": colour, "size": size, "noise": rng.normal(5, 2, n)})
    return frame, np.where((colour == "red") != (size > 20), "yes", "no")


def own_error(result):
    (certificate,) = [each for each in result.certificates if each.method == "holdout"]
    return certificate.empirical_risk


def test_a_blend_learns_a_table_and_is_saved_as_keras_own_layers(rng, verified, tmp_path):
    frame, y = table(400, rng)
    result = train(None, frame, y)
    assert own_error(result) < 0.04
    verified(result, result.model, frame, y)
    saved = load_model(next(tmp_path.glob("model-*.keras")))
    assert all(type(layer).__module__.startswith("keras.") for layer in saved.layers)
    assert type(saved.layers[-1]) is keras.layers.Dense
    assert any(type(layer) is keras.layers.EinsumDense for layer in saved.layers)


def test_the_rows_of_the_bound_leave_the_trained_weights_as_they_are(rng):
    frame, y = table(200, rng)
    rest = np.setdiff1d(range(200), prefix_rows(np.arange(200), 100, 0))
    other_frame, other_y = frame.copy(), y.copy()
    other_frame.loc[rest, "colour"] = rng.choice(["red", "secret"], 100)
    other_frame.loc[rest, ["size", "noise"]] = rng.normal(900, 50, (100, 2))
    other_y[rest] = rng.choice(["yes", "no"], 100, p=[0.9, 0.1])
    first = train(None, frame, y, class_weight="balanced").details["hashes"]
    second = train(None, other_frame, other_y, class_weight="balanced").details["hashes"]
    assert first["data"] != second["data"]
    assert first["model"] == second["model"]
    assert first["vocabularies"] == second["vocabularies"]


def test_validation_goes_by_group_and_each_group_counts_once(rng, monkeypatch):
    groups = rng.permutation(np.repeat(np.arange(40), rng.integers(1, 9, 40)))
    x = np.column_stack([groups, rng.normal(size=len(groups))])
    seen = []

    def stop_and_keep(problem, unscaled, *_):
        seen.extend([problem, unscaled[:, 0].astype(int)])
        raise InterruptedError

    monkeypatch.setattr(network, "fit_blend", stop_and_keep)
    with pytest.raises(InterruptedError):
        train(None, x, groups % 2, groups=groups)
    problem, group_of_row = seen
    for fold in problem.folds:
        assert not set(group_of_row[fold.training]) & set(group_of_row[fold.validation])
    totals = np.bincount(group_of_row, problem.weights)[np.unique(group_of_row)]
    assert totals == pytest.approx(np.full(20, len(group_of_row) / 20))


def test_a_blend_predicts_several_numbers_in_their_own_units(rng, verified):
    x = rng.normal(2, 3, (300, 2))
    y = np.column_stack([5000 + 10 * x[:, 0], -40 + 30 * (x[:, 1] > 2)])
    result = train(None, x, y, loss="absolute:50")
    assert 50 * own_error(result) < 2
    verified(result, result.model, x, y)


@pytest.mark.parametrize("loss", ["hamming", "top_k:2"])
def test_a_blend_learns_many_outputs(loss, rng):
    x = rng.normal(2, 3, (600, 6))
    y = (x > 2).astype(int) if loss == "hamming" else x.argmax(axis=1)
    assert own_error(train(None, x, y, loss=loss)) < 0.05


def test_class_weights_move_a_blend_towards_their_class(rng):
    x, y = rng.normal(2, 3, (300, 2)), (rng.random(300) < 0.3).astype(int)
    model = train(None, x, y, class_weight=[1, 20]).model
    assert np.mean(np.argmax(model(tf.constant(x, tf.float32)), axis=1)) > 0.8


def test_epochs_and_rate_reach_the_blend(rng):
    x = rng.normal(2, 3, (100, 2))
    y = (x[:, 0] > 2).astype(int)
    short, long = (train(None, x, y, epochs=epochs).details["hashes"] for epochs in (1, 2))
    assert short["model"] != long["model"]
    with pytest.raises(ValueError, match="Training diverged"):
        train(None, x, y, rate=1e30)


def test_a_blend_can_be_built_from_one_row_of_one_category():
    result = train(None, pd.DataFrame({"colour": ["red", "blue"]}), ["yes", "no"])
    assert result.certificates[0].n == 1


def test_a_fresh_copy_of_a_blend_forgets_its_trees_and_learns_by_descent(rng):
    """This is what happens when a blend is given as an architecture, or serves as a surrogate."""
    frame, y = table(400, rng)
    blend = train(None, frame, y).model
    other_y = np.where(frame["noise"] > 5, "yes", "no")
    result = train(blend, frame, other_y)
    assert own_error(result) < 0.15
    # Frozen weights or constant arrays would have survived the reset, and would be named here.
    assert "must never have seen" not in " ".join(result.certificates[0].assumptions)
