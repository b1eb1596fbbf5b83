"""Photos are shrunk smoothly for a backbone, and as Keras's loader does it for other models."""

import keras
import numpy as np
import pytest
from PIL import Image

from thesis_repro.data import images
from thesis_repro.data.examples import InputSpec
from thesis_repro.data.folders import list_files

SPEC = InputSpec("image", (16, 16, 3), "float32")


@pytest.fixture
def photo(tmp_path, rng):
    """Fine noise above a white band, saved as the only image of a folder."""
    pixels = rng.integers(256, size=(150, 110, 3), dtype=np.uint8)
    pixels[100:] = 255
    (tmp_path / "class").mkdir()
    Image.fromarray(pixels).save(tmp_path / "class" / "photo.png")
    return Image.fromarray(pixels)


def test_with_antialiasing_a_photo_is_shrunk_as_pillow_shrinks_it(photo, tmp_path):
    (found,) = images.read_images(list_files(tmp_path, images.SUFFIXES), SPEC, antialias=True)
    expected = np.array(photo.resize((16, 16), Image.Resampling.BILINEAR))
    # Pillow rounds to whole numbers after each of its two passes.
    np.testing.assert_allclose(found, expected, atol=1.01)
    assert found.max() <= 255


@pytest.mark.usefixtures("photo")
def test_by_default_a_photo_is_shrunk_as_keras_shrinks_it(tmp_path):
    found = images.read_images(list_files(tmp_path, images.SUFFIXES), SPEC)
    theirs = keras.utils.image_dataset_from_directory(tmp_path, image_size=(16, 16))
    np.testing.assert_array_equal(found, next(iter(theirs))[0])
