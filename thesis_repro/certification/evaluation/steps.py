"""These are the steps of `evaluate`, in order: read, check, plan, measure, prove and judge."""

import dataclasses
import math
import numbers
from collections.abc import Sequence
from typing import Any

from thesis_repro.certification import assumptions
from thesis_repro.certification.evaluation import chosen_metrics, comparison, slices
from thesis_repro.certification.evaluation.guarantees import Guarantee, guarantees_of
from thesis_repro.certification.evaluation.notes import about_outcomes
from thesis_repro.certification.evaluation.plan import EvaluationPlan
from thesis_repro.certification.evaluation.record import record_of
from thesis_repro.certification.evaluation.requirements import Requirement
from thesis_repro.certification.evaluation.result import Evaluation
from thesis_repro.certification.evaluation.threshold_search import ChosenThreshold, choose_threshold
from thesis_repro.certification.evaluation.verdicts import verdicts_on
from thesis_repro.certification.held_out_set import HeldOutSet
from thesis_repro.certification.request import Request
from thesis_repro.data.labels import CLASSES
from thesis_repro.errors import UserError, quoted
from thesis_repro.metrics.evaluation import Output
from thesis_repro.metrics.loss import Loss
from thesis_repro.metrics.metric import Metric
from thesis_repro.metrics.outcomes import Outcomes
from thesis_repro.predictors.outputs import is_from_0_to_1
from thesis_repro.predictors.protocol import Asked
from thesis_repro.wording import argument

AUTO = "auto"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Question:
    """A question holds the arguments that only `evaluate` has. `evaluate` describes each."""

    model: object
    holdout: Any
    metrics: Sequence[Metric]
    requirements: Sequence[Requirement]
    positive: Any
    threshold: float | str | None
    by: Any
    against: object
    trained_on: tuple[Any, Any, Any] | None
    class_mix: Any
    per_class: bool


def answer(question: Question, request: Request) -> Evaluation:
    """Return the guarantees that a question asks for, once the test set passes its checks."""
    # 1. Read the model and the data.
    _require_usable_threshold(question)
    rows_by_slice = {}
    names = {}
    if question.by is not None:
        column = slices.slicing_column(question.by, *question.holdout[:2])
        rows_by_slice = slices.slice_rows(column)
        names["by"] = "" if column.name is None else str(column.name)
    asked = _asked_of_model(question, request)
    held_out = HeldOutSet.read(question.model, question.holdout, asked, request)
    metrics = chosen_metrics.with_classes(
        question.metrics,
        held_out.class_names,
        question.positive,
        question.class_mix,
        per_class=question.per_class,
    )
    positive = _class_of_threshold(question, held_out)
    old = None
    if question.against is not None:
        asked_of_old = asked._replace(loss=_compared_loss(metrics))
        old = comparison.read_other_model(
            question.against, question.holdout, asked_of_old, held_out
        )
        names["against"] = old.predictor.name

    # 2. Check the test set.
    if question.trained_on is None:
        sample = held_out.checked_alone(question.holdout)
    else:
        sample = held_out.checked_beside(*question.trained_on)

    # 3. Split delta. No prediction has been compared with its label yet.
    assumed = [] if question.trained_on else [assumptions.NO_TRAINING_DATA]
    if old:
        assumed += [assumptions.OTHER_MODEL, *old.predictor.assumptions]
    plan = EvaluationPlan(
        held_out=held_out,
        metrics={metric.name: metric for metric in metrics},
        slices=slices.sliced(sample, rows_by_slice),
        requirements=question.requirements,
        positive=positive,
        chooses_threshold=question.threshold == AUTO,
        hashes={"against": old.predictor.digest} if old else {},
        assumptions=[each for each in assumed if each not in held_out.predictor.assumptions],
    )

    # 4. Measure, and settle the threshold.
    notes = held_out.intake.notes + held_out.predictor.notes + held_out.notes_on_data(sample)
    outcomes = _measure(plan, asked)
    if old:
        old_losses, more_notes = comparison.losses_of_other_model(old, old.predictor.loss)
        outcomes = dataclasses.replace(outcomes, old_losses=old_losses)
        notes += more_notes
    chosen = choose_threshold(plan, outcomes) if plan.chooses_threshold else None
    threshold = chosen.threshold if chosen else _given_threshold(question, outcomes)
    if threshold is not None and positive is not None:
        outcomes = outcomes.at_threshold(threshold, positive, plan.losses)

    # 5. Prove the guarantees, and judge the requirements.
    guarantees = [each for metric in metrics for each in guarantees_of(plan, metric, outcomes)]
    if chosen:
        guarantees = [_with_tests(guarantee, chosen) for guarantee in guarantees]
    notes += about_outcomes(plan, outcomes, guarantees)
    record = record_of(
        plan,
        guarantees,
        verdicts_on(plan, guarantees, chosen),
        threshold=threshold,
        has_probabilities=threshold is None or is_from_0_to_1(outcomes.confidences),
        names=names,
        positive=question.positive,
        has_training_data=question.trained_on is not None,
        notes=notes,
    )
    return Evaluation(record)


def _require_usable_threshold(question: Question) -> None:
    threshold = question.threshold
    if threshold is None:
        return
    is_number = isinstance(threshold, numbers.Real) and not isinstance(threshold, bool)
    is_auto = isinstance(threshold, str) and threshold == AUTO
    if not (is_auto or (is_number and math.isfinite(float(threshold)))):
        raise UserError(
            f"{argument('threshold')} must be a number or auto, not {quoted(threshold)}."
        )
    if chosen_metrics.loss_of_task(question.metrics).task != CLASSES:
        raise UserError(f"{argument('threshold')} needs a model that tells two classes apart.")
    required = {each.metric for each in question.requirements}
    reads = {metric.reads for metric in question.metrics if metric.name in required}
    if is_auto and "decisions" not in reads:
        raise UserError(
            f"{argument('threshold', AUTO)} chooses a threshold that meets {argument('require')}. "
            "Require a metric that depends on it, as in 'precision>=0.8'."
        )


def _asked_of_model(question: Question, request: Request) -> Asked:
    """Return what the metrics and the threshold need from the model."""
    needs: set[Output] = {metric.reads for metric in question.metrics}
    if question.per_class:
        needs.add("decisions")
    if question.threshold is not None:
        # The threshold makes the decisions, and the candidates for "auto" are probabilities.
        needs.discard("decisions")
        needs.add("probabilities" if question.threshold == AUTO else "scores")
    spare_columns = [question.by] if isinstance(question.by, str) else []
    return Asked(request.loss, request.classes, question.positive, frozenset(needs), spare_columns)


def _class_of_threshold(question: Question, held_out: HeldOutSet) -> int | None:
    """Return the class whose score the threshold is on, or None if there is no threshold."""
    classes = held_out.class_names
    if question.threshold is None:
        if question.positive is not None:
            chosen_metrics.positive_class(question.positive, classes, "")  # refuse a misspelling
        return None
    if len(classes) != 2:
        raise UserError(
            f"{argument('threshold')} needs a model with two classes, and this has {len(classes)}."
        )
    return chosen_metrics.positive_class(question.positive, classes, "the threshold")


def _compared_loss(metrics: Sequence[Metric]) -> Loss:
    return next(metric.loss for metric in metrics if metric.name == "error_change")


def _measure(plan: EvaluationPlan, asked: Asked) -> Outcomes:
    """Run the predictor once over the test set."""
    predictor, sample = plan.held_out.predictor, plan.slices[slices.WHOLE]
    for loss in plan.losses:
        loss.require_outputs(predictor.classes)
    losses = plan.losses if "decisions" in asked.needs else []
    confidences = predictor.confidences if asked.needs - {"decisions"} else None
    return Outcomes.of(sample, predictor.scorer(sample.examples), losses, confidences)


def _given_threshold(question: Question, outcomes: Outcomes) -> float | None:
    """Return the user's own threshold, unless it is on another scale than the probabilities."""
    if question.threshold is None:
        return None
    threshold = float(question.threshold)
    if not 0 <= threshold <= 1 and is_from_0_to_1(outcomes.confidences):
        raise UserError(
            f"{argument('threshold')} is {threshold:g}, but the model gives probabilities from 0 "
            "to 1. Give a threshold in that range."
        )
    return threshold


def _with_tests(guarantee: Guarantee, chosen: ChosenThreshold) -> Guarantee:
    """Return a guarantee with the ordered tests that prove a level for it at the threshold."""
    tests = [
        rate.certificate(chosen.place)
        for rate in chosen.rates
        if (rate.requirement.metric, rate.slice) == (guarantee.metric.name, guarantee.slice)
        and rate.is_proved_at(chosen.place)
    ]
    return dataclasses.replace(guarantee, tests=tests)
