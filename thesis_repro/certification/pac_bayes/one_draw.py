"""What the tightest posterior gives besides its own bound: above all, one drawn network."""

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
    certificates: list[Certificate]
    networks: dict[str, KerasPredictor]


def from_tightest(
    candidates: Sequence[Candidate], terms: DeltaPlan, priors: int = 1
) -> ExtraCertificates:
    """Its bounds by class and its best draw, as asked. The candidates had this many `priors`."""
    if not candidates:
        return ExtraCertificates([], {})
    best = min(candidates, key=lambda each: each.posterior.certificate.bound)
    found = by_class(best, terms)
    if not terms.draws:
        return ExtraCertificates(found, {})
    certificates, classifier = _best_draw(best, terms, priors)
    return ExtraCertificates([*certificates, *found], {"drawn": classifier})


def _best_draw(
    best: Candidate, terms: DeltaPlan, priors: int
) -> tuple[list[Certificate], KerasPredictor]:
    network, stored, sample = best.posterior.network, best.posterior.stored, best.sample
    examples, loss, variances = sample.examples, network.classifier.loss, best.prior_variances
    ledger = best.ledger.adding(
        choices.draws_union(terms.draws),
        *[Union("the draw's prior", priors, ("sample",))] * (priors > 1),
        assumptions=[assumptions.DRAWN],
        covers="draw",
        draws=terms.draws,
    )

    def one(number: int) -> Draw:
        rng = random_stream(terms.seed, "draw", number)
        return draw(stored.gaussian, stored.prior_mean, variances, rng)

    def screened(number: int) -> float:
        weights, log_ratio = one(number)
        risk = Scored.of(network.scorer(weights), loss, examples).risk(sample)
        return ledger.one_draw(risk, log_ratio).bound

    if not network.keeps_features and len(examples) * network.feature_size < _KEPT_VALUES:
        network.keep_features(examples)
    number = min(track(range(terms.draws), "drawing networks"), key=screened)
    network.drop_features()
    weights, log_ratio = one(number)
    # Counted again on the very model that is handed over, which may round otherwise.
    classifier = KerasPredictor(network.realise(weights), loss=loss)
    scored = Scored.of(classifier.scorer(examples), loss, examples)
    own = ledger.adding(hashes={"draw": classifier.digest}, draw=number)
    parts = (own, sample), *terms.by_class(own, sample)
    return [each.one_draw(scored.risk(part), log_ratio) for each, part in parts], classifier
