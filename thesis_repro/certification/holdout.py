"""Read and check a test set that came without training data, and open its ledgers.

Nothing here imports TensorFlow, unless the model or the data is TensorFlow's.
"""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from thesis_repro.bounds.ledger import UNTOUCHED, Ledger
from thesis_repro.certification import assumptions
from thesis_repro.certification.checks import data_warnings
from thesis_repro.certification.checks.column_warnings import about_columns
from thesis_repro.certification.checks.data_checks import about_test_set_alone
from thesis_repro.certification.checks.early_stopping import validated_on
from thesis_repro.certification.checks.fit_warnings import Survey
from thesis_repro.certification.checks.objections import Objection, require_answered
from thesis_repro.certification.delta_plan import Claim, DeltaPlan
from thesis_repro.certification.exact_bounds import exact_bounds
from thesis_repro.certification.request import Request
from thesis_repro.certification.result import Certification
from thesis_repro.certification.result_details import details_of
from thesis_repro.data.annotated import annotated
from thesis_repro.data.arguments import Intake, held_out_sample
from thesis_repro.data.duplicates import INDEPENDENT, Sample, sample_of
from thesis_repro.data.examples import Examples
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.predictors.adapters import predictor_of
from thesis_repro.predictors.protocol import Predictor

HELD_OUT_MODEL = Claim("the model, on its test set")


def certify_held_out(model: object, holdout: Any, request: Request) -> Certification:
    """Return the hold-out bound, which has all of delta, once the test set passes its checks."""
    predictor, holdout, classes = predictor_of(
        model, holdout, request.loss, request.classes, request.groups
    )
    plan = request.plan(predictor, [HELD_OUT_MODEL])
    intake = dataclasses.replace(request, classes=classes).intake(predictor)
    examples = intake.held_out(holdout, request.groups)
    plan.require_covered(examples)
    sample = _sample(predictor, examples, training_rows_beside(holdout, intake, examples), request)
    require_answered(objections_to_test_set(model, predictor, sample), plan.assumed)

    scored = Scored.of(predictor.scorer(examples), predictor.loss, examples)
    bounds = exact_bounds(plan, _ledger(plan, predictor, sample), sample, scored)

    survey = Survey(scored, examples, examples, predictor, intake.reading.classes)
    notes = intake.notes + survey.about_fit("the held-out data")
    notes += data_warnings.about_samples({"model": sample})
    notes += data_warnings.about_gaps(predictor, examples)
    networks: dict[str, Any] = {}
    if predictor.runs_on_tensorflow:
        notes += about_columns(examples, intake.reading.columns)
        networks["model"] = predictor
    details = details_of(predictor, examples, plan, intake.reading)
    details |= {"training_data": False, **bounds.details}
    return Certification.of(bounds.certificates, [], predictor.caveats, notes, details, networks)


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
    model: object, predictor: Predictor, sample: Sample
) -> Iterator[Objection]:
    """Yield the objections to a test set that came alone. `model` is as the user gave it."""
    yield from about_test_set_alone(sample, has_inputs=predictor.has_inputs)
    yield from validated_on(model, predictor, sample.examples)


def _sample(
    predictor: Predictor, examples: Examples, training: Examples | None, request: Request
) -> Sample:
    if training:
        return held_out_sample(examples, training, request.repeats, request.allow_overlap)
    if not predictor.has_inputs:
        return sample_of(examples, None, request.repeats or INDEPENDENT)
    return sample_of(examples, None, request.repeats)


def _ledger(plan: DeltaPlan, predictor: Predictor, sample: Sample) -> Ledger:
    ledger = plan.ledger(HELD_OUT_MODEL, sample, predictor.loss)
    if not predictor.has_inputs:
        # The first assumption says how copies were counted, and none could be looked for.
        others = ledger.assumptions[1:]
        ledger = dataclasses.replace(ledger, assumptions=[assumptions.NO_INPUTS, *others])
    return ledger.adding(
        hashes={**predictor.backbone_hashes, "model": predictor.digest},
        assumptions=[
            *predictor.assumptions,
            *predictor.caveats,
            UNTOUCHED,
            assumptions.NO_TRAINING_DATA,
        ],
        covers="model",
    )
