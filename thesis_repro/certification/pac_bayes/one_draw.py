"""Prove what the tightest posterior gives besides its own bound: a drawn network, and classes."""

from collections.abc import Sequence
from typing import NamedTuple

from thesis_repro.bounds import choices
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.unions import Union
from thesis_repro.certification import assumptions
from thesis_repro.certification.delta_plan import DeltaPlan
from thesis_repro.certification.pac_bayes.pipeline import Candidate, by_class
from thesis_repro.gibbs.draws import Draw, draw
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.progress import track
from thesis_repro.store.hashing import random_stream

_KEPT_VALUES = 100_000_000


class ExtraCertificates(NamedTuple):
    """These are further certificates, with the drawn network if there is one."""

    certificates: list[Certificate]
    networks: dict[str, KerasPredictor]


def from_tightest(
    candidates: Sequence[Candidate], plan: DeltaPlan, priors: int = 1
) -> ExtraCertificates:
    """Return the tightest candidate's bounds by class and its best draw, as the plan asks.

    `priors` is the number of kinds of prior that the candidates came from.
    """
    if not candidates:
        return ExtraCertificates([], {})
    best = min(candidates, key=lambda each: each.posterior.certificate.bound)
    found = by_class(best, plan)
    if not plan.draws:
        return ExtraCertificates(found, {})
    certificates, classifier = _best_draw(best, plan, priors)
    return ExtraCertificates([*certificates, *found], {"drawn": classifier})


def _best_draw(
    best: Candidate, plan: DeltaPlan, priors: int
) -> tuple[list[Certificate], KerasPredictor]:
    """Draw the plan's networks, pay for each, and return the best with its certificates."""
    network, stored, sample = best.posterior.network, best.posterior.stored, best.sample
    examples, loss, variances = sample.examples, network.classifier.loss, best.prior_variances
    unions = [choices.draws_union(plan.draws)]
    if priors > 1:
        unions.append(Union("the draw's prior", priors, ("sample",)))
    ledger = best.ledger.adding(
        *unions,
        assumptions=[assumptions.DRAWN],
        covers="draw",
        draws=plan.draws,
    )

    def one(number: int) -> Draw:
        rng = random_stream(plan.seed, "draw", number)
        return draw(stored.gaussian, stored.prior_mean, variances, rng)

    def screened(number: int) -> float:
        weights, log_ratio = one(number)
        risk = Scored.of(network.scorer(weights), loss, examples).risk(sample)
        return ledger.one_draw(risk, log_ratio).bound

    if not network.keeps_features and len(examples) * network.feature_size < _KEPT_VALUES:
        network.keep_features(examples)
    number = min(track(range(plan.draws), "drawing networks"), key=screened)
    network.drop_features()
    weights, log_ratio = one(number)
    # Counted again on the very model that is handed over, which may round otherwise.
    classifier = KerasPredictor(network.realise(weights), loss=loss)
    scored = Scored.of(classifier.scorer(examples), loss, examples)
    own = ledger.adding(hashes={"draw": classifier.digest}, draw=number)
    parts = (own, sample), *plan.by_class(own, sample)
    return [each.one_draw(scored.risk(part), log_ratio) for each, part in parts], classifier
