"""This module reads a folder's images at a model's size, as Keras's loader of folders does."""

import contextlib
import math
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from thesis_repro.cores import side_by_side
from thesis_repro.data.examples import InputSpec, require_size
from thesis_repro.data.folders import Listing
from thesis_repro.data.image_files import MODES, Decoder, batch_size, read_header
from thesis_repro.data.spool import Spool, take
from thesis_repro.errors import UserError
from thesis_repro.progress import Progress

SUFFIXES = {
    *(".bmp", ".gif", ".jpeg", ".jpg", ".png"),
    *(".pbm", ".pgm", ".pnm", ".ppm", ".tif", ".tiff", ".webp"),
}
_LARGEST_SIDE = 64


def read_images(listing: Listing, spec: InputSpec, *, antialias: bool = False) -> np.ndarray:
    """Return pixels from 0 to 255, resized bilinearly to the model's size and kept on disk.

    They are bytes if no image needed resizing, and otherwise floats.

    Keras's loader does not antialias, so a model that was trained with it must not get that here.
    A pretrained backbone needs it, because it learnt from photos that were shrunk smoothly.
    """
    count = len(listing.names)
    first = listing.path(0)
    height, width, channels = _image_shape(spec, first)
    require_size(count, count * height * width * channels, str(listing.folder))
    may_resize = len(spec.shape) > 1 and None not in spec.shape
    decoder = Decoder(channels)
    folder = f"{listing.folder}{os.sep}"

    def read_batch(names: list[str]) -> np.ndarray:
        stacks: list[np.ndarray] = []
        for stack in decoder.decode(folder + name for name in names):
            if stack.shape[1:3] == (height, width):
                stacks.append(stack)
            elif may_resize:
                stacks.append(_resized(stack, (height, width), antialias))
            else:
                odd = listing.folder / names[sum(map(len, stacks))]
                raise UserError(
                    f"{odd} and {first} differ in size, and the model does not say which size it "
                    "takes. Resize the images to one size."
                )
        return np.concatenate(stacks)

    header = read_header(first)
    size = batch_size(max(height * width, header.height * header.width))
    batches = (listing.names[start : start + size] for start in range(0, count, size))
    return _gathered(side_by_side(read_batch, batches), count)


def usual_shape(paths: Iterable[Path], side: int | None = None) -> tuple[int, int, int]:
    """Return the median shape of these images, shrunk to fit a network.

    Neither side exceeds a backbone's `side`, or without one what suits a small network.
    """
    heights, widths, channels, _ = np.transpose([*map(read_header, paths)])
    sides = np.median([heights, widths], axis=1)
    sides = np.minimum(sides, side) if side else sides * min(1, _LARGEST_SIDE / sides.max())
    height, width = np.ceil(sides).astype(int).tolist()
    return height, width, int(channels.max())


def _resized(pixels: np.ndarray, size: tuple[int, int], antialias: bool) -> np.ndarray:
    """Return a stack of images at another height and width, by the filter in Keras's loader."""
    import tensorflow as tf  # it is slow to import

    resized: np.ndarray = tf.image.resize(pixels, size, antialias=antialias).numpy()
    # The filter's rounding can take white just past 255.
    return resized.clip(0, 255) if antialias else resized


def _gathered(batches: Iterable[np.ndarray], count: int) -> np.ndarray:
    """Return the batches as one array on disk, which has floats if any of them has."""
    spool = Spool()
    with contextlib.closing(Progress("reading images", count)) as progress:
        for batch in batches:
            dtype = batch.dtype
            if spool.like is not None:
                dtype = np.promote_types(dtype, spool.like.dtype)
                if dtype != spool.like.dtype:
                    spool = _converted(spool.array(), dtype)
            spool.append(batch.astype(dtype, copy=False))
            progress.advance(len(batch))
    return spool.array()


def _converted(images: np.ndarray, dtype: np.dtype) -> Spool:
    """Return an open spool that holds these images in another type."""
    spool = Spool()
    size = batch_size(math.prod(images.shape[1:3]))
    for start in range(0, len(images), size):
        spool.append(take(images, slice(start, start + size)).astype(dtype))
    return spool


def _image_shape(spec: InputSpec, first: Path) -> tuple[int, int, int]:
    """Return the height, width and channels that the model takes, or else the first image has."""
    height, width, *_ = read_header(first)
    wanted = (*spec.shape, 1) if len(spec.shape) == 2 else spec.shape
    if len(wanted) == 1 and wanted[0] and wanted[0] % (height * width) == 0:
        # The model takes the pixels in one flat row.
        wanted = (height, width, wanted[0] // (height * width))
    if len(wanted) != 3 or wanted[2] not in MODES:
        raise UserError(
            f"{first} is {height} x {width} pixels, but the model takes {spec.shape}. Resize the "
            "images to fit."
        )
    return wanted[0] or height, wanted[1] or width, wanted[2]
