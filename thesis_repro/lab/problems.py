"""A problem is the first examples of a data set, with its classes merged into 10, 5 or 2."""

import dataclasses
import functools
import re

import numpy as np

from thesis_repro.errors import UserError
from thesis_repro.kernels import aligned
from thesis_repro.lab.memory_cache import held
from thesis_repro.lab.sources import SOURCES, Images, load_images
from thesis_repro.lab.workspace import Workspace
from thesis_repro.setting_fields import Section, one_of, setting
from thesis_repro.store.hashing import digest_arrays, digest_json

THESIS_PROBLEMS = ("mnist10", "mnist5", "mnist2", "cifar10", "cifar5", "cifar2")
PROBLEMS = (*THESIS_PROBLEMS, "fashion10")
# Each label's place in an order that has like classes side by side, and where that order is cut
# into two. CIFAR: plane, ship, car, lorry | bird, frog, cat, dog, deer, horse. MNIST, by shape:
# 1, 7, 4, 9 | 0, 6, 3, 5, 2, 8.
_LIKENESS = {"cifar": (0, 2, 4, 6, 8, 7, 5, 9, 1, 3), "mnist": (4, 0, 8, 6, 2, 7, 5, 1, 9, 3)}
_FIRST_KIND = 4


@dataclasses.dataclass(frozen=True)
class DataSettings(Section):
    """These settings give every problem's sizes, and how its classes are merged."""

    train_size: int = setting(
        50_000, "The number of examples to train and bound on. The first ones are taken."
    )
    test_size: int = setting(10_000, "The number of examples of the test split to validate on.")
    class_merging: str = setting(
        "adjacent",
        "How 10 classes become 5 or 2. With adjacent, neighbouring labels are merged. With "
        "modulo, a label is replaced by its remainder. With likeness, similar classes are merged, "
        "such as animals against vehicles.",
        one_of("adjacent", "modulo", "likeness"),
    )


@dataclasses.dataclass(frozen=True)
class Selection(Section):
    """This setting chooses the problems that a figure compares."""

    datasets: tuple[str, ...] = setting(
        THESIS_PROBLEMS,
        "The problems in the figures that compare data sets. The number in a name says how many "
        "classes the problem has.",
        one_of(*PROBLEMS),
    )


@dataclasses.dataclass(frozen=True)
class Problem:
    """A problem holds flat inputs in [0, 1] and integer labels, for training and for testing."""

    name: str
    classes: int
    x: np.ndarray
    y: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray
    digest: str

    @functools.cached_property
    def hashes(self) -> dict[str, str]:
        """A ledger records this digest of the examples that bounds are computed on."""
        return {"data": digest_arrays([self.x, self.y])}

    @property
    def is_cifar(self) -> bool:
        """The thesis has one set of settings for CIFAR and one for 28 x 28 images."""
        return self.name.startswith("cifar")


def corpus_of(name: str) -> str:
    """Return the data set behind a problem, such as "mnist" for "mnist5"."""
    return re.sub(r"\d+$", "", name)


def merge_classes(labels: np.ndarray, classes: int, merging: str, corpus: str) -> np.ndarray:
    """Return the labels with their ten classes merged into `classes`."""
    merged = labels % classes if merging == "modulo" else labels // (10 // classes)
    if merging == "likeness" and classes < 10:
        places = np.take(_LIKENESS[corpus], labels)
        merged = places // 2 if classes == 5 else places >= _FIRST_KIND
    return merged.astype(np.int32)


def images_of(space: Workspace, corpus: str) -> Images:
    """Return a data set, and note its digest for the result's provenance."""
    downloads = space.cache.folder / "downloads"
    images = space.given_data.get(corpus) or load_images(corpus, space.data_dir, downloads)
    space.used_data[corpus] = images.digest
    return images


def load_problem(space: Workspace, name: str) -> Problem:
    """Return the problem of this name, such as "mnist5"."""
    settings = space.settings(DataSettings)
    corpus = corpus_of(name)
    classes = int(name.removeprefix(corpus))
    images = images_of(space, corpus)
    x, y, x_test, y_test = _scaled(images, corpus, settings)
    if classes == 10:  # nothing is merged, so every merging shares the stages
        settings = dataclasses.replace(settings, class_merging=DataSettings.class_merging)
    return Problem(
        name,
        classes,
        x,
        merge_classes(y, classes, settings.class_merging, corpus),
        x_test,
        merge_classes(y_test, classes, settings.class_merging, corpus),
        digest_json([images.digest, name, settings.as_flags()]),
    )


def usable_size(count: int, flag: str, corpus: str, images: Images, available: int) -> int:
    """Return how many examples to use, and refuse more than a standard data set has.

    A small stand-in for a data set is used whole. Its results are marked anyway.
    """
    source = SOURCES[corpus]
    if count > available and images.digest == source.digest:
        raise UserError(
            f"{flag} is {count}, but a split of {source.title} has only {available} examples. "
            "Give that many, or fewer."
        )
    return min(count, available)


@held(1)
def _scaled(images: Images, corpus: str, settings: DataSettings) -> tuple[np.ndarray, ...]:
    """Return the first training inputs and labels, then the first test inputs and labels."""

    def first(count: int, flag: str, pixels: np.ndarray) -> np.ndarray:
        count = usable_size(count, flag, corpus, images, len(pixels))
        flat = pixels[:count].reshape(count, -1)
        return np.divide(flat, 255, dtype=np.float32, out=aligned.empty(*flat.shape))

    return (
        first(settings.train_size, "--train_size", images.x_train),
        images.y_train[: settings.train_size],
        first(settings.test_size, "--test_size", images.x_test),
        images.y_test[: settings.test_size],
    )
