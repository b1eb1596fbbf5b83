"""This module decodes and resizes image files as Keras's image_dataset_from_directory does.

Only TensorFlow's own decoder and filter give the pixels that such a model learnt from. It and
Pillow are slow to load, so they are imported only once an image is read.
"""

import contextlib
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from thesis_repro.data.examples import InputSpec, require_size
from thesis_repro.data.folders import Listing
from thesis_repro.data.spool import Spool
from thesis_repro.errors import UserError, first_line
from thesis_repro.progress import track

if TYPE_CHECKING:
    from PIL import Image

SUFFIXES = {
    *(".bmp", ".gif", ".jpeg", ".jpg", ".png"),
    *(".pbm", ".pgm", ".pnm", ".ppm", ".tif", ".tiff", ".webp"),
}
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_LARGEST_SIDE = 64


def read_images(listing: Listing, spec: InputSpec, *, antialias: bool = False) -> np.ndarray:
    """Return pixels from 0 to 255, resized bilinearly to the model's size and kept on disk.

    Keras's loader does not antialias, so a model that was trained with it must not get that here.
    A pretrained backbone needs it, because it learnt from photos that were shrunk smoothly.
    """
    count = len(listing.names)
    first = listing.path(0)
    shape = _image_shape(spec, first)
    require_size(count, count * math.prod(shape), str(listing.folder))
    odd = _first_of_another_size(listing, shape[:2])
    if odd and (len(spec.shape) == 1 or None in spec.shape):
        raise UserError(
            f"{odd} and {first} differ in size, and the model does not say which size it takes. "
            "Resize the images to one size."
        )
    spool = Spool()
    for row in track(range(count), "reading images"):
        pixels = _pixels(listing.path(row), shape[2])
        if odd:
            pixels = _resized(pixels, shape[:2], antialias)
        spool.append(pixels[None])
    return spool.array()


def usual_shape(paths: Iterable[Path], side: int | None = None) -> tuple[int, int, int]:
    """Return the median shape of these images, shrunk to fit a network.

    Neither side exceeds a backbone's `side`, or without one what suits a small network.
    """
    heights, widths, channels = np.transpose([*map(_header, paths)])
    sides = np.median([heights, widths], axis=1)
    sides = np.minimum(sides, side) if side else sides * min(1, _LARGEST_SIDE / sides.max())
    height, width = np.ceil(sides).astype(int).tolist()
    return height, width, int(channels.max())


def _resized(pixels: np.ndarray, size: tuple[int, int], antialias: bool) -> np.ndarray:
    """Return an image at another height and width."""
    import tensorflow as tf

    resized: np.ndarray = tf.image.resize(pixels, size, antialias=antialias).numpy()
    # The filter's rounding can take white just past 255.
    return resized.clip(0, 255) if antialias else resized


def _first_of_another_size(listing: Listing, size: tuple[int, int]) -> Path | None:
    for row in range(len(listing.names)):
        if _header(listing.path(row))[:2] != size:
            return listing.path(row)
    return None


def _header(path: Path) -> tuple[int, int, int]:
    """Return an image's height, width and channels, without decoding its pixels."""
    from PIL import Image

    with _opened(path) as image:
        channels = 1 if Image.getmodebase(image.mode) == "L" else 3
        return image.height, image.width, channels


@contextlib.contextmanager
def _opened(path: Path) -> Iterator["Image.Image"]:
    """Open an image, and turn any failure to read it into a message for the user."""
    from PIL import Image

    try:
        with Image.open(path) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(f"{path} is not a readable image: {first_line(error)}") from error


def _image_shape(spec: InputSpec, first: Path) -> tuple[int, int, int]:
    """Return the height, width and channels that the model takes, or else the first image has."""
    height, width, _ = _header(first)
    wanted = (*spec.shape, 1) if len(spec.shape) == 2 else spec.shape
    if len(wanted) == 1 and wanted[0] and wanted[0] % (height * width) == 0:
        # The model takes the pixels in one flat row.
        wanted = (height, width, wanted[0] // (height * width))
    if len(wanted) != 3 or wanted[2] not in _MODES:
        raise UserError(
            f"{first} is {height} x {width} pixels, but the model takes {spec.shape}. Resize the "
            "images to fit."
        )
    return wanted[0] or height, wanted[1] or width, wanted[2]


def _pixels(path: Path, channels: int) -> np.ndarray:
    """Return an image's pixels at its own size, with this many channels."""
    import tensorflow as tf

    with _opened(path) as image:
        # TensorFlow would take no notice of a BMP's palette or bit masks.
        plain_bmp = image.format == "BMP" and image.mode != "P" and not image.info["compression"]
        if plain_bmp or image.format in ("GIF", "JPEG", "MPO", "PNG"):
            # The call in Keras's loader. Pillow reads what it cannot, such as a GIF as greys.
            with contextlib.suppress(tf.errors.InvalidArgumentError):
                content = path.read_bytes()
                return tf.io.decode_image(content, channels, expand_animations=False).numpy()
        return np.atleast_3d(np.array(_eight_bits(image).convert(_MODES[channels])))


def _eight_bits(image: "Image.Image") -> "Image.Image":
    """Return the image with values from 0 to 255, or refuse one whose range is unknown.

    Pillow's own conversion clips deep greys to white, and rounds fractions to black.
    """
    from PIL import Image

    values = np.array(image)
    if image.mode.startswith("I;16"):
        return Image.fromarray((values >> 8).astype(np.uint8))
    has_fractions = image.mode == "F" and 0 < values.max() <= 1
    if has_fractions or not 0 <= values.min() <= values.max() <= 255:
        raise ValueError("its pixels do not run from 0 to 255. Save it with 8 or 16 bits.")
    return image
