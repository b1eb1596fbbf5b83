"""A model, or its predictions, and a test set: the hold-out bound alone, with all of delta."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from thesis_repro.bounds.ledger import UNTOUCHED
from thesis_repro.certification import assumptions
from thesis_repro.certification.checks import data_warnings
from thesis_repro.certification.checks.column_warnings import about_columns
from thesis_repro.certification.checks.data_checks import about_test_set_alone
from thesis_repro.certification.checks.early_stopping import validated_on
from thesis_repro.certification.checks.fit_warnings import Survey
from thesis_repro.certification.checks.honest_repeats import details_if_honest
from thesis_repro.certification.checks.objections import Objection, require_answered
from thesis_repro.certification.delta_plan import DeltaPlan
from thesis_repro.certification.result import Certification, details_of
from thesis_repro.data.annotated import annotated
from thesis_repro.data.arguments import Intake, held_out_sample
from thesis_repro.data.duplicates import INDEPENDENT, Sample, sample_of
from thesis_repro.data.examples import Examples
from thesis_repro.data.groups import set_apart
from thesis_repro.errors import UserError
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.metrics.loss import Loss
from thesis_repro.networks.graph.opaque_model import as_functional
from thesis_repro.networks.graph.pretrained import backbone_hashes
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.predictors.saved_predictions import Predictions, are_predictions


def predictor_of(
    model: Any, holdout: Any, loss: Loss, classes: Sequence[Any] | None, groups: Any
) -> tuple[KerasPredictor | Predictions, Any, Sequence[Any] | None]:
    """With the held-out data and the names of the classes, as it reads them."""
    if not isinstance(holdout, tuple | list) or len(holdout) not in (2, 3):
        if are_predictions(model):
            raise UserError("With predictions, holdout is (x, y) or (None, y), in their order.")
        return KerasPredictor(as_functional(model, holdout), loss=loss), holdout, classes
    given, rest = annotated(holdout[0]), list(holdout[1:])
    x = given.inputs
    if isinstance(groups, str) and len(rest) == 1:
        x, column = set_apart(x, groups, "The held-out data")
        rest.append(column)
    predictor: KerasPredictor | Predictions
    if are_predictions(model):
        predictor = Predictions(model, (x, *rest), loss, classes)
        (x, *rest), classes = predictor.holdout, predictor.names
    else:
        predictor = KerasPredictor(as_functional(model, x), loss=loss)
    return predictor, (dataclasses.replace(given, inputs=x), *rest), classes


def training_rows_beside(holdout: Any, intake: Intake, examples: Examples) -> Examples | None:
    """Return the training rows that lay in the test set's file, if any test row is among them."""
    x = annotated(holdout[0]).training_inputs if isinstance(holdout, tuple) else None
    if x is None:
        return None
    training = intake.unlabelled(x)
    if not np.isin(examples.fingerprints, training.fingerprints).any():
        return None
    return training.labelled(np.zeros((len(training), *examples.y.shape[1:]), examples.y.dtype))


def objections_to_test_set(
    model: Any, predictor: KerasPredictor | Predictions, sample: Sample
) -> Iterator[Objection]:
    """Yield the objections to a test set that came alone. `model` is as the user gave it."""
    has_inputs = isinstance(predictor, KerasPredictor) or predictor.has_inputs
    yield from about_test_set_alone(sample, has_inputs=has_inputs)
    if isinstance(predictor, KerasPredictor):
        yield from validated_on(model, predictor, sample.examples)


def certify_held_out(
    model: Any,
    predictor: KerasPredictor | Predictions,
    intake: Intake,
    holdout: Any,
    groups: Any,
    terms: DeltaPlan,
    repeats: str | None,
    allow_overlap: bool,
) -> Certification:
    """Return the hold-out bound, once the test set has passed its checks."""
    examples, loss = intake.held_out(holdout, groups), predictor.loss
    terms.require_covered(examples)
    is_blind = isinstance(predictor, Predictions) and not predictor.has_inputs
    training = training_rows_beside(holdout, intake, examples)
    if training:
        sample = held_out_sample(examples, training, repeats, allow_overlap)
    else:
        sample = sample_of(examples, None, repeats or (INDEPENDENT if is_blind else None))
    require_answered(objections_to_test_set(model, predictor, sample), terms.assumed)
    ledger = terms.ledger(sample, loss, 1)
    if is_blind:
        others = ledger.assumptions[1:]
        ledger = dataclasses.replace(ledger, assumptions=[assumptions.NO_INPUTS, *others])
    if isinstance(predictor, Predictions):
        ledger, caveats = ledger.adding(assumptions=[assumptions.FIXED_PREDICTOR]), []
    else:
        caveats = assumptions.backbone_caveats(predictor.graph)
        ledger = ledger.adding(hashes=backbone_hashes(predictor.graph), assumptions=caveats)
    ledger = ledger.adding(
        hashes={"model": predictor.digest},
        assumptions=[UNTOUCHED, assumptions.NO_TRAINING_DATA],
        covers="model",
    )
    scored = Scored.of(predictor.scorer(examples), loss, examples)
    survey = Survey(scored, examples, examples, predictor, intake.reading.classes)
    noted = survey.about_fit("the held-out data") + data_warnings.about_samples({"model": sample})
    if isinstance(predictor, KerasPredictor):
        noted += data_warnings.about_gaps(predictor, examples)
        noted += about_columns(examples, intake.reading.columns)
    details = details_of(predictor, examples, terms, intake.reading) | {"training_data": False}
    details |= details_if_honest(ledger, sample, scored)
    networks = {"model": predictor} if isinstance(predictor, KerasPredictor) else {}
    certificates = terms.exact(ledger, sample, scored)
    return Certification.of(certificates, [], caveats, intake.notes + noted, details, networks)
