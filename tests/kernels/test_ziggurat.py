import numpy as np
import pytest

from thesis_repro.kernels.ziggurat import fill_scaled_normal


@pytest.mark.parametrize("kind", [np.random.SFC64, np.random.PCG64])
def test_the_values_and_the_state_after_them_are_numpys(kind):
    ours, theirs = (np.random.Generator(kind(5)) for _ in range(2))
    for size in (0, 1, 2, 7, 3_000_001, 4):
        fill_scaled_normal(ours, 1.7, out := np.empty(size, np.float32))
        expected = theirs.standard_normal(size, np.float32) * np.float32(1.7)
        # The tail's logarithm is the C library's, which may round its last bit otherwise.
        np.testing.assert_allclose(out, expected, rtol=3e-7)
        assert ours.random() == theirs.random()
