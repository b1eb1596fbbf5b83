"""A model, or its predictions, and a test set: the hold-out bound alone, with all of delta."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from thesis_repro.bounds.ledger import UNTOUCHED
from thesis_repro.certification import assumptions, doubts
from thesis_repro.certification.intake import Intake
from thesis_repro.certification.predictions import Predictions, are_predictions
from thesis_repro.certification.result import Certification, details_of
from thesis_repro.certification.survey import Survey
from thesis_repro.certification.suspect_columns import about_columns
from thesis_repro.certification.terms import Terms
from thesis_repro.data.copies import INDEPENDENT, sample_of
from thesis_repro.data.examples import Examples
from thesis_repro.data.groups import set_apart
from thesis_repro.networks.classifier import Classifier
from thesis_repro.networks.losses import Loss
from thesis_repro.networks.pretrained import backbone_hashes
from thesis_repro.networks.scored import Scored
from thesis_repro.networks.sealed import sealed


def predictor_of(
    model: Any, holdout: Any, loss: Loss, classes: Sequence[Any] | None, groups: Any
) -> tuple[Classifier | Predictions, Any, Sequence[Any] | None]:
    """With the held-out data and the names of the classes, as it reads them."""
    if isinstance(groups, str) and isinstance(holdout, tuple | list) and len(holdout) == 2:
        inputs, groups = set_apart(holdout[0], groups, "The held-out data")
        holdout = inputs, holdout[1], groups
    if are_predictions(model):
        saved = Predictions(model, holdout, loss, classes)
        return saved, saved.holdout, saved.names
    x = holdout[0] if isinstance(holdout, tuple | list) and holdout else holdout
    return Classifier(sealed(model, x), loss=loss), holdout, classes


def certify_held_out(
    predictor: Classifier | Predictions,
    intake: Intake,
    examples: Examples,
    terms: Terms,
    repeats: str | None,
) -> Certification:
    terms.require_covered(examples)
    loss = predictor.loss
    is_blind = isinstance(predictor, Predictions) and not predictor.has_inputs
    sample = sample_of(examples, None, repeats or (INDEPENDENT if is_blind else None))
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
    warnings = survey.about_fit("the held-out data") + doubts.about_samples({"model": sample})
    if isinstance(predictor, Classifier):
        warnings += doubts.about_inputs(examples) + doubts.about_gaps(predictor, examples)
        warnings += about_columns(examples, intake.reading.columns)
    details = details_of(predictor, examples, terms, intake.reading) | {"training_data": False}
    return Certification.of(terms.exact(ledger, sample, scored), [], caveats, warnings, details)
