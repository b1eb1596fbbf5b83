"""The picking loop has the preference property, whatever the ranking."""

import numpy as np
import pytest

from thesis_repro.metrics.loss import ZERO_ONE, loss_named
from thesis_repro.picking.loop import first_ranked, pick
from thesis_repro.picking.pool import Pool
from thesis_repro.picking.ranking import RANKINGS, margins_of
from thesis_repro.picking.schedule import Schedule

SCHEDULE = Schedule((4, 3, 3, 5, 5, 8), (2, 4, 6))


class Perceptron:
    """Its updates depend on the picks' order, and its scores on a row's position in the block."""

    block_size = 16

    def __init__(self, x, y):
        self.x, self.y = x, y

    def start(self, layout):
        self.weights = np.zeros((self.x.shape[1], 3))

    def update(self, picks):
        for x, y in zip(self.x[picks], self.y[picks], strict=True):
            self.weights += 0.1 * np.outer(x, np.eye(3)[y] - x @ self.weights)

    def score(self, places):
        return self.x[places] @ self.weights * np.linspace(1, 2, len(places))[:, None]

    def export(self):
        return self.weights.copy()


def data(seed):
    """Return coarse inputs, so that there are many ties and copies."""
    rng = np.random.default_rng(seed)
    x = rng.integers(-2, 3, (300, 3)).astype(float)
    return x, np.argmax(x + 0.4 * rng.normal(size=x.shape), axis=1)


def run(x, y, ranking, schedule):
    pool = Pool.of(x, y, seed=0)
    picked = pick(Perceptron(x, y), pool, ZERO_ONE, ranking, schedule)
    is_wrong = ZERO_ONE.each(x @ picked.model, y) > 0
    return picked, pool.keys, np.union1d(picked.picks, np.flatnonzero(is_wrong))


def is_preferent(ranking, seed):
    x, y = data(seed)
    picked, keys, kept = run(x, y, ranking, SCHEDULE)
    rng = np.random.default_rng(seed)
    for extra in (0, 20, 150):
        others = rng.permutation(np.setdiff1d(np.arange(len(y)), kept))[:extra]
        rows = rng.permutation(np.concatenate([kept, others]))
        replay = SCHEDULE.stopping_at(picked.rounds)
        again, own_keys, own_kept = run(x[rows], y[rows], ranking, replay)
        if list(own_keys[again.picks]) != list(keys[picked.picks]):
            return False
        assert sorted(own_keys[own_kept]) == sorted(keys[kept])
    return True


@pytest.mark.parametrize("name", RANKINGS)
def test_any_part_that_holds_the_compression_set_gives_the_same_picks(name):
    assert all(is_preferent(RANKINGS[name], seed) for seed in range(5))


def test_a_ranking_by_a_quantile_fails_that_test():
    assert not is_preferent(lambda margins, lots: abs(margins - np.median(margins)), 0)


def test_the_smallest_stop_is_chosen_with_its_own_model():
    x, y = data(1)
    picked, _, kept = run(x, y, RANKINGS["worst_first"], SCHEDULE)
    assert len(kept) == min(stop.size for stop in picked.stops)
    assert len(picked.picks) == len(set(picked.picks)) == SCHEDULE.picks_after(picked.rounds)


@pytest.mark.parametrize("name", RANKINGS)
def test_a_nan_is_an_error_and_is_picked_last(name):
    scores = np.array([[np.nan, 0], [5, 0], [0, 1], [1, 1]])
    y = np.zeros(4, int)
    margins = margins_of(ZERO_ONE, scores, y)
    assert list(margins > 0) == [False, True, False, False]
    order = first_ranked(Pool.of(scores, y, 0), np.arange(4), margins, RANKINGS[name])
    assert list(order[2:]) == [1, 0]


@pytest.mark.parametrize(
    "name", ["zero_one", "top_k:2", "[[0,0,1],[1,0,1],[1,1,0]]", "tolerance:1"]
)
def test_a_margin_is_positive_exactly_where_the_loss_is_zero(name):
    rng, loss = np.random.default_rng(0), loss_named(name)
    scores = rng.integers(3, size=(200, 3)).astype(np.float32)
    y = rng.integers(3, size=(200, 3) if name == "tolerance:1" else 200)
    assert np.array_equal(margins_of(loss, scores, y) > 0, loss.each(scores, y) == 0)


def test_a_growing_schedule_has_the_declared_ends():
    schedule = Schedule.growing(first=10, least=4, growth=0.1, earliest=50, most=999, stop_count=8)
    assert len(schedule.stops) == 8
    assert 50 <= schedule.picks_after(schedule.stops[0]) < 56
    assert schedule.picks_after(schedule.stops[-1]) == sum(schedule.sizes) == 999
