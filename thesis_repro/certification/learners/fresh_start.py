"""The steps that all the learners which start from the user's architecture share."""

from collections.abc import Sequence

import keras

from thesis_repro.bounds.choices import size_unions
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.certification.delta_plan import DeltaPlan, PlannedClaim
from thesis_repro.certification.learners.architecture import Architecture
from thesis_repro.certification.learners.learner import Learner
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.data.examples import Examples
from thesis_repro.networks.building.adaptation import adapt
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.files import Document


class FreshStartLearner(Learner):
    """This learner starts from a model in which no number has seen the sample.

    Attributes:
        architecture: The user's model, with nothing in it that could have seen the data.
        start: That model with fresh weights from the seed, and its preprocessing adapted to any
            prefix.
        spare_tokens: For each vocabulary, how far its size is from the one that the prefix gives.
    """

    # A learner that sets this gets `start` unadapted, and adapts it as it trains.
    adapts_in_training = False

    def __init__(
        self,
        given: KerasPredictor,
        examples: Examples,
        options: TrainingOptions,
        seed: int,
        repeats: str | None,
    ) -> None:
        """Check the architecture, and split the examples."""
        self.architecture = Architecture(given, examples, seed)
        self.start = self.architecture.start
        self.spare_tokens: list[int | None] = []
        super().__init__(given, examples, options, seed, repeats)
        if not self.prefix:
            self.architecture.require_no_blanks()
        elif not self.adapts_in_training:
            self.start = self.adapted_start()

    def adapted_start(self) -> keras.Model:
        """Return a copy of `start` whose statistics and vocabularies are those of the prefix."""
        network = KerasPredictor(self.start, loss=self.loss)
        self.spare_tokens = adapt(network, self.prefix)
        return network.model

    def paying_for_sizes(self, ledger: Ledger) -> Ledger:
        """Charge for the vocabularies' sizes, which the user may have taken from all the data."""
        if self.is_built or not self.spare_tokens:
            return ledger
        return ledger.adding(*size_unions(self.spare_tokens), spare_tokens=self.spare_tokens)

    def open_ledger(self, plan: DeltaPlan, claim: PlannedClaim, design: Sequence[str]) -> Ledger:
        """Return a claim's ledger, with what the architecture costs and assumes."""
        ledger = self.paying_for_sizes(plan.ledger(claim, self.sample, self.loss))
        return ledger.adding(
            assumptions=[*design, *self.architecture.caveats], hashes=self.architecture.hashes
        )

    def training_record(self) -> Document:
        """Return the names of the layers that the prefix adapted, if there are any."""
        if not self.architecture.blanks:
            return {}
        return {"adapted": [layer.name for layer in self.architecture.blanks]}
