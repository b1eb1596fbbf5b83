"""The kernel head: its fit, its Keras model, and that it learns from the picks alone."""

import keras
import numpy as np
import pytest
from scipy import optimize, special

from thesis_repro.errors import UserError
from thesis_repro.metrics.loss import ZERO_ONE
from thesis_repro.networks.graph.copying import copy_model
from thesis_repro.networks.saved_code import find_code
from thesis_repro.picking.kernel_fit import KernelFit
from thesis_repro.picking.kernel_head import MOST_CENTRES, KernelStudent, most_centres
from thesis_repro.picking.loop import pick
from thesis_repro.picking.pool import Pool
from thesis_repro.picking.ranking import worst_first
from thesis_repro.picking.schedule import Schedule
from thesis_repro.picking.whitening import Whitening

SCHEDULE = Schedule((12, *[3] * 30), (21, 26, 31))


def sectors(count, seed=0):
    """Return points whose three classes each fill two opposite sectors, which no plane parts."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 2))
    y = (np.arctan2(*x.T) % np.pi * 3 / np.pi).astype(int)
    return np.float32(np.c_[x, 0.1 * rng.normal(size=(count, 5))] + 2), y


def run(x, y, schedule=SCHEDULE, prefix=None):
    student, pool = KernelStudent(x, y, 3, prefix), Pool.of(x, y, seed=0)
    picked = pick(student, pool, ZERO_ONE, worst_first, schedule)
    return picked, pool.layout(student.block_size).map(student.score)


def model_of(head):
    features = keras.Input((7,))
    return keras.Model(features, head(features))


def test_the_fits_reach_the_minimum_that_a_general_optimiser_finds(rng):
    x, y = rng.normal(size=(30, 4)), rng.integers(3, size=30)
    kernel = np.float32(np.exp(-np.sum((x[:, None] - x) ** 2, axis=2) / 4))

    def loss(flat):
        scores = kernel @ (weights := flat.reshape(30, 3))
        return 0.25 * np.sum(weights * scores) - special.log_softmax(scores, 1)[range(30), y].sum()

    best = optimize.minimize(loss, np.zeros(90)).x.reshape(30, 3)
    fit = KernelFit(3, penalty=0.5)
    fit.add(kernel[:1, :1], y[:1])
    fit.add(kernel[1:, :], y[1:])
    # The first fit keeps a share of 1 / 30^3 of the average.
    assert kernel @ fit.weights == pytest.approx(kernel @ best, abs=0.03)


def test_whitening_damps_the_variance_within_classes_and_not_that_between_them(rng):
    y = np.arange(400) % 2
    x = np.float32(np.c_[10 * y, rng.normal(0, 10, 400), rng.normal(0, 0.1, 400)])
    whitening = Whitening.of(x, y, tolerance=0.01)
    factors = np.eye(3) + whitening.directions @ whitening.corrections
    assert factors == pytest.approx(np.diag([1, 101**-0.5, 1]), abs=0.01)


@pytest.mark.parametrize("prefix", [None, sectors(20, seed=1)], ids=["alone", "prefix"])
def test_any_part_that_holds_the_compression_set_gives_the_same_head_to_the_bit(prefix, rng):
    x, y = sectors(700)
    picked, _ = run(x, y, prefix=prefix)
    replay = SCHEDULE.stopping_at(picked.rounds)
    _, scores = run(x, y, replay, prefix)
    kept = np.union1d(picked.picks, np.flatnonzero(ZERO_ONE.each(scores, y)))
    assert len(kept) < 200
    for extra in (0, 300):
        others = rng.permutation(np.setdiff1d(np.arange(len(y)), kept))[:extra]
        rows = rng.permutation(np.r_[kept, others])
        again, own_scores = run(x[rows], y[rows], replay, prefix)
        assert np.array_equal(rows[again.picks], picked.picks)
        assert np.array_equal(own_scores, scores[rows])


def test_the_keras_model_has_the_students_scores_after_saving_and_copying(tmp_path):
    x, y = sectors(500)
    picked, scores = run(x, y, SCHEDULE.stopping_at(31))
    model_of(picked.model).save(tmp_path / "head.keras")
    model = copy_model(keras.models.load_model(tmp_path / "head.keras"))
    assert find_code(model.get_config()) is None
    assert np.asarray(model(x)) == pytest.approx(scores, abs=1e-4)
    new_x, new_y = sectors(500, seed=2)
    assert ZERO_ONE.mean(np.asarray(model(new_x)), new_y) < 0.15


def test_the_features_scale_does_not_matter():
    x, y = sectors(300)
    layout = Pool.of(x, y, seed=0).layout(KernelStudent.block_size)
    scores = []
    for scale in (1, 300):
        student = KernelStudent(scale * x, y, 3)
        student.start(layout)
        student.update(np.arange(40))
        scores.append(layout.map(student.score))
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


def test_a_head_that_has_learnt_nothing_ties():
    x, y = sectors(20)
    picked, _ = run(x, y, Schedule((), (0,)))
    assert not np.any(model_of(picked.model)(x))


def test_a_broken_pick_spoils_no_other_score():
    x, y = sectors(40)
    x[3, 0], x[4, 1] = np.nan, np.inf
    _, scores = run(x, y, Schedule((40,), (1,)))
    assert np.flatnonzero(~np.isfinite(scores).all(axis=1)).tolist() == [3, 4]


def test_a_head_beyond_the_limit_is_refused_before_it_is_computed():
    assert (most_centres(1000), most_centres(1_000_000)) == (MOST_CENTRES, 1000)
    with pytest.raises(UserError, match="has room for 20,000 picks"):
        run(*sectors(10), prefix=sectors(MOST_CENTRES + 1))
