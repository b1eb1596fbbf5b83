import itertools

import numpy as np
import pandas as pd
import pytest

from thesis_repro.metrics.loss import loss_named

NAN = float("nan")
COSTS = [[0, 1, 4], [2, 0, 1], [8, 3, 0]]


@pytest.mark.parametrize(
    ("loss", "scores", "y", "expected"),
    [
        ("top_k:2", [[3, 2, 1]] * 3, [0, 1, 2], [0, 0, 1]),
        ("top_k:2", [[3, 1, 1], [2, 2, 1], [3, NAN, 1]], [1, 1, 0], [1, 0, 1]),
        (COSTS, [[1, 0, 0], [0, 0, 1], [0, 1, 1], [NAN, 0, 0]], [2, 0, 0, 0], [1, 0.5, 0.5, 1]),
        ("hamming", [[1, -1, 0, 2], [1, 1, 1, NAN]], [[1, 1, 0, 1], [1] * 4], [0.5, 1]),
        ("tolerance:0.5", [[1, 1], [1, 1], [np.inf, 1]], [[1.5, 1], [1, 1.6], [1, 1]], [0, 1, 1]),
        ("absolute:10", [[1], [1], [NAN]], [[-2], [99], [0]], [0.3, 1, 1]),
    ],
)
def test_each_loss_by_hand(loss, scores, y, expected):
    assert loss_named(loss).each(np.array(scores, float), y).tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        *((name, range(3)) for name in ("zero_one", "top_k:2", COSTS)),
        ("hamming", itertools.product((0, 1), repeat=3)),
        ("absolute:1.5", itertools.product(range(-1, 2), repeat=3)),
    ],
)
def test_the_excess_is_the_worst_over_all_labels(name, labels, rng):
    loss, (own, other) = loss_named(name), rng.integers(-1, 2, (2, 300, 3)).astype(float)
    tiled = [np.array([label] * 300) for label in labels]
    worst = np.max([loss.each(own, y) - loss.each(other, y) for y in tiled], axis=0).clip(0)
    found = loss.excess(own, other)
    assert np.all(found >= worst - 1e-12)
    has_no_tie = np.all(np.diff(np.sort(other)), axis=1) & (name != "hamming") | np.all(
        other, axis=1
    ) & (name == "hamming")
    np.testing.assert_allclose(found[has_no_tie], worst[has_no_tie])
    assert loss.excess(own[:1], np.full((1, 3), NAN)) == 1


def test_a_tie_in_either_is_a_disagreement():
    tie, clear = np.array([[1.0, 1, 0]]), np.array([[1.0, 0, 0]])
    pairs = (tie, clear), (clear, tie), (tie, tie), (clear, clear)
    assert [loss_named(None).excess(*pair)[0] for pair in pairs] == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("name", "y", "expected"),
    [
        (None, [0, 1, 1, 2], 0.5),
        ("top_k:2", [0, 1, 1, 2], 0.25),
        (COSTS, [0, 0, 0, 2], 6 / 32),
        ("hamming", [[1, 0, 1], [1, 1, 0]], 1 / 3),
        ("absolute:4", [[0] * 3, [1] * 3, [9] * 3], 5 / 12),
    ],
)
def test_the_risk_of_a_guess(name, y, expected):
    assert loss_named(name).of_guessing(np.array(y), 3) == pytest.approx(expected)


@pytest.mark.parametrize("given", ["top_k:3", np.array(COSTS), "[[0,1],[5,0]]", "absolute:1e-7"])
def test_a_ledgers_name_gives_the_loss_again(given):
    recorded = loss_named(given).as_inputs()
    assert loss_named(recorded["loss"]["name"]).as_inputs() == recorded


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("mse", "must be one of"),
        ("top_k", "top_k:5"),
        ("top_k:0", "whole number"),
        ("hamming:2", "no parameter"),
        ("absolute", "absolute:0.5"),
        ("tolerance:nan", "positive"),
        ([[0, -1], [1, 0]], "from 0 up"),
        ([0, 1], "square"),
        ([[0, NAN], [1, 0]], "finite"),
        (pd.DataFrame(COSTS, columns=[*"cab"]), "named columns"),
        (abs, "no upper limit"),
    ],
)
def test_a_bad_loss_is_refused_with_its_cure(given, message):
    with pytest.raises(ValueError, match=message):
        loss_named(given)
