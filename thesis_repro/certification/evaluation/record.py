"""This module writes down all that a call of `evaluate` found, as its certificate.json holds it."""

import datetime
from collections.abc import Sequence

from thesis_repro.certification.evaluation.guarantees import Guarantee
from thesis_repro.certification.evaluation.plan import EvaluationPlan
from thesis_repro.certification.evaluation.slices import WHOLE
from thesis_repro.certification.evaluation.verdicts import Verdict
from thesis_repro.certification.request import Request
from thesis_repro.certification.result_details import versions
from thesis_repro.data.cells import name_of
from thesis_repro.data.given import ClassName
from thesis_repro.metrics.metric import Metric
from thesis_repro.store.files import Document


def record_of(
    plan: EvaluationPlan,
    guarantees: Sequence[Guarantee],
    verdicts: Sequence[Verdict],
    *,
    threshold: float | None,
    has_probabilities: bool,
    names: dict[str, str],
    positive: ClassName | None,
    has_training_data: bool,
    notes: Sequence[str],
) -> Document:
    """Return the record. docs/reference.md describes each field."""
    held_out, predictor = plan.held_out, plan.held_out.predictor
    certificates: list[Document] = []
    rows = []
    for guarantee in guarantees:
        own = [each.to_dict() for each in (*guarantee.certificates, *guarantee.tests)]
        rows.append(
            {
                "metric": guarantee.metric.name,
                "slice": guarantee.slice,
                "observed": guarantee.observed,
                "guaranteed": guarantee.guaranteed,
                "n": guarantee.n,
                "certificates": list(range(len(certificates), len(certificates) + len(own))),
            }
        )
        certificates += own
    evaluation = {
        "date": datetime.datetime.now(datetime.timezone.utc).date().isoformat(),
        "passed": all(verdict.is_met for verdict in verdicts),
        "threshold": threshold,
        "threshold_on": "probability" if has_probabilities else "score",
        "chooses_threshold": plan.chooses_threshold,
        "positive": plan.positive,
        "class_names": held_out.class_names,
        "metrics": [_about(metric) for metric in plan.metrics.values()],
        "slices": {name: len(sample.examples) for name, sample in plan.slices.items()},
        "requirements": [
            {
                "text": each.text,
                "metric": each.metric,
                "slices": plan.slices_under(each),
                "names_its_slice": each.slice is not None,
                "sign": each.sign,
                "limit": each.limit,
            }
            for each in plan.requirements
        ],
        "rows": rows,
        "verdicts": [
            {
                "requirement": each.requirement.text,
                "slice": each.guarantee.slice,
                "met": each.is_met,
                "more_examples": each.more_examples,
            }
            for each in verdicts
        ],
        "trained_on": has_training_data,
        "arguments": _arguments(held_out.request, positive),
    }
    return {
        "evaluation": evaluation,
        "certificates": certificates,
        "warnings": list(dict.fromkeys([*predictor.caveats, *notes])),
        "names": {"model": predictor.name, **names},
        "seed": held_out.request.seed,
        "examples": len(plan.slices[WHOLE].examples),
        **held_out.intake.reading.to_dict(),
        "hashes": {"data": held_out.digest, **predictor.hashes, **plan.hashes},
        "input_shapes": held_out.examples.shapes,
        "signature": predictor.signature(held_out.examples.shapes),
        "versions": versions(with_keras=predictor.runs_on_tensorflow),
    }


def _arguments(request: Request, positive: ClassName | None) -> Document:
    """Return the arguments that `verify` needs to read the models and the data as the call did."""
    return {
        "positive": None if positive is None else name_of(positive),
        "classes": None if request.classes is None else [*map(name_of, request.classes)],
        "kinds": {str(name): kind for name, kind in request.table_options.kinds.items()},
        "decimal": request.table_options.decimal,
    }


def _about(metric: Metric) -> Document:
    return {
        "name": metric.name,
        "words": metric.words,
        "unit": metric.unit,
        "higher_is_better": metric.higher_is_better,
        "reads": metric.reads,
        "parts": list(metric.parts),
        "label": metric.label if metric.is_about_one_class else None,
        "loss": metric.measured_loss.name if metric.measured_loss else None,
        "class_mix": list(metric.class_mix),
    }
