"""Keep a user's model, data and prior behind its figure, so that posteriors can be added later."""

import dataclasses
import itertools
from collections.abc import Sequence

import keras
import matplotlib.figure

from thesis_repro.certification.curves.gaussian import CheckedPosterior
from thesis_repro.certification.curves.posteriors import PosteriorCurves
from thesis_repro.certification.curves.subject import Split, Subject
from thesis_repro.data.examples import Examples
from thesis_repro.errors import UserError
from thesis_repro.networks.mlp import Weights
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.files import Document
from thesis_repro.summary.curves import plot
from thesis_repro.summary.curves.panel import Panel, panel_of
from thesis_repro.wording import argument


class OwnModel(Subject):
    """This is the subject of a figure from `risk_complexity`.

    It has no `posteriors` if a check withheld every bound from the training data.
    """

    def __init__(
        self,
        document: Document,
        classifier: KerasPredictor,
        examples: Examples,
        held_out: Examples | None,
        posteriors: PosteriorCurves | None,
    ) -> None:
        self.name = document["names"]["model"]
        self._document = document
        self._classifier = classifier
        self._examples = examples
        self._held_out = held_out
        self._posteriors = posteriors
        # A series that is replaced was seen all the same, so its number is never given out again.
        self._numbers = itertools.count(1)

    def data(self, *, held_out: bool) -> Split:
        """Return the examples as the model takes them, with the classes as numbers."""
        examples = self._held_out if held_out else self._examples
        if examples is None:
            raise UserError(
                f"This figure has no test set, because it was made without {argument('holdout')}."
            )
        arrays = [array.copy() for array in examples.inputs(slice(None))]
        return arrays[0] if len(arrays) == 1 else arrays, examples.labels().copy()

    def weights(self, *, initial: bool) -> Weights:
        """Return the matrices of the layers that take noise: as trained, or as in the prior."""
        prior = self._curves().prior
        return prior.mean if initial else prior.network.mean

    def model(self) -> keras.Model:
        """Return a copy of the user's model."""
        return self._classifier.copy_of_model()

    def series(self, method: str, posteriors: Sequence[CheckedPosterior]) -> Document:
        """Estimate and certify a user's posteriors, within the figure's own delta."""
        # The examples read the user's own arrays, and a new object hashes them afresh.
        if dataclasses.replace(self._examples).digest != self._document["hashes"]["data"]:
            raise UserError(
                "The training data has been changed in place since the figure was made, so its "
                "checks no longer hold. Call `risk_complexity` again."
            )
        number = next(self._numbers)
        points = self._curves().of_user(posteriors, number)
        return {"method": method, "number": number, "points": points}

    def document(self, added: Sequence[Document]) -> Document:
        """Return the content of curves.json."""
        return self._document | {"series": [*self._document["series"], *added]}

    def panel(self, document: Document) -> Panel:
        """Return what the picture and the tables show."""
        return panel_of(document)

    def draw(self, document: Document) -> matplotlib.figure.Figure:
        """Return the plot of the certified curves."""
        return plot.draw([panel_of(document)])

    def _curves(self) -> PosteriorCurves:
        if self._posteriors is None:
            reason = next(iter(self._document["risk_complexity"]["left_out"].values()))
            raise UserError(f"This figure has no prior, and so it can have no posterior. {reason}")
        return self._posteriors
