"""Which examples have a gap that reaches a Keras model's weights, or its output."""

import keras
import numpy as np
import pytest

from thesis_repro.data.examples import Examples
from thesis_repro.networks import compat
from thesis_repro.predictors.keras_model import KerasPredictor

layers = keras.layers
ROWS = np.array([[1, 2], [np.nan, 2], [1, np.nan]], np.float32)


def filled(x):
    return compat.where(compat.is_nan(x), 0.0, x)


@pytest.mark.parametrize(
    ("scores_of", "expected"),
    [
        (lambda x: layers.Dense(2)(filled(x)), [False, False, False]),
        (lambda x: layers.Dense(2)(filled(layers.Normalization()(x))), [False, False, False]),
        (lambda x: filled(layers.Dense(2)(x)), [False, True, True]),
        (lambda x: layers.Dense(2)(filled(x)) + x[:, :1], [False, True, False]),
        (lambda x: layers.Dense(2)(layers.Dense(2)(filled(x)) + x[:, 1:]), [False, False, True]),
    ],
    ids=["filled", "filled after scaling", "filled too late", "round to the output", "round one"],
)
def test_a_gap_counts_by_any_path_on_which_it_is_not_filled(scores_of, expected):
    x = keras.Input((2,))
    predictor = KerasPredictor(keras.Model(x, scores_of(x)))
    examples = Examples([ROWS], predictor.specs, np.zeros(3, int), np.arange(3), is_holed=True)
    assert predictor.unfilled(examples).tolist() == expected
