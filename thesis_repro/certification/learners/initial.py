"""A prior at the initial weights. Every other kind of prior overrides a part of it."""

import keras

from thesis_repro.bounds.choices import size_unions
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.privacy import Mechanism
from thesis_repro.certification.learners.architecture import Architecture
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.data.arguments import prefix_split
from thesis_repro.data.duplicates import sample_of
from thesis_repro.data.examples import Examples
from thesis_repro.gibbs.stochastic import StochasticModel


class InitialPrior:
    """A prior may use `start`, `seed` and `prefix` freely, and the sample only by `mechanism`."""

    # A trained prior gets a certificate of its own, and only its last layer takes noise.
    is_trained = False
    adapts = False  # whether it learns the model's vocabularies

    def __init__(
        self,
        architecture: Architecture,
        examples: Examples,
        options: TrainingOptions,
        repeats: str | None,
    ) -> None:
        self.architecture, self.examples, self.options = architecture, examples, options
        self.loss = architecture.given.loss
        self.start, self.seed = architecture.start, architecture.seed
        self.spare_tokens: list[int | None] = []  # see size_unions
        if not self.adapts:
            architecture.require_no_blanks()
        self.prefix, rest = prefix_split(examples, self.prefix_size(), self.seed)
        self.sample = sample_of(rest, self.prefix, repeats)

    def prefix_size(self) -> int:
        """How many rows or groups it may learn from, which the bound then leaves out."""
        return 0

    def model(self) -> keras.Model:
        """The network at the prior's mean."""
        return self.start

    @property
    def mechanism(self) -> Mechanism | None:
        return None

    def paying(self, ledger: Ledger) -> Ledger:
        """For the sizes of the vocabularies, which the user may have taken from all the data."""
        spare = self.spare_tokens
        return ledger.adding(*size_unions(spare), spare_tokens=spare) if spare else ledger

    def variance(self, network: StochasticModel) -> float | None:
        """The prior's variance for a last Dense layer, if it is settled without the sample."""
        return None

    def keep_features(self, network: StochasticModel) -> None:
        network.keep_features(self.sample.examples)
