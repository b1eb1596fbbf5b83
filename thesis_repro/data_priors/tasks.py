"""A data set with a network, in the random order and from the initial weights of one repeat."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import keras
import numpy as np

from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.data_priors.settings import Talk
from thesis_repro.errors import UserError
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.lab.memory_cache import held
from thesis_repro.lab.problems import images_of
from thesis_repro.lab.sources import Images
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.graph.purity import PROBE_SIZE
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.hashing import digest_json

T = TypeVar("T")
# Filters of the convolutions, their size, and the widths of the dense hidden layers.
_ARCHITECTURES = {
    "mlp": ((), 0, (600, 600)),
    "lenet": ((20, 50), 5, (500,)),
    "convnet": ((16, 32), 3, ()),
}


class _Design(NamedTuple):
    architecture: str
    width: float
    shape: tuple[int, ...]
    as_authors: bool


@dataclasses.dataclass(frozen=True)
class Task:
    corpus: str
    architecture: str
    repeat: int
    settings: Talk
    images: Images
    order: np.ndarray  # every prefix is a start of this permutation
    seeds: Sequence[int]  # of the initial weights

    @property
    def name(self) -> tuple[str, str, int]:
        return self.corpus, self.architecture, self.repeat

    @property
    def key(self) -> str:
        """For the cache: all that decides the examples and the initial weights."""
        sizes = len(self.order), self.settings.width, self.settings.batch_size
        return digest_json([self.images.digest, self.name, sizes, self.settings.layers])

    @property
    def train(self) -> Examples:
        return _standardised(self.images, "train").subset(self.order)

    @property
    def test(self) -> Examples:
        return _standardised(self.images, "test")

    def prefix_size(self, fraction: float, of: int | None = None) -> int:
        """Whole batches, so that the first steps on all the examples are those on the prefix."""
        size, total = self.settings.batch_size, of or len(self.order)
        return size * min(round(fraction * total / size), (total - 1) // size)

    def initial_model(self) -> keras.Model:
        return _build(self._design, self.seeds)

    @property
    def network(self) -> StochasticModel:
        """For posteriors, which bring their own weights. The repeats share it, to compile once."""
        return _network(self._design)

    @property
    def _design(self) -> _Design:
        settings, shape = self.settings, self.images.x_train.shape[1:]
        return _Design(self.architecture, settings.width, shape, settings.layers == "authors")


def map_tasks(
    space: Workspace, function: Callable[[Task], list[T]], allowed: Sequence[str]
) -> list[tuple[Task, list[T]]]:
    """For each chosen data set and network: its first repeat, and what all its repeats give."""

    def one(group: Sequence[Task]) -> tuple[Task, list[T]]:
        return group[0], [each for found in space.map(function, group) for each in found]

    return space.map(one, task_groups(space, allowed))


def task_groups(space: Workspace, allowed: Sequence[str]) -> Iterator[list[Task]]:
    settings = space.settings(Talk)
    if not (names := [name for name in dict.fromkeys(settings.tasks) if name in allowed]):
        raise UserError(f"--talk_tasks must have one of {', '.join(allowed)} for this entry.")
    for name in names:
        corpus, architecture = name.split("_")
        images = images_of(space, corpus)
        group = []
        for repeat in range(settings.repeats(architecture)):
            rng = space.random("talk", name, repeat)
            seeds = rng.integers(2**31, size=8).tolist()
            order = rng.permutation(len(images.y_train))[: settings.size]
            group.append(Task(corpus, architecture, repeat, settings, images, order, seeds))
        yield group


@held(2)
def _standardised(images: Images, split: str) -> Examples:
    """Each image by its own mean and deviation: those of the data set would leak into a prior."""
    pixels, y = getattr(images, f"x_{split}"), getattr(images, f"y_{split}")
    x = pixels.reshape(len(y), -1).astype(np.float32)
    x -= x.mean(axis=1, keepdims=True)
    x /= np.sqrt(np.einsum("ij,ij->i", x, x) / x.shape[1] + 1)[:, None]
    spec = InputSpec("image", x.shape[1:], "float32")
    return Examples([x], [spec], y.astype(np.int32), np.arange(len(y)))


def _build(design: _Design, seeds: Sequence[int]) -> keras.Model:
    architecture, width, shape, as_authors = design
    filters, size, units = _ARCHITECTURES[architecture]
    scale, mode = (1 / 3, "fan_in") if as_authors else (1.0, "fan_avg")
    starts = (keras.initializers.VarianceScaling(scale, mode, "uniform", seed) for seed in seeds)

    def layer(kind: Any, count: int, *others: Any) -> Any:
        return kind(max(2, round(count * width)), *others, kernel_initializer=next(starts))

    layers = [keras.Input((int(np.prod(shape)),)), keras.layers.Reshape((*shape, 1)[:3])]
    for count in filters:
        layers += [layer(keras.layers.Conv2D, count, size), keras.layers.MaxPool2D()]
        if not as_authors:
            layers.append(keras.layers.ReLU())
    layers += [
        keras.layers.Flatten(),
        *(layer(keras.layers.Dense, count, "relu") for count in units),
    ]
    return keras.Sequential([*layers, keras.layers.Dense(10, kernel_initializer=next(starts))])


@held(2)
def _network(design: _Design) -> StochasticModel:
    probe = np.random.default_rng(0).standard_normal(
        (PROBE_SIZE, np.prod(design.shape)), np.float32
    )
    return StochasticModel(KerasPredictor(_build(design, range(8))), (), [probe])
