"""What `train` needs of a way to learn."""

import abc
import dataclasses
from collections.abc import Sequence

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.certification.delta_plan import DeltaPlan, PlannedClaim
from thesis_repro.certification.learners import starting_model
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.certification.pac_bayes.posterior import Posterior
from thesis_repro.data.arguments import prefix_split
from thesis_repro.data.duplicates import sample_of
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.errors import UserError
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.files import Document
from thesis_repro.wording import argument


@dataclasses.dataclass(frozen=True, kw_only=True)
class Proved:
    """A learner hands these predictors and their certificates back to `train`.

    Attributes:
        model: The trained network.
        scored: Its losses on the learner's sample, for the notes.
        certificates: The bounds on networks without noise, and any bounds by class.
        posteriors: The certified posteriors, each of which holds its own certificate.
        networks: Any network that a bound is on and no posterior holds, by the word for its file.
        caveats: The assumptions that the summary puts beside its first bound.
        details: Further fields for the result's file.
        training: Further fields for its record of the training.
    """

    model: KerasPredictor
    scored: Scored
    certificates: list[Certificate]
    posteriors: list[Posterior] = dataclasses.field(default_factory=list)
    networks: dict[str, KerasPredictor] = dataclasses.field(default_factory=dict)
    caveats: list[str] = dataclasses.field(default_factory=list)
    details: Document = dataclasses.field(default_factory=dict)
    training: Document = dataclasses.field(default_factory=dict)


class Learner(abc.ABC):
    """A learner names the claims that it will make, and then learns and proves them.

    Attributes:
        claims: All that it will claim. `train` splits delta among them before anything is learnt.
        given: The user's architecture.
        loss: The loss to bound, with any class weights for training.
        prefix: The examples that it may use freely, and that no bound is computed on.
        sample: The other examples, which the bounds are computed on.
    """

    claims: Sequence[PlannedClaim]
    # Whether class weights would shape a prior, which must not depend on the sample's labels.
    trains_prior = True
    # Whether `train` built the architecture, so that every size in it came from the prefix.
    is_built = False

    def __init__(
        self,
        given: KerasPredictor,
        examples: Examples,
        options: TrainingOptions,
        seed: int,
        repeats: str | None,
    ) -> None:
        """Split the examples. Nothing is trained or scored yet."""
        self.given = given
        self.loss = given.loss
        self.examples = examples
        self.options = options
        self.seed = seed
        self.prefix, rest = prefix_split(examples, self.prefix_size(), seed)
        self.sample = sample_of(rest, self.prefix, repeats)

    @classmethod
    def options_for(
        cls, given: KerasPredictor, examples: Examples, options: TrainingOptions
    ) -> TrainingOptions:
        """Return the options, with any that the architecture and the data's size settle."""
        return options

    @classmethod
    def ready_for(
        cls, given: KerasPredictor, examples: Examples, options: TrainingOptions, seed: int
    ) -> KerasPredictor:
        """Return the architecture, behind layers that fill gaps if the prefix has any."""
        prefix, _ = prefix_split(examples, options.prefix_size(examples.unit_count), seed)
        if not prefix and examples.has_gap.any():
            raise UserError(
                "The data has gaps, and the values that fill them must come from a prefix. Give "
                f"{argument('prefix_fraction')}, or use {argument('prior_kind', 'prefix')}."
            )
        return starting_model.ready_for(given, prefix)

    def prefix_size(self) -> int:
        """Return how many rows or groups are set aside as the prefix."""
        return self.options.prefix_size(self.examples.unit_count)

    @abc.abstractmethod
    def learn(self, plan: DeltaPlan, input_format: InputFormat, design: Sequence[str]) -> Proved:
        """Train, and prove the claims. Each ledger must carry the assumptions in `design`."""
