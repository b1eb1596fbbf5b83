"""This module finds MNIST, Fashion-MNIST and CIFAR-10 on disk, or downloads them."""

import dataclasses
import functools
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from thesis_repro.errors import UserError, first_line
from thesis_repro.lab import formats
from thesis_repro.store.files import require_writable
from thesis_repro.store.hashing import digest_arrays

Reader = Callable[[], list[np.ndarray]]

IDX_FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
CIFAR_BATCHES = (*(f"data_batch_{number}" for number in range(1, 6)), "test_batch")
# Keras 2 and Keras 3 keep the Python archive under the last two names.
CIFAR_ARCHIVES = (
    "cifar-10-binary.tar.gz",
    "cifar-10-python.tar.gz",
    "cifar-10-batches-py.tar.gz",
    "cifar-10-batches-py-target_archive",
)
_CIFAR_URL = "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz"
_KERAS_SITE = "https://storage.googleapis.com/tensorflow/tf-keras-datasets"
_KERAS_SPARE_HOME = Path("/tmp/.keras")
_FASHION_SHA256 = (
    "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
    "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
    "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
    "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
)


@dataclasses.dataclass(frozen=True, eq=False)
class Images:
    """This holds both splits of a data set, as bytes, with their digest."""

    x_train: np.ndarray
    y_train: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray
    digest: str


@dataclasses.dataclass(frozen=True)
class Source:
    """A source says what a standard data set looks like, and where to find it."""

    title: str
    shape: tuple[int, ...]
    digest: str  # of the decoded arrays, so that one checksum covers every file format
    npz_names: tuple[str, ...]
    folders: tuple[str, ...] = ()
    downloads: dict[str, str] = dataclasses.field(default_factory=dict)  # the SHA-256 of each URL


SOURCES = {
    "mnist": Source(
        "MNIST",
        (28, 28),
        "52cd6c10ae77107af32269dd9d10ca19c1b749e83235a0c75e2f0729ebeaf141",
        ("mnist.npz",),
    ),
    "fashion": Source(
        "Fashion-MNIST",
        (28, 28),
        "51bad0352284eacba9865b8317af0b9281dae4f52f7f667217f2ee65f7069790",
        ("fashion-mnist.npz", "fashion_mnist.npz", "fashion10.npz", "fashion.npz"),
        ("fashion-mnist", "fashion_mnist", "FashionMNIST/raw"),
        dict(zip((f"{_KERAS_SITE}/{name}.gz" for name in IDX_FILES), _FASHION_SHA256, strict=True)),
    ),
    "cifar": Source(
        "CIFAR-10",
        (32, 32, 3),
        "e36ee079e1e5e6643c6e19655b4eaef8cde55e0a35da2a81d48a74496b3a93fe",
        ("cifar10.npz", "cifar-10.npz"),
        (
            "cifar10",
            "cifar-10-batches-bin",
            "cifar-10-batches-py",
            "cifar-10-batches-py-target/cifar-10-batches-py",
        ),
        {_CIFAR_URL: "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"},
    ),
}


@functools.lru_cache(maxsize=2)
def load_images(corpus: str, data_dir: Path | None, download_dir: Path) -> Images:
    """Return MNIST from the package, or another from `data_dir`, Keras's cache or a download."""
    source = SOURCES[corpus]
    if corpus == "mnist":
        roots = [Path(__file__).parent]
    else:
        roots = [root for root in (data_dir, *_keras_caches(), download_dir) if root]
    for root in roots:
        for path, reader in _candidates(source, root):
            images = _decode(source, path, reader)
            if images.digest != SOURCES["mnist"].digest or corpus == "mnist":
                return images
            # MNIST's idx files have the same names as Fashion-MNIST's: keep looking.
    return _download(source, download_dir, data_dir)


def _keras_caches() -> list[Path]:
    """Return the folders in which Keras may keep data sets.

    Only Keras 3 heeds KERAS_HOME. Either turns to the spare if it cannot write to its own.
    """
    homes = [Path(home).expanduser() for home in (os.getenv("KERAS_HOME"), "~/.keras") if home]
    if not all(os.access(home, os.W_OK) for home in homes):
        homes.append(_KERAS_SPARE_HOME)
    return [home / "datasets" for home in homes]


def _candidates(source: Source, root: Path) -> Iterator[tuple[Path, Reader]]:
    """Yield each copy of the data set under this folder, with the function that reads it."""
    for folder in (*(root / name for name in source.folders), root):
        for path in (folder / name for name in source.npz_names):
            if path.is_file():
                yield path, functools.partial(formats.read_npz, path)
        if len(source.shape) == 2:
            if _idx_path(folder, IDX_FILES[0]).is_file():
                yield folder, functools.partial(_read_idx_folder, folder)
            continue
        for suffix in (".bin", ""):
            if (folder / f"{CIFAR_BATCHES[0]}{suffix}").is_file():
                yield folder, functools.partial(_read_cifar, folder, suffix)
        for path in (folder / name for name in CIFAR_ARCHIVES):
            if path.is_file():
                yield path, functools.partial(_read_cifar, path)


def _idx_path(folder: Path, name: str) -> Path:
    spellings = (folder / name, folder / f"{name}.gz", folder / name.replace("-idx", ".idx"))
    return next((path for path in spellings if path.is_file()), spellings[0])


def _read_idx_folder(folder: Path) -> list[np.ndarray]:
    return [formats.read_idx(_idx_path(folder, name)) for name in IDX_FILES]


def _read_cifar(path: Path, suffix: str = "") -> list[np.ndarray]:
    """Return CIFAR-10's four arrays, from a folder or an archive of batches."""
    if path.is_dir():
        files = {name + suffix: (path / (name + suffix)).read_bytes() for name in CIFAR_BATCHES}
    else:
        with tarfile.open(path) as archive:
            members = (member for member in archive if member.isfile())
            files = {Path(m.name).name: f.read() for m in members if (f := archive.extractfile(m))}
    batches = []
    for name in CIFAR_BATCHES:
        if f"{name}.bin" in files:
            batches.append(formats.parse_cifar_binary(files[f"{name}.bin"]))
        elif name in files:
            batches.append(formats.parse_cifar_pickle(files[name]))
        else:
            raise ValueError(f"{name} is missing")
    images, labels = zip(*batches[:-1], strict=True)
    return [np.concatenate(images), np.concatenate(labels), *batches[-1]]


def _decode(source: Source, path: Path, reader: Reader) -> Images:
    try:
        x_train, y_train, x_test, y_test = reader()
        x_train = formats.canonical_images(x_train, source.shape)
        x_test = formats.canonical_images(x_test, source.shape)
        y_train = formats.canonical_labels(y_train, len(x_train))
        y_test = formats.canonical_labels(y_test, len(x_test))
    except (OSError, EOFError, ValueError, tarfile.TarError, zipfile.error, zlib.error) as error:
        raise UserError(
            f"Cannot read {source.title} from {path}: {error}. Replace or remove that copy."
        ) from error
    arrays = (x_train, y_train, x_test, y_test)
    return Images(*arrays, digest_arrays(arrays))


def _download(source: Source, download_dir: Path, data_dir: Path | None) -> Images:
    # Every command imports this module, and few download.
    import pooch

    require_writable(download_dir, "--cache_dir")
    pooch.get_logger().setLevel("WARNING")
    try:
        # The first file marks a complete copy, so it comes last.
        for url, checksum in reversed(source.downloads.items()):
            pooch.retrieve(url, checksum, url.rpartition("/")[2], download_dir, progressbar=True)
    except (OSError, ValueError) as error:
        place = data_dir or "a folder, and name it with --data_dir"
        raise UserError(
            f"{source.title} is not on disk, and the download failed ({first_line(error)}).\n"
            f"Put {', '.join(source.downloads)} (or {source.npz_names[0]}) in {place}."
        ) from error
    return _decode(source, *next(_candidates(source, download_dir)))
