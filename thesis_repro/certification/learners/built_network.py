"""The learner for the blend that `train` builds for a table."""

import keras

from thesis_repro.certification.learners.prefix import PrefixLearner
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.building.adaptation import adapt
from thesis_repro.networks.building.blend.network import trained_blend
from thesis_repro.store.hashing import random_stream

_HEAD_CHUNK = 20_000  # examples


class BlendLearner(PrefixLearner):
    """This learner fits the blend of three models that a table gets."""

    def prior_model(self) -> keras.Model:
        """Fit the blend's members on the prefix, and return them as one network."""
        # Copying a model costs more than fitting a small blend, so the checked copy is adapted.
        blank = self.architecture.first
        adapt(blank, self.prefix)
        rng = random_stream(self.seed, "prior", "blend")
        epochs, rate = self.options.epochs, self.options.rate
        return trained_blend(blank.model, self.prefix, self.loss, epochs, rate, rng)

    def keep_features(self, network: StochasticModel) -> None:
        """Store the members' scores, which are so few that the head can take many rows at once."""
        super().keep_features(network)
        network.back_chunk = _HEAD_CHUNK
