import numpy as np
import pytest

from thesis_repro.ch1_spectral.deformations import deform, replace_with_copies, translate

# Channel 0 holds each pixel's row and channel 1 its column, so a moved image shows the moves.
RAMP = np.moveaxis(np.indices((32, 32)), 0, -1).astype(np.float32)
INNER = np.s_[8:-8, 8:-8]


def test_translations_are_rigid_and_cover_every_shift_but_none(rng):
    moves = [
        (translate(RAMP, rng, reach=1, fill="edge") - RAMP)[INNER].reshape(-1, 2) for _ in range(80)
    ]
    assert all((move == move[0]).all() for move in moves)
    expected = {(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1)} - {(0, 0)}
    assert {tuple(move[0]) for move in moves} == expected


@pytest.mark.parametrize(("fill", "least"), [("black", 0), ("edge", 1)])
def test_what_moves_in_from_outside(fill, least, rng):
    white = np.ones((8, 8, 3), np.float32)
    assert translate(white, rng, reach=2, fill=fill).min() == least
    assert deform(white, rng, strength=99, smoothness=2, fill=fill).min() == pytest.approx(least)


def test_an_elastic_field_has_the_size_and_smoothness_of_blurred_noise(rng):
    moves = np.array(
        [
            (deform(RAMP, rng, strength=34, smoothness=4, fill="edge") - RAMP)[INNER]
            for _ in range(150)
        ]
    )
    assert moves.std() == pytest.approx(34 / np.sqrt(3) / (2 * np.sqrt(np.pi) * 4), rel=0.08)
    assert np.diff(moves, axis=1).std() == pytest.approx(moves.std() / (4 * np.sqrt(2)), rel=0.1)


@pytest.mark.parametrize(
    ("fraction", "expected"), [(0, [1, 2, 3, 4]), (0.25, [1, 2, 3, -1]), (0.5, [1, 2, -1, -2])]
)
def test_copies_replace_the_last_examples_and_keep_their_labels(fraction, expected):
    x, y = replace_with_copies(np.arange(1, 5), np.arange(1, 5), fraction, np.negative)
    assert (x.tolist(), y.tolist()) == (expected, np.abs(expected).tolist())
