"""Learn from a few picked examples, and bound the network's loss by sample compression."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.certification import assumptions
from thesis_repro.certification.delta_plan import DeltaPlan, PlannedClaim
from thesis_repro.certification.learners.fresh_start import FreshStartLearner
from thesis_repro.certification.learners.learner import Proved
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.data.duplicates import IF_COPIES, if_honest
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.errors import UserError, counted
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.networks.building.adaptation import awaits_adapting
from thesis_repro.networks.graph import vocabularies
from thesis_repro.networks.graph.copying import seeded_keras
from thesis_repro.picking.candidates import Candidates
from thesis_repro.picking.descent import DescentStudent
from thesis_repro.picking.loop import Picked, Student, pick
from thesis_repro.picking.ranking import RANKINGS
from thesis_repro.picking.schedule import Schedule
from thesis_repro.picking.scoring import scores_of
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.hashing import digest_arrays, random_stream
from thesis_repro.wording import argument

NETWORK = PlannedClaim("the trained network")
STOPS = 24  # the most that a bound pays for
_GROWTH = 0.07


class PickingRecipe(NamedTuple):
    """A recipe says how to pick. It may follow from the number of examples, and from none of them.

    Attributes:
        student: The name of what learns from the picks, by which a replay finds it.
        ranking: A key of `RANKINGS`.
        schedule: The sizes of the rounds, and the stops.
    """

    student: str
    ranking: str
    schedule: Schedule


class PickedLearner(FreshStartLearner):
    """This learner picks examples in rounds, and trains on the picks and any prefix alone."""

    claims = (NETWORK,)

    @classmethod
    def options_for(
        cls, given: KerasPredictor, examples: Examples, options: TrainingOptions
    ) -> TrainingOptions:
        """Return the options, with a small prefix if a layer of the model awaits adapting."""
        layers = given.graph.layers
        if any(vocabularies.is_learnt(layer) or awaits_adapting(layer) for layer in layers):
            return options.with_a_prefix(examples.unit_count)
        return options

    def recipe(self) -> PickingRecipe:
        """Return the way to pick, which follows from n and the number of outputs."""
        n = self.sample.n
        most = math.ceil(n / 2)
        schedule = Schedule.growing(
            first=min(2 * self.given.classes, most),
            least=math.ceil(math.sqrt(n) / 12),
            growth=_GROWTH,
            earliest=0 if self.prefix else math.ceil(n / 400),
            most=most,
            stop_count=STOPS,
        )
        return PickingRecipe("descent", "worst_first", schedule)

    def student(self, candidates: Candidates) -> Student[keras.Model]:
        """Return what learns from the picks."""
        network = KerasPredictor(self.start, loss=self.loss)
        options = self.options
        return DescentStudent(network, candidates, self.prefix, options.epochs, options.rate)

    def pick_from(self, candidates: Candidates, recipe: PickingRecipe) -> Picked[keras.Model]:
        """Follow a recipe on these candidates, with a student that has learnt nothing yet."""
        with seeded_keras(random_stream(self.seed, "picking", "layers")):
            student = self.student(candidates)
            ranking = RANKINGS[recipe.ranking]
            return pick(student, candidates.pool, self.loss, ranking, recipe.schedule)

    def learn(self, plan: DeltaPlan, input_format: InputFormat, design: Sequence[str]) -> Proved:
        """Pick and train, then count the finished network's errors and prove its bound."""
        self._require_covered(plan)
        recipe = self.recipe()
        candidates = Candidates.of(self.sample.examples, self.seed)
        picked = self.pick_from(candidates, recipe)
        network = KerasPredictor(picked.model, loss=self.loss)
        scores = scores_of(network, candidates)

        assumed = [*dict.fromkeys([*design, *self._assumed(input_format)])]
        ledger = self.open_ledger(plan, NETWORK, assumed).adding(
            hashes={
                "model": network.digest,
                "picks": digest_arrays([candidates.pool.keys[picked.picks]]),
            },
            covers="model",
        )
        is_wrong = self.loss.each(scores, candidates.pool.labels) > 0
        training = {"student": recipe.student, "ranking": recipe.ranking}
        return Proved(
            model=network,
            scored=self._scored(network, candidates, scores),
            certificates=self._certificates(plan, ledger, recipe, candidates, picked, is_wrong),
            networks={"model": network},
            caveats=self.architecture.caveats,
            details={"picked": candidates.rows_of(picked.picks).rows.tolist()},
            training=self.training_record() | training,
        )

    def _require_covered(self, plan: DeltaPlan) -> None:
        """Refuse what the theorem does not cover."""
        picking = argument("prior_kind", "picked")
        if not self.loss.binary:
            raise UserError(
                f"{picking} bounds only a loss that is 0 or 1, and {self.loss.name} takes other "
                f"values too. Use {argument('prior_kind', 'prefix')}."
            )
        if plan.draws:
            raise UserError(
                f"{picking} has no posterior to draw from, so leave out {argument('draws')}. Its "
                "bound is already on an ordinary network."
            )
        sample = self.sample
        if sample.has_copies:
            copies = int(np.sum(sample.is_repeat | sample.is_seen | sample.is_echo))
            raise UserError(
                f"The data has copies or near-copies of other rows, in {counted(copies, 'row')}. "
                f"With {picking}, the copy of a picked row would pass for a new example. "
                f"{if_honest()} {IF_COPIES}"
            )

    def _assumed(self, input_format: InputFormat) -> list[str]:
        """Return what this data adds to the ledger's assumptions."""
        assumed = [assumptions.JUDGED_ROWS] if self.examples.groups is not None else []
        # The names set the order of the outputs, and may have been read from unpicked rows.
        if input_format.classes and not self.is_built:
            assumed.append(assumptions.KNOWN_CLASSES)
        return assumed

    def _certificates(
        self,
        plan: DeltaPlan,
        ledger: Ledger,
        recipe: PickingRecipe,
        candidates: Candidates,
        picked: Picked[keras.Model],
        is_wrong: np.ndarray,
    ) -> list[Certificate]:
        """Return the bound on the whole loss, and then any bounds by class.

        Given the labels and the other classes' examples, picking is a compression scheme for the
        examples of one class. Its set is that class's picks and errors.
        """
        is_picked = np.isin(np.arange(len(is_wrong)), picked.picks)
        parts = [(ledger, np.ones(len(is_wrong), bool))]
        for own, _ in plan.by_class(ledger, self.sample):
            parts.append((own, candidates.pool.labels == own.inputs["class"]))
        return [
            own.compression(
                int(np.sum(is_covered & is_picked)),
                int(np.sum(is_covered & ~is_picked & is_wrong)),
                rounds=picked.rounds,
                round_sizes=recipe.schedule.sizes,
                stops=recipe.schedule.stops,
            )
            for own, is_covered in parts
        ]

    def _scored(
        self, network: KerasPredictor, candidates: Candidates, scores: np.ndarray
    ) -> Scored:
        """Return the loss of every row of the sample, for the notes."""
        rows = self.sample.examples
        if rows.groups is not None:
            return Scored.of(network.scorer(rows), self.loss, rows)
        scored = Scored(np.ones(len(rows.y)), np.zeros(len(rows.y), np.int32))
        scored.losses[rows.rows] = self.loss.each(scores, candidates.pool.labels)
        scored.named[rows.rows] = scores.argmax(axis=1)
        return scored
