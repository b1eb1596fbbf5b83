import numpy as np
import pytest

from thesis_repro.ch1_spectral.dense_bound import spectral_series
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.problems import Problem


def test_the_spectral_point_by_hand_and_without_a_certificate(space):
    x, y = np.float32([[3, 0], [0, 1]]), np.array([0, 1])
    weights = [np.float32([[1, 0], [0, 1], [0, 0]])]
    network = TrainedNetwork(Problem("tiny", 2, x, y, x, y, ""), weights, weights, 0, 0, "")
    (point,) = spectral_series(space, network)["points"]
    # B = 3, one layer of 2 units, R = sqrt(2), mean margin 2, n = 2.
    assert point["published_bound"] == pytest.approx(0.5 + 3 * 2**0.5 * 2**0.5 / (2 * 2**0.5))
    assert point["certificate"] is None
