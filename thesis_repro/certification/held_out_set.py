"""Read a test set for any kind of model, check it, and open the ledgers of bounds on it.

`evaluate` starts here, and so does `certify` when it has a test set alone. Nothing here imports
TensorFlow, unless the model or the data is TensorFlow's.
"""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from thesis_repro.bounds.ledger import UNTOUCHED, Ledger
from thesis_repro.certification import assumptions
from thesis_repro.certification.checks import data_warnings
from thesis_repro.certification.checks.column_warnings import about_columns
from thesis_repro.certification.checks.data_checks import TrainingChecks, about_test_set_alone
from thesis_repro.certification.checks.early_stopping import validated_on
from thesis_repro.certification.checks.objections import Objection, require_answered, words_given
from thesis_repro.certification.delta_plan import DeltaPlan, PlannedClaim
from thesis_repro.certification.request import Request
from thesis_repro.certification.training_beside import (
    read_like,
    read_on_shared_columns,
    without_labels,
)
from thesis_repro.data.annotated import annotated
from thesis_repro.data.arguments import Intake, held_out_sample
from thesis_repro.data.duplicates import (
    Sample,
    require_repeats_word,
    sample_of,
    sample_without_inputs,
)
from thesis_repro.data.examples import Examples
from thesis_repro.data.groups import require_whole_groups
from thesis_repro.errors import UserError
from thesis_repro.metrics.loss import Loss
from thesis_repro.predictors.adapters import predictor_of
from thesis_repro.predictors.protocol import Asked, Predictor
from thesis_repro.store.hashing import digest_arrays, digest_json
from thesis_repro.wording import argument


@dataclasses.dataclass(frozen=True)
class HeldOutSet:
    """A held-out set is a test set as one predictor reads it.

    Attributes:
        model: The model as the user gave it.
        predictor: The model behind the common protocol.
        intake: The reader, which has settled the names of the classes and of the columns.
        examples: The test set.
        request: The arguments of the call.
        holdout: The test set as the adapter returned it, before it was read.
    """

    model: object
    predictor: Predictor
    intake: Intake
    examples: Examples
    request: Request
    holdout: Any

    @classmethod
    def read(cls, model: object, holdout: Any, asked: Asked, request: Request) -> "HeldOutSet":
        """Adapt the model, and read the test set as it needs. Nothing is checked or scored yet."""
        asked = asked._replace(divide_by=request.divide_by)
        predictor, holdout, classes = predictor_of(model, holdout, asked, request.groups)
        intake = dataclasses.replace(request, classes=classes).intake(predictor)
        examples = intake.held_out(holdout, request.groups)
        return cls(model, predictor, intake, examples, request, holdout)

    @property
    def class_names(self) -> list[str]:
        """These are the names of the classes, or their numbers if they have no names."""
        reading = self.intake.reading
        names = reading.classes or reading.label_columns or range(self.predictor.classes)
        return [str(name) for name in names]

    @functools.cached_property
    def digest(self) -> str:
        """This is the hash of the test set, with the predictions in place of missing inputs."""
        if self.predictor.has_inputs:
            return self.examples.digest
        groups = [] if self.examples.groups is None else [self.examples.groups]
        return digest_json([digest_arrays([self.examples.y, *groups]), self.predictor.digest])

    def checked_alone(self, holdout: Any) -> Sample:
        """Return the sample, once it passes the checks that need no training data."""
        training = training_rows_beside(holdout, self.intake, self.examples)
        request = self.request
        if training:
            sample = held_out_sample(
                self.examples, training, request.repeats, request.allow_overlap
            )
        elif self.predictor.has_inputs:
            sample = sample_of(self.examples, None, request.repeats)
        else:
            require_repeats_word(request.repeats)
            sample = sample_without_inputs(self.examples)
        objections = objections_to_test_set(self.model, self.predictor, sample)
        require_answered(objections, words_given(request.assume))
        return sample

    def checked_beside(self, x: Any, y: Any, groups: Any) -> Sample:
        """Return the sample, once it passes the checks for leaks from this training data.

        The labels `y` and the `groups` of the training data may be None.
        """
        if not self.predictor.has_inputs:
            raise UserError(
                f"{argument('trained_on')} is compared with the test set's inputs, and the test "
                "set has none. Give the test set with all the columns that the model took."
            )
        request = self.request
        if self.predictor.runs_on_tensorflow:
            both = read_like(self.examples, self.intake, x, y, groups)
        else:
            classes = self.intake.reading.classes
            both = read_on_shared_columns(
                self.holdout, (x, y, groups), self.predictor, classes, request
            )
        examples, training, is_labelled, notes = both
        self.intake.notes.extend(notes)
        if training.groups is not None and examples.groups is not None:
            require_whole_groups(training, examples, "the training and the held-out data")
        compared = held_out_sample(examples, training, request.repeats, request.allow_overlap)
        sample = dataclasses.replace(compared, examples=self.examples)

        assumed = words_given(request.assume)
        checks = TrainingChecks.of(sample_of(training, None, request.repeats))
        require_answered(checks.about_fresh_data(compared, labelled=is_labelled), assumed)
        if not is_labelled:
            require_answered(about_test_set_alone(sample, has_inputs=True), assumed)
        require_answered(validated_on(self.model, self.predictor, self.examples), assumed)
        return sample

    def ledger(
        self, plan: DeltaPlan, claim: PlannedClaim, sample: Sample, loss: Loss, data_hash: str
    ) -> Ledger:
        """Open the ledger of a claim on the predictor, with all that such a claim assumes."""
        predictor = self.predictor
        ledger = plan.ledger(claim, sample, loss, data_hash)
        if not predictor.has_inputs:
            # The first assumption says how copies were counted, and none could be looked for.
            others = ledger.assumptions[1:]
            ledger = dataclasses.replace(ledger, assumptions=[assumptions.NO_INPUTS, *others])
            ledger = ledger.adding(without_inputs=True)
        return ledger.adding(
            hashes={**predictor.backbone_hashes, "model": predictor.digest},
            assumptions=[*predictor.assumptions, *predictor.caveats, UNTOUCHED],
            covers="model",
        )

    def notes_on_data(self, sample: Sample) -> list[str]:
        """Return the notes on the sample's copies, gaps and columns."""
        notes = data_warnings.about_samples({"model": sample})
        notes += data_warnings.about_gaps(self.predictor, self.examples)
        if self.predictor.runs_on_tensorflow:
            notes += about_columns(self.examples, self.intake.reading.columns)
        return notes


def training_rows_beside(holdout: Any, intake: Intake, examples: Examples) -> Examples | None:
    """Return the training rows that lay in the test set's file, if any test row is among them."""
    x = annotated(holdout[0]).training_inputs if isinstance(holdout, tuple) else None
    if x is None:
        return None
    training = intake.unlabelled(x)
    if not np.isin(examples.fingerprints, training.fingerprints).any():
        return None
    return without_labels(training, like=examples)


def objections_to_test_set(
    model: object, predictor: Predictor, sample: Sample
) -> Iterator[Objection]:
    """Yield the objections to a test set that came alone. `model` is as the user gave it."""
    yield from about_test_set_alone(sample, has_inputs=predictor.has_inputs)
    yield from validated_on(model, predictor, sample.examples)
