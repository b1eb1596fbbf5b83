"""These notes point to what in an evaluation may be a slip. No guarantee is in doubt for them."""

from collections.abc import Sequence

import numpy as np

from thesis_repro.certification.evaluation.guarantees import Guarantee
from thesis_repro.certification.evaluation.plan import EvaluationPlan
from thesis_repro.certification.evaluation.slices import WHOLE
from thesis_repro.data.columns import listed
from thesis_repro.data.labels import CLASSES
from thesis_repro.errors import counted
from thesis_repro.metrics.outcomes import UNDECIDED, Outcomes
from thesis_repro.wording import argument


def about_outcomes(
    plan: EvaluationPlan, outcomes: Outcomes, guarantees: Sequence[Guarantee]
) -> list[str]:
    """Return the notes on rows without a prediction, on empty metrics and on swapped classes."""
    notes = _about_empty_metrics(guarantees)
    if plan.held_out.predictor.loss.task == CLASSES:
        notes += _about_undecided_rows(plan, outcomes)
        notes += _about_swapped_classes(plan, outcomes)
    return notes


def _about_empty_metrics(guarantees: Sequence[Guarantee]) -> list[str]:
    names = [
        each.metric.name if each.slice == WHOLE else f"{each.metric.name}[{each.slice}]"
        for each in guarantees
        if each.observed is None
    ]
    if not names:
        return []
    return [
        f"The test set lacks the examples to measure {listed(names)}. The guarantee assumes the "
        "worst of the missing examples, so add some to improve it."
    ]


def _about_undecided_rows(plan: EvaluationPlan, outcomes: Outcomes) -> list[str]:
    sample = plan.slices[WHOLE]
    if any(metric.reads == "decisions" for metric in plan.metrics.values()):
        is_undecided = outcomes.predicted == UNDECIDED
    else:
        is_undecided = np.isnan(outcomes.confidences).any(axis=1)
    if not sample.repeats:
        is_undecided &= ~sample.is_seen  # those have a note of their own
    if not is_undecided.any():
        return []
    return [
        f"The model gives NaN or a tie for {counted(int(is_undecided.sum()), 'row')}, such as row "
        f"{is_undecided.argmax()} (counting from 0). Every metric counts such a row as wrong."
    ]


def _about_swapped_classes(plan: EvaluationPlan, outcomes: Outcomes) -> list[str]:
    """Return a note if the model finds each of two classes less often than a guess would."""
    if plan.held_out.predictor.classes != 2:
        return []
    counts = np.bincount(outcomes.labels, minlength=2)
    found = np.bincount(outcomes.labels[outcomes.predicted == outcomes.labels], minlength=2)
    if counts.min() < 20 or np.mean(found / counts) > 0.4:
        return []
    return [
        "The model does worse than a guess. Check that its probabilities are those of the class "
        f"that you mean: see {argument('positive')} and {argument('classes')}."
    ]
