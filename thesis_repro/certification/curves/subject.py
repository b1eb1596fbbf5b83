"""What a figure needs of the network that it is about."""

import abc
from collections.abc import Sequence

import keras
import matplotlib.figure
import numpy as np

from thesis_repro.certification.curves.gaussian import CheckedPosterior
from thesis_repro.networks.mlp import Weights
from thesis_repro.store.files import Document
from thesis_repro.summary.curves.panel import Panel

# The inputs, as one array or as one for each of the model's inputs, and the labels.
Split = tuple[np.ndarray | list[np.ndarray], np.ndarray]


class Subject(abc.ABC):
    """A subject is a trained network with its data and its curves: the thesis's, or a user's.

    Attributes:
        name: What a legend calls it. Reading it computes nothing.
    """

    name: str

    @abc.abstractmethod
    def data(self, *, held_out: bool) -> Split:
        """Return a copy of the training data, or of the held-out data."""

    @abc.abstractmethod
    def weights(self, *, initial: bool) -> Weights:
        """Return the matrices of the layers that take noise: as trained, or as in the prior."""

    @abc.abstractmethod
    def model(self) -> keras.Model:
        """Return a copy of the trained network."""

    @abc.abstractmethod
    def series(self, method: str, posteriors: Sequence[CheckedPosterior]) -> Document:
        """Estimate and certify a user's posteriors, and return them as one series."""

    @abc.abstractmethod
    def document(self, added: Sequence[Document]) -> Document:
        """Return the content of the figure's file, with these series after its own."""

    @abc.abstractmethod
    def panel(self, document: Document) -> Panel:
        """Return what the tables and an overlay show of that content."""

    @abc.abstractmethod
    def draw(self, document: Document) -> matplotlib.figure.Figure:
        """Return the picture of that content."""
