import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage, stats

from thesis_repro import Scattering2D
from thesis_repro.networks.deskewing import deskewed
from thesis_repro.networks.model_files import load_model
from thesis_repro.networks.scattering import morlet_filters


def features(x, **options):
    return np.asarray(Scattering2D(**options)(x.astype(np.float32)))


def test_it_equals_the_cascade_written_out_in_scipy(rng):
    image, angles = rng.random((10, 12)), 2

    def wavelets(plane, scale, count):
        kernels = np.moveaxis(morlet_filters(scale, count)[:, :, 0], 2, 0)
        step = 2**scale
        return np.array(
            [ndimage.correlate(plane, k, mode="reflect")[::step, ::step] for k in kernels]
        )

    def modulus(maps):
        return np.hypot(*np.split(maps, 2))

    def pool(maps):
        down, across = (
            np.exp(-(((np.arange(size) + 0.5) * 2 / size - [[0.5], [1.5]]) ** 2) / (2 * 0.45**2))
            for size in maps.shape[1:]
        )
        pooled = down @ maps @ across.T / np.outer(down.sum(1), across.sum(1))
        return np.moveaxis(pooled, 0, 2)

    fine, coarse = (wavelets(image, scale, angles) for scale in (0, 1))
    groups = [pool(np.maximum(np.concatenate([each, -each]), 0)) for each in (fine, coarse)]
    groups.append(pool(np.concatenate([modulus(wavelets(u, 1, 4)) for u in modulus(fine)])))
    found = np.split(features(image[None, ..., None], cells=2, angles=angles)[0], [8, 16], axis=2)
    floor = 1e-3 * groups[0].mean() + 1e-4 * image.mean()
    for own, group in zip(found, groups, strict=True):
        roots = np.sqrt(group + floor)
        np.testing.assert_allclose(own / own.std(), (roots - roots.mean()) / roots.std(), atol=1e-3)


def test_a_wavelet_answers_to_its_own_direction_and_not_to_a_constant():
    real, imaginary = np.split(morlet_filters(1, 4)[:, :, 0], 2, axis=2)
    np.testing.assert_allclose((real + 1j * imaginary).sum(axis=(0, 1)), 0, atol=1e-6)
    stripes = np.exp(-3j * np.pi / 8 * np.arange(len(real)))[:, None, None]
    answers = abs(np.sum((real + 1j * imaginary) * stripes, axis=(0, 1)))
    assert answers[0] > 0.8
    assert answers[2] < 0.05


@pytest.mark.parametrize(("channels", "per_cell"), [(1, True), (3, False)])
def test_each_image_is_treated_alone_at_any_scale(channels, per_cell, rng):
    x = rng.random((4, 9, 11, channels))
    x[0], x[1] = 0, 1
    whole = features(x, per_cell=per_cell)
    assert whole.shape == Scattering2D().compute_output_shape(x.shape)
    np.testing.assert_allclose(features(255 * x[3:], per_cell=per_cell), whole[3:], atol=1e-3)
    assert abs(whole[:2]).max() < 0.05


def test_it_has_no_weights_and_loads_from_a_file_without_running_code(tmp_path, rng):
    model = keras.Sequential([keras.Input((8, 8, 3)), Scattering2D(2, 3, per_cell=True)])
    model.save(str(tmp_path / "front.keras"))
    x = rng.random((2, 8, 8, 3), np.float32)
    assert not model.weights
    np.testing.assert_array_equal(load_model(tmp_path / "front.keras")(x), model(x))
    with pytest.raises(ValueError, match="height, width, channels"):
        Scattering2D()(x[..., 0])


def test_its_options_mirror_brighten_and_drop_the_second_order(rng):
    x = rng.random((2, 10, 12, 1))
    both = (features(x**0.5) + features(x[:, :, ::-1] ** 0.5)) / 2
    found = features(x, gamma=0.5, mirror=True, order=1)
    assert found == pytest.approx(both[..., :48], abs=1e-4)
    assert found.shape == Scattering2D(order=1).compute_output_shape(x.shape)


def test_deskewing_gives_a_slanted_blob_the_moments_of_an_upright_one():
    grid = np.mgrid[:40, :40].reshape(2, -1)
    blob = stats.multivariate_normal([17, 22], [[16, 6], [6, 6.25]]).pdf(grid.T)
    images = np.float32([blob, 0 * blob]).reshape(2, 40, 40, 1)
    upright, blank = np.reshape(deskewed(tf.constant(images)), (2, -1))
    assert np.average(grid, 1, upright) == pytest.approx([19.5, 19.5], abs=0.05)
    (tall, slant), (_, wide) = np.cov(grid, aweights=upright)
    # Its sides were as 2 to 4, and move half way to 0.7. The frame cuts off its ends.
    assert (tall**0.5, slant, wide**0.5) == pytest.approx((8.4, 0, 8.4 * 0.35**0.5), abs=0.5)
    assert not blank.any()
