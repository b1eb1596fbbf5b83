import io

import keras
import numpy as np
import pytest
import tensorflow as tf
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


def save_noise(folder, rng, sizes, suffix="png", **options):
    """Save a numbered image of noise for each size, and return the paths."""
    (folder / "class").mkdir()
    paths = [folder / "class" / f"{row:04}.{suffix}" for row in range(len(sizes))]
    for path, size in zip(paths, sizes, strict=True):
        pixels = rng.integers(256, size=(size, size, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(path, **options)
    return paths


def read_folder(folder, shape, antialias=False):
    reader = DataReader([InputSpec("input", shape, "float32")], antialias=antialias)
    return reader.read(str(folder)).x


@pytest.mark.parametrize("antialias", [False, True])
def test_one_late_image_of_another_size_leaves_the_rest_exact(antialias, tmp_path, rng):
    paths = save_noise(tmp_path, rng, [4] * 600 + [7] + [4] * 500)
    expected = np.array(
        [tf.image.resize(np.array(Image.open(p)), (4, 4), antialias=antialias) for p in paths]
    )
    x = read_folder(tmp_path, (4, 4, 3), antialias)
    assert x.dtype == np.float32
    np.testing.assert_array_equal(x, expected)
    with pytest.raises(UserError, match="0600.png and .*0000.png differ in size"):
        read_folder(tmp_path, (48,))


def test_many_images_keep_their_order_on_any_number_of_cores(tmp_path, rng, monkeypatch):
    expected = [np.array(Image.open(path)) for path in save_noise(tmp_path, rng, [4] * 1100)]
    for cores in (1, 4):
        monkeypatch.setattr("joblib.cpu_count", lambda cores=cores: cores)
        x = read_folder(tmp_path, (4, 4, 3))
        assert x.dtype == np.uint8
        np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_cut_file_among_whole_ones_is_named(suffix, tmp_path, rng):
    path = save_noise(tmp_path, rng, [16] * 5, suffix)[3]
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(UserError, match=f"0003.{suffix} is not a readable image: .*truncated"):
        read_folder(tmp_path, (16, 16, 3))


def test_a_huge_photo_is_refused_though_it_starts_like_its_neighbour(tmp_path, rng, monkeypatch):
    thumbnail = io.BytesIO()
    Image.new("RGB", (2, 2)).save(thumbnail, "JPEG")
    save_noise(tmp_path, rng, [4, 40], "jpg", icc_profile=thumbnail.getvalue())
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(UserError, match="0001.jpg is not a readable image: .*exceeds limit"):
        read_folder(tmp_path, (4, 4, 3))
