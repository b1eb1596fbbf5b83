"""These are the steps of `certify` when it has a test set alone.

They are those of `evaluate` for one loss, but their result can also save the model and predict.
"""

from typing import Any

from thesis_repro.certification import assumptions
from thesis_repro.certification.checks.fit_warnings import Survey
from thesis_repro.certification.delta_plan import PlannedClaim
from thesis_repro.certification.exact_bounds import exact_bounds
from thesis_repro.certification.held_out_set import HeldOutSet
from thesis_repro.certification.request import Request
from thesis_repro.certification.result import Certification
from thesis_repro.certification.result_details import details_of
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.predictors.protocol import Asked

HELD_OUT_MODEL = PlannedClaim("the model, on its test set")


def certify_held_out(model: object, holdout: Any, request: Request) -> Certification:
    """Return the hold-out bound, which has all of delta, once the test set passes its checks."""
    held_out = HeldOutSet.read(model, holdout, Asked(request.loss, request.classes), request)
    predictor, examples, intake = held_out.predictor, held_out.examples, held_out.intake
    plan = request.plan(predictor, [HELD_OUT_MODEL])
    plan.require_covered(examples)
    sample = held_out.checked_alone(holdout)

    scored = Scored.of(predictor.scorer(examples), predictor.loss, examples)
    ledger = held_out.ledger(plan, HELD_OUT_MODEL, sample, predictor.loss, examples.digest)
    ledger = ledger.adding(assumptions=[assumptions.NO_TRAINING_DATA])
    bounds = exact_bounds(plan, ledger, sample, scored)

    survey = Survey(scored, examples, examples, predictor, intake.reading.classes)
    notes = intake.notes + predictor.notes + survey.about_fit("the held-out data")
    notes += held_out.notes_on_data(sample)
    networks: dict[str, Any] = {"model": predictor} if predictor.runs_on_tensorflow else {}
    details = details_of(predictor, examples, plan, intake.reading)
    details |= {"training_data": False, **bounds.details}
    return Certification.of(bounds.certificates, [], predictor.caveats, notes, details, networks)
