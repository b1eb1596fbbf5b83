"""A frozen front whose features are cached gives each example the bits of its own slot."""

import keras
import numpy as np
import pytest

from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.metrics.loss import ZERO_ONE
from thesis_repro.picking.candidates import Candidates
from thesis_repro.picking.kernel_network import KernelNetworkStudent
from thesis_repro.picking.loop import pick
from thesis_repro.picking.ranking import worst_first
from thesis_repro.picking.schedule import Schedule
from thesis_repro.picking.scoring import scores_of
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.features import features_in


@pytest.fixture
def network():
    """Return a network whose frozen layer is large enough for its outputs to be cached."""
    inputs = keras.Input((1000,))
    features = keras.layers.Dense(512, trainable=False)(inputs)
    return KerasPredictor(keras.Model(inputs, keras.layers.Dense(3)(features)))


@pytest.fixture
def candidates(rng):
    x, y = np.float32(rng.normal(size=(40, 1000))), rng.integers(3, size=40, dtype=np.int32)
    return Candidates.of(Examples([x], [InputSpec("x", (1000,), "float32")], y, np.arange(40)), 0)


def test_the_scores_do_not_depend_on_what_the_cache_held(network, candidates, tmp_path):
    with features_in(tmp_path / "cold"):
        cold = scores_of(network, candidates)
    with features_in(tmp_path / "warm"):
        # A batch of one row is rounded in another way than a block is.
        scorer = network.scorer(candidates.judged)
        for row in range(5):
            scorer.scores(candidates.judged.subset(slice(row, row + 1)))
        scores_of(network, candidates.subset(np.arange(1, 40)))
        assert np.array_equal(scores_of(network, candidates), cold)


def test_a_kernel_head_is_scored_on_the_features_that_picking_cached(network, candidates, tmp_path):
    with features_in(tmp_path):
        student = KernelNetworkStudent(network, candidates)
        picked = pick(student, candidates.pool, ZERO_ONE, worst_first, Schedule((9,), (1,)))
        scores_of(KerasPredictor(picked.model), candidates)
    assert len([*tmp_path.glob("features-*")]) == 1
