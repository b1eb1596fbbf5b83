"""A folder for each class of images, read as Keras's image_dataset_from_directory reads it."""

import contextlib
import math
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image

from thesis_repro.data.examples import InputSpec, require_size
from thesis_repro.errors import UserError, first_line
from thesis_repro.progress import track

_SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}


def read_image_folders(
    folder: Path, spec: InputSpec, labelled: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Pixels from 0 to 255, resized bilinearly to the model's size, and each image's folder."""
    paths = [
        path
        for path in sorted(folder.glob("*/**/*" if labelled else "**/*"))
        if path.suffix.lower() in _SUFFIXES
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]
    if not paths:
        wanted = "a folder of images for each class" if labelled else "images"
        raise UserError(f"{folder} must hold {wanted}, and has none.")
    shape = _image_shape(spec, paths[0])
    require_size(len(paths), len(paths) * math.prod(shape), str(folder))
    x: np.ndarray = np.empty((len(paths), *shape), np.uint8)
    for row, path in enumerate(track(paths, "reading images")):
        pixels = _pixels(path, shape[2])
        if pixels.shape != shape:
            if len(spec.shape) == 1 or None in spec.shape:
                raise UserError(f"{path} and {paths[0]} differ in size, and the model sets none.")
            x, pixels = x.astype(np.float32, copy=False), tf.image.resize(pixels, shape[:2]).numpy()
        x[row] = pixels
    return x, np.array([path.relative_to(folder).parts[0] for path in paths])


def _image_shape(spec: InputSpec, first: Path) -> tuple[int, int, int]:
    height, width, _ = _pixels(first, 1).shape
    wanted = (*spec.shape, 1) if len(spec.shape) == 2 else spec.shape
    if len(wanted) == 1 and wanted[0] and not wanted[0] % (height * width):
        wanted = (height, width, wanted[0] // (height * width))
    if len(wanted) != 3 or wanted[2] not in _MODES:
        raise UserError(f"{first} is {height} x {width} pixels, but the model takes {spec.shape}.")
    return wanted[0] or height, wanted[1] or width, wanted[2]


def _pixels(path: Path, channels: int) -> np.ndarray:
    try:
        with Image.open(path) as image:
            # TensorFlow would take no notice of a BMP's palette or bit masks.
            plain_bmp = (
                image.format == "BMP" and image.mode != "P" and not image.info["compression"]
            )
            if plain_bmp or image.format in ("GIF", "JPEG", "MPO", "PNG"):
                # The call in Keras's loader. Pillow reads what it cannot, such as a GIF as greys.
                with contextlib.suppress(tf.errors.InvalidArgumentError):
                    content = path.read_bytes()
                    return tf.io.decode_image(content, channels, expand_animations=False).numpy()
            return np.atleast_3d(np.array(_eight_bits(image).convert(_MODES[channels])))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(f"{path} is not a readable image: {first_line(error)}") from error


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep greys to white, and rounds fractions to black."""
    values = np.array(image)
    if image.mode.startswith("I;16"):
        return Image.fromarray((values >> 8).astype(np.uint8))
    fractions = image.mode == "F" and 0 < values.max() <= 1
    if fractions or not 0 <= values.min() <= values.max() <= 255:
        raise ValueError("its pixels do not run from 0 to 255. Save it with 8 or 16 bits.")
    return image
