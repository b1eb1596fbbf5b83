import types

import numpy as np
import pytest


@pytest.fixture
def scored(rng):
    """Calibrated probabilities for 2,000 examples, their labels, and three regions."""
    p = rng.beta(1, 2, 2000)
    y = (rng.random(2000) < p).astype(int)
    return types.SimpleNamespace(p=p, y=y, region=rng.choice(["east", "north", "west"], 2000))


@pytest.fixture
def confusion():
    """Makes the arguments for a confusion matrix that has a row for each true class."""

    def make(matrix):
        y, predicted = np.indices(np.shape(matrix)).reshape(2, -1).repeat(np.ravel(matrix), axis=1)
        return predicted, None, y

    return make
