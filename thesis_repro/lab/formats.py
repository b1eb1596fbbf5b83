"""This module reads the files that image data sets come in, and runs no code from them."""

import gzip
import math
import pickletools
import struct
import zipfile
from pathlib import Path

import numpy as np

CIFAR_PIXELS = 3 * 32 * 32
SPLIT_ARRAYS = ("x_train", "y_train", "x_test", "y_test")


def read_npz(path: Path) -> list[np.ndarray]:
    """Return the arrays x_train, y_train, x_test and y_test, whatever the case of their names."""
    if not zipfile.is_zipfile(path):
        raise ValueError("it is not a whole .npz archive")
    with np.load(path, allow_pickle=False) as archive:
        names = {name.lower(): name for name in archive.files}
        if missing := [name for name in SPLIT_ARRAYS if name not in names]:
            raise ValueError(f"it lacks {', '.join(missing)} (it holds {', '.join(archive.files)})")
        return [archive[names[name]] for name in SPLIT_ARRAYS]


def read_idx(path: Path) -> np.ndarray:
    """Return the bytes of an idx file, which may be compressed.

    The content decides, because browsers unpack .gz without renaming it.
    """
    content = path.read_bytes()
    if content[:2] == b"\x1f\x8b":
        content = gzip.decompress(content)
    if len(content) < 4 or content[:3] != b"\0\0\x08" or len(content) < 4 + 4 * content[3]:
        raise ValueError(f"{path.name} is not an idx file of bytes")
    shape = struct.unpack_from(f">{content[3]}I", content, 4)
    values = np.frombuffer(content, np.uint8, offset=4 + 4 * len(shape))
    if values.size != math.prod(shape):
        raise ValueError(f"{path.name} holds {values.size} values where its header says {shape}")
    return values.reshape(shape)


def parse_cifar_binary(content: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Return the images and labels of one batch of CIFAR-10's binary version."""
    if not content or len(content) % (CIFAR_PIXELS + 1):
        raise ValueError(f"a batch of {len(content)} bytes is not a whole number of images")
    records = np.frombuffer(content, np.uint8).reshape(-1, CIFAR_PIXELS + 1)
    return records[:, 1:].reshape(-1, 3, 32, 32), records[:, 0]


def parse_cifar_pickle(content: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Return the images and labels of one pickled batch, as Keras caches them.

    The opcodes are listed, never executed: the pixels are the longest string, and the labels are
    the integers between the key "labels" and the next string.
    """
    pixels, in_labels = b"", False
    labels: list[object] = []
    for opcode, argument, _ in pickletools.genops(content):
        if isinstance(argument, str | bytes | bytearray):
            text = argument.encode("latin-1") if isinstance(argument, str) else bytes(argument)
            in_labels = text == b"labels" or (in_labels and not labels)
            pixels = max(pixels, text, key=len)
        elif in_labels and opcode.name in ("BININT", "BININT1", "BININT2"):
            labels.append(argument)
    if not labels or len(pixels) != len(labels) * CIFAR_PIXELS:
        raise ValueError(f"a batch has {len(labels)} labels for {len(pixels)} bytes of pixels")
    return np.frombuffer(pixels, np.uint8).reshape(-1, 3, 32, 32), np.array(labels)


def canonical_images(images: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return bytes of the given image shape, from channels first or last and 0..255 or 0..1."""
    if len(shape) == 3 and images.shape[1:] == (shape[2], *shape[:2]):
        images = images.transpose(0, 2, 3, 1)
    if len(shape) == 2 and images.shape[1:] in ((*shape, 1), (1, *shape), (math.prod(shape),)):
        images = images.reshape(-1, *shape)
    if images.shape[1:] != shape or not len(images):
        raise ValueError(f"the images have shape {images.shape}, not (examples, {str(shape)[1:]}")
    if images.dtype != np.uint8:
        scaled = images.astype(np.float32) * (255 if images.max() <= 1 else 1)
        images = np.rint(scaled)
        if not np.all((abs(scaled - images) < 0.1) & (images >= 0) & (images <= 255)):
            raise ValueError("the pixels are neither 0 to 255 nor those values over 255")
    return np.ascontiguousarray(images, np.uint8)


def canonical_labels(labels: np.ndarray, count: int) -> np.ndarray:
    """Return a vector of classes 0 to 9, from a vector, a column or one-hot rows."""
    if labels.shape == (count, 10) and np.array_equal(labels, np.eye(10)[labels.argmax(1)]):
        labels = labels.argmax(1)
    if labels.shape not in ((count,), (count, 1)):
        raise ValueError(f"{count} images have labels of shape {labels.shape}")
    if labels.dtype.kind not in "iuf" or not np.isin(labels, range(10)).all():
        raise ValueError("the labels are not all whole numbers from 0 to 9")
    return labels.reshape(-1).astype(np.uint8)
