"""This module pairs the talk's data sets with its networks, once for each repeat."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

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
    """A design holds all that decides a network's layers."""

    architecture: str
    width: float
    shape: tuple[int, ...]
    as_authors: bool


@dataclasses.dataclass(frozen=True)
class TalkSetup:
    """A setup is a data set in one random order, with a network and its initial weights."""

    corpus: str
    architecture: str
    repeat: int
    settings: Talk
    images: Images
    order: np.ndarray  # every prefix is a start of this permutation
    seeds: Sequence[int]  # of the initial weights

    @property
    def name(self) -> tuple[str, str, int]:
        """The name tells this setup's random streams from those of the others."""
        return self.corpus, self.architecture, self.repeat

    @property
    def title(self) -> str:
        """The title names the setup in a message."""
        return f"{self.corpus}_{self.architecture}, repeat {self.repeat}"

    @property
    def labels(self) -> dict[str, str]:
        """The labels name the data set and the network in a result."""
        return {"dataset": f"{self.corpus}10", "architecture": self.architecture}

    @property
    def key(self) -> str:
        """The cache key stands for all that decides the examples and the initial weights."""
        sizes = len(self.order), self.settings.width, self.settings.batch_size
        return digest_json([self.images.digest, self.name, sizes, self.settings.layers])

    @property
    def train(self) -> Examples:
        """The training examples come in the setup's own order."""
        return _standardised(self.images, "train").subset(self.order)

    @property
    def test(self) -> Examples:
        """The test examples are the whole test split."""
        return _standardised(self.images, "test")

    def prefix_size(self, fraction: float, of: int | None = None) -> int:
        """Return the size of this share of all the examples, or of the first `of`.

        It is a whole number of batches, so that the first steps on all the examples are those on
        the prefix. At least one example is left.
        """
        batch = self.settings.batch_size
        total = len(self.order) if of is None else of
        return batch * min(round(fraction * total / batch), (total - 1) // batch)

    def initial_model(self) -> keras.Model:
        """Return a new Keras model with the setup's initial weights."""
        return _build(self._design, self.seeds)

    @property
    def network(self) -> StochasticModel:
        """The network runs posteriors, which bring their own weights. The repeats share it."""
        return _network(self._design)

    @property
    def _design(self) -> _Design:
        shape = self.images.x_train.shape[1:]
        as_authors = self.settings.layers == "authors"
        return _Design(self.architecture, self.settings.width, shape, as_authors)


def make_setup(space: Workspace, task: str, repeat: int) -> TalkSetup:
    """Return one repeat of a task such as "mnist_mlp", which names a data set and a network."""
    settings = space.settings(Talk)
    corpus, architecture = task.split("_")
    images = images_of(space, corpus)
    rng = space.random("talk", task, repeat)
    seeds = rng.integers(2**31, size=8).tolist()
    order = rng.permutation(len(images.y_train))[: settings.size]
    return TalkSetup(corpus, architecture, repeat, settings, images, order, seeds)


def setup_groups(space: Workspace, allowed: Sequence[str]) -> Iterator[list[TalkSetup]]:
    """Yield the repeats of each task that is both chosen by the settings and allowed."""
    settings = space.settings(Talk)
    tasks = [task for task in dict.fromkeys(settings.tasks) if task in allowed]
    if not tasks:
        raise UserError(
            "This experiment runs on none of the tasks in --talk_tasks. Give at least one of "
            f"{', '.join(allowed)}."
        )
    for task in tasks:
        _, architecture = task.split("_")
        yield [make_setup(space, task, repeat) for repeat in range(settings.repeats(architecture))]


def map_setups(
    space: Workspace, function: Callable[[TalkSetup], list[T]], allowed: Sequence[str]
) -> list[tuple[TalkSetup, list[T]]]:
    """Return, for each chosen task, its first repeat and what the function gives for them all."""

    def one(group: Sequence[TalkSetup]) -> tuple[TalkSetup, list[T]]:
        return group[0], list(itertools.chain.from_iterable(space.map(function, group)))

    return space.map(one, setup_groups(space, allowed))


@held(2)
def _standardised(images: Images, split: str) -> Examples:
    """Standardise each image alone: the data set's mean and deviation would leak into a prior."""
    pixels, y = getattr(images, f"x_{split}"), getattr(images, f"y_{split}")
    x = pixels.reshape(len(y), -1).astype(np.float32)
    x -= x.mean(axis=1, keepdims=True)
    x /= np.sqrt(np.einsum("ij,ij->i", x, x) / x.shape[1] + 1)[:, None]
    spec = InputSpec("image", x.shape[1:], "float32")
    return Examples([x], [spec], y.astype(np.int32), np.arange(len(y)))


def _build(design: _Design, seeds: Sequence[int]) -> keras.Model:
    """Return the network, which takes flat images. Each layer's kernel takes the next seed."""
    architecture, width, shape, as_authors = design
    filters, size, units = _ARCHITECTURES[architecture]
    scale, mode = (1 / 3, "fan_in") if as_authors else (1.0, "fan_avg")
    starts = (keras.initializers.VarianceScaling(scale, mode, "uniform", seed) for seed in seeds)

    def scaled(count: int) -> int:
        return max(2, round(count * width))

    with_channels = shape if len(shape) == 3 else (*shape, 1)
    layers = [keras.Input((int(np.prod(shape)),)), keras.layers.Reshape(with_channels)]
    for count in filters:
        layers.append(keras.layers.Conv2D(scaled(count), size, kernel_initializer=next(starts)))
        layers.append(keras.layers.MaxPool2D())
        if not as_authors:
            layers.append(keras.layers.ReLU())
    layers.append(keras.layers.Flatten())
    for count in units:
        layers.append(keras.layers.Dense(scaled(count), "relu", kernel_initializer=next(starts)))
    layers.append(keras.layers.Dense(10, kernel_initializer=next(starts)))
    return keras.Sequential(layers)


@held(2)
def _network(design: _Design) -> StochasticModel:
    probe = np.random.default_rng(0).standard_normal(
        (PROBE_SIZE, np.prod(design.shape)), np.float32
    )
    return StochasticModel(KerasPredictor(_build(design, range(8))), (), [probe])
