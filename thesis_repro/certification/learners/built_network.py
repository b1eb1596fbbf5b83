"""The learners for a network that `train` built itself from the prefix."""

import keras

from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.certification.learners.prefix import PrefixLearner
from thesis_repro.data.examples import Examples
from thesis_repro.networks.building.adaptation import adapt
from thesis_repro.networks.building.blend.network import trained_blend
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.hashing import random_stream


class BuiltNetworkLearner(PrefixLearner):
    """This learner trains a plain network whose sizes all came from the prefix."""

    @classmethod
    def ready_for(
        cls, given: KerasPredictor, examples: Examples, options: TrainingOptions, seed: int
    ) -> KerasPredictor:
        """Return the network as it is, since it was built to fill the prefix's gaps."""
        return given

    def prior_model(self) -> keras.Model:
        """Train and return the network. Its vocabularies' sizes cost nothing."""
        model = super().prior_model()
        self.spare_tokens = []
        return model


class BlendLearner(BuiltNetworkLearner):
    """This learner fits the blend of three models that a table gets."""

    def prior_model(self) -> keras.Model:
        """Fit the blend's members on the prefix, and return them as one network."""
        # Copying a model costs more than fitting a small blend, so the checked copy is adapted.
        blank = self.architecture.first
        adapt(blank, self.prefix)
        rng = random_stream(self.seed, "prior", "blend")
        epochs, rate = self.options.epochs, self.options.rate
        return trained_blend(blank.model, self.prefix, self.loss, epochs, rate, rng)
