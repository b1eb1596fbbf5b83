"""The generator against TensorFlow's, whose bits it repeats."""

import numpy as np
import pytest
import tensorflow as tf

from thesis_repro.kernels import normals

SIZES = [1, 2, 7, 512, 1029, 40_003]


def filled(fill, size, *arguments):
    fill(*arguments, out := np.full(size, np.nan, np.float32))
    return out


@pytest.mark.parametrize("size", SIZES)
def test_normals_are_tensorflows(size, rng):
    seed = rng.integers(-(2**63), 2**63, size=2)
    expected = tf.random.stateless_normal([size], seed)
    np.testing.assert_allclose(filled(normals.fill_normal, size, seed), expected, atol=5e-6)


@pytest.mark.parametrize("size", SIZES)
def test_halves_transform_tensorflows_uniforms(size, rng):
    seed = rng.integers(2**63, size=2)
    first, second = np.float64(tf.random.stateless_uniform((2, (size + 1) // 2), seed))
    points = np.sqrt(-2 * np.log1p(-first)) * np.exp(2j * np.pi * second)
    found = filled(normals.fill_normal_by_halves, size, seed)
    np.testing.assert_allclose(found, np.r_[points.real, points.imag][:size], atol=2e-6)
