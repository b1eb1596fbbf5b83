"""This module has the certified posterior, which is what a PAC-Bayes certificate is about."""

import dataclasses
from typing import TYPE_CHECKING

import keras
import numpy as np

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.certification.saving.posterior_files import StoredPosterior
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.gibbs.layer_gaussian import layer_gaussians
from thesis_repro.gibbs.stochastic import StochasticModel

if TYPE_CHECKING:
    from thesis_repro.argument_types import Inputs


@dataclasses.dataclass(frozen=True, repr=False)
class Posterior:
    """A posterior is a classifier that draws fresh weights for each prediction.

    Attributes:
        certificate: The bound on its risk.
    """

    certificate: Certificate
    stored: StoredPosterior
    network: StochasticModel
    reading: InputFormat

    def __repr__(self) -> str:
        return f"<Posterior with {self.certificate!r}>"

    @property
    def kl(self) -> float:
        """This is its KL divergence from the prior in nats, computed afresh from the weights."""
        return self.stored.kl(self.certificate.inputs["prior_variances"])

    def predict(self, x: "Inputs", seed: int | None = None) -> np.ndarray:
        """Return the prediction for each example, under weights that are drawn afresh for it.

        Args:
            x: Inputs like the training data's. `divide_by` is applied to them.
            seed: Leave it out in service: the bound is for fresh noise.

        Returns:
            What the loss judges: a class's number, k of them, a row of 0s and 1s, or numbers.
        """
        classifier = self.network.classifier
        examples = self.reading.unlabelled(x, classifier.specs, "x")
        return classifier.loss.decide(self.scores(examples, seed))

    def scores(self, examples: Examples, seed: int | None) -> np.ndarray:
        """Return the scores of each example, under weights that are drawn afresh for it."""
        network, rng = self.network, np.random.default_rng(seed)
        gaussians = layer_gaussians(self.stored.gaussian)
        # Where a batch would share one draw, each example must be a batch of its own.
        shared = not network.per_example
        found = []
        for rows in examples.chunks(1 if shared else network.chunk):
            features = network.features(examples.inputs(rows))
            found.append(np.asarray(network.sampled_scores(features, gaussians, rng, shared)))
        return np.concatenate(found)

    def sample(self, seed: int | None = None) -> keras.Model:
        """Draw one network. The bound is on the mean error of such networks, not on each.

        Args:
            seed: For the draw.

        Returns:
            An ordinary Keras model, which takes inputs that are already divided by `divide_by`.
        """
        return self.network.realise(self.stored.gaussian.sample(np.random.default_rng(seed)))
