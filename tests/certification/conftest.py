import numpy as np
import pytest


@pytest.fixture
def case(zoo):
    """A model, its initial weights, and 300 examples."""
    rng = np.random.default_rng(1)
    return *zoo.solver(rng), *zoo.task(300, rng)
