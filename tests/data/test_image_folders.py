import keras
import numpy as np
import pytest
from PIL import Image

from thesis_repro.data.examples import InputSpec
from thesis_repro.data.user_files import DataReader
from thesis_repro.errors import UserError


def one_image(tmp_path, image, name, channels):
    (tmp_path / "class").mkdir()
    image.save(tmp_path / "class" / name)
    return DataReader([InputSpec("input", (16, 16, channels), "float32")]).read(str(tmp_path))[0]


@pytest.mark.parametrize(
    ("name", "mode", "channels"),
    [
        ("a.jpg", "RGB", 3),
        ("a.jpg", "RGB", 1),
        ("a.jpg", "CMYK", 3),
        ("a.png", "RGB", 1),
        ("a.png", "RGBA", 4),
        ("a.png", "P", 3),
        ("a.gif", "P", 3),
        ("a.bmp", "RGB", 3),
        ("a.bmp", "RGBA", 4),
    ],
)
def test_pixels_equal_those_of_keras(name, mode, channels, tmp_path, rng):
    image = Image.fromarray(rng.integers(256, size=(16, 16, 4), dtype=np.uint8))
    x = one_image(tmp_path, image.convert(mode), name, channels)
    colours = {1: "grayscale", 3: "rgb", 4: "rgba"}[channels]
    theirs = keras.utils.image_dataset_from_directory(
        tmp_path, image_size=(16, 16), color_mode=colours
    )
    np.testing.assert_array_equal(x, next(iter(theirs))[0])


GREYS = np.arange(256, dtype=np.uint8).reshape(16, 16)
INVERTED_PALETTE = Image.fromarray(255 - GREYS)
INVERTED_PALETTE.putpalette(np.repeat(255 - GREYS, 3).tobytes())


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("deep.png", Image.fromarray(GREYS.astype(np.uint16) * 257)),
        ("deep.tif", Image.fromarray(GREYS.astype(np.uint16) * 257)),
        ("wide.tif", Image.fromarray(GREYS.astype(np.int32))),
        ("a.tiff", Image.fromarray(GREYS)),
        ("a.webp", Image.fromarray(GREYS)),
        ("a.gif", Image.fromarray(GREYS)),
        ("a.jpg", Image.fromarray(GREYS)),
        ("a.bmp", Image.fromarray(GREYS).convert("RGB")),
        ("palette.bmp", INVERTED_PALETTE),
    ],
)
def test_every_format_gives_the_picture(name, image, channels, tmp_path):
    lossy = name.endswith(("webp", "jpg"))
    x = one_image(tmp_path, image, name, channels)
    np.testing.assert_allclose(x[0, ..., 0].astype(int), GREYS, atol=8 * lossy)


@pytest.mark.parametrize("values", [GREYS.astype(np.int32) * 1000, GREYS / np.float32(255)])
def test_pixels_of_unknown_range_are_refused(values, tmp_path):
    with pytest.raises(UserError, match="a.tif.*0 to 255"):
        one_image(tmp_path, Image.fromarray(values), "a.tif", 1)
