"""This module decodes image files as Keras's image_dataset_from_directory does.

Only TensorFlow's own decoder gives the pixels that such a model learnt from. It and Pillow are
slow to load, so they are imported only once an image is read.
"""

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from thesis_repro.errors import UserError, first_line

if TYPE_CHECKING:
    import tensorflow as tf
    from PIL import Image

MODES = {1: "L", 3: "RGB", 4: "RGBA"}  # Pillow's, by the number of channels
_BATCH_FILES = 500
_BATCH_PIXELS = 1_000_000
# It runs a graph on the calling thread, which halves the time that a small image takes.
_EXECUTOR = "SINGLE_THREADED_EXECUTOR"


class Header(NamedTuple):
    """A header has what an image file tells without its pixels being decoded."""

    height: int
    width: int
    channels: int
    suits_tensorflow: bool  # or else Pillow decodes it


class _File(NamedTuple):
    path: str
    content: bytes
    header: Header


class Decoder:
    """A decoder turns image files into pixels with a given number of channels.

    Several threads may use it at once.
    """

    def __init__(self, channels: int) -> None:
        from PIL import Image

        # Pillow would load its formats on first need, and a second thread could then miss one.
        Image.init()
        self._channels = channels
        self._graph = _decoding_graph(channels)
        self._reading = threading.Lock()

    def decode(self, paths: Iterable[str]) -> Iterator[np.ndarray]:
        """Yield the images in order and at their own sizes, stacked where neighbours are alike."""
        for header, alike in itertools.groupby(_read_files(paths), lambda file: file.header):
            size = batch_size(header.height * header.width)
            while files := self._take(alike, size):
                if (stack := self._by_tensorflow(files)) is not None:
                    yield stack
                else:
                    yield from map(self._alone, files)

    def _take(self, files: Iterator[_File], count: int) -> list[_File]:
        """Return the next files, which are read while the other threads decode or wait.

        Two threads that read at once spend their time in passing the interpreter to each other.
        """
        with self._reading:
            return list(itertools.islice(files, count))

    def _alone(self, file: _File) -> np.ndarray:
        """Return a stack of one image. Pillow reads what TensorFlow cannot, such as a grey GIF."""
        if (stack := self._by_tensorflow([file])) is not None:
            return stack
        with _opened(Path(file.path)) as image:
            return np.atleast_3d(np.array(_eight_bits(image).convert(MODES[self._channels])))[None]

    def _by_tensorflow(self, files: list[_File]) -> np.ndarray | None:
        """Return the stacked images of files with one header, or None if TensorFlow fails."""
        import tensorflow as tf

        if not files[0].header.suits_tensorflow:
            return None
        try:
            with tf.device("CPU"), tf.experimental.function_executor_type(_EXECUTOR):
                stack: np.ndarray = self._graph(tf.constant([f.content for f in files])).numpy()
        except tf.errors.InvalidArgumentError:
            return None
        return stack


def batch_size(pixels: int) -> int:
    """Return how many images to hold in memory at a time, if each has this many pixels."""
    return max(1, min(_BATCH_FILES, _BATCH_PIXELS // pixels))


def read_header(path: Path) -> Header:
    """Return an image's header, without decoding its pixels."""
    from PIL import Image

    with _opened(path) as image:
        channels = 1 if Image.getmodebase(image.mode) == "L" else 3
        # TensorFlow would take no notice of a BMP's palette or bit masks.
        plain_bmp = image.format == "BMP" and image.mode != "P" and not image.info["compression"]
        suits_tensorflow = plain_bmp or image.format in ("GIF", "JPEG", "MPO", "PNG")
        return Header(image.height, image.width, channels, suits_tensorflow)


def _read_files(paths: Iterable[str]) -> Iterator[_File]:
    """Yield each file's content and header.

    Parsing a header costs more than decoding a small image. Files from one program mostly start
    with the same bytes, so a header is parsed only if it differs from the one before.
    """
    parsed = None
    for path in paths:
        try:
            with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 (a Path is slow)
                content = stream.read()
        except OSError as error:
            raise _unreadable(Path(path), error) from error
        start = _header_bytes(content)
        if start is None or start != parsed:
            header = read_header(Path(path))
            parsed = start
        yield _File(path, content, header)


def _header_bytes(content: bytes) -> bytes | None:
    """Return a start of a PNG or a JPEG that holds its whole header, or None for another file.

    That start ends at the last marker of pixels, since an earlier one may be a thumbnail's.
    """
    if content.startswith(b"\x89PNG"):
        end = content.rfind(b"IDAT") - 4  # the pixels' length comes before their marker
    elif content.startswith(b"\xff\xd8"):
        end = content.rfind(b"\xff\xda")
    else:
        return None
    return content[:end] if end > 0 else None


@functools.cache
def _decoding_graph(channels: int) -> Callable[["tf.Tensor"], "tf.Tensor"]:
    """Return a graph that decodes many files. A call from Python costs as much as ten files."""
    import tensorflow as tf

    def decode_one(content: tf.Tensor) -> tf.Tensor:
        # This is the call in Keras's loader.
        return tf.io.decode_image(content, channels, expand_animations=False)

    def decode_all(contents: tf.Tensor) -> tf.Tensor:
        return tf.map_fn(decode_one, contents, fn_output_signature=tf.uint8)

    with tf.device("CPU"), tf.experimental.function_executor_type(_EXECUTOR):
        function = tf.function(decode_all, autograph=False)
        graph: Callable[[tf.Tensor], tf.Tensor] = function.get_concrete_function(
            tf.TensorSpec([None], tf.string)
        )
    return graph


@contextlib.contextmanager
def _opened(path: Path) -> Iterator["Image.Image"]:
    """Open an image, and turn any failure to read it into a message for the user."""
    from PIL import Image

    try:
        with Image.open(path) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: Exception) -> UserError:
    return UserError(f"{path} is not a readable image: {first_line(error)}")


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
