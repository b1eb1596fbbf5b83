"""`certify`: every bound that a model, its data and what else the user has can prove."""

import operator
from collections.abc import Sequence
from typing import Any

from thesis_repro.bounds import choices
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import UNTOUCHED, Ledger
from thesis_repro.certification import advice, doubts, priors, road
from thesis_repro.certification.fitters import CurvatureSearch
from thesis_repro.certification.intake import Intake, held_out_sample
from thesis_repro.certification.prior_rows import split_at_prior_rows
from thesis_repro.certification.result import Certification, details_of
from thesis_repro.data.copies import Sample, sample_of
from thesis_repro.errors import Uncertifiable, UserError
from thesis_repro.gibbs.model_engine import default_plan, exact_risk
from thesis_repro.networks.classifier import Classifier
from thesis_repro.networks.losses import loss_named
from thesis_repro.settings import Confidence
from thesis_repro.store.hashing import random_stream


def certify(
    model: Any,
    x: Any,
    y: Any = None,
    *,
    init: Any = None,
    prior: Any = None,
    prior_rows: Any = None,
    holdout: Any = None,
    delta: float = 0.05,
    seed: int = 0,
    classes: Sequence[Any] | None = None,
    divide_by: float = 1.0,
    allow_overlap: bool = False,
    repeats: str | None = None,
    loss: str | None = None,
) -> Certification:
    """Bounds on a Keras classifier's error that hold together, except with probability `delta`.

    docs/certify.md explains the arguments. Raises ValueError for what it cannot certify.
    """
    delta, seed = float(Confidence(delta).delta), operator.index(seed)
    if (prior is None) != (prior_rows is None):
        raise UserError(
            "--prior and --prior_rows go together. Name the rows of the data that the prior was "
            "trained or chosen on; for no rows, give none (in Python, [])."
        )
    classifier = Classifier(model, loss=loss_named(loss))
    intake = Intake(classifier, classes, divide_by)
    examples = intake.examples(x, y, "The data")
    given = {"init": init, "prior": prior}
    sources = {k: priors.twin(k, classifier, m) for k, m in given.items() if m is not None}
    # By what each is a sample for: the model itself, or a kind of prior.
    samples, warnings = {}, doubts.about_training(classifier, examples, seed)
    held_out = [] if holdout is None else [intake.held_out(holdout)]
    if held_out:
        samples["model"] = held_out_sample(held_out[0], examples, repeats, allow_overlap)
    if "init" in sources or not sources:
        samples["init" if sources else "zero"] = sample_of(examples, None, repeats)
    split = []
    if prior is not None:
        seen, unseen = split_at_prior_rows(examples, prior_rows, x, y)
        priors.require_unexposed(sources["prior"], classifier, examples)
        samples["prior"], split = sample_of(unseen, seen, repeats), doubts.about_split(seen, unseen)
    warnings += doubts.about_inputs(examples, *held_out) + doubts.about_samples(samples) + split

    # One share for each kind that the arguments ask for, whether or not it can be given.
    kinds = len(samples) + (prior is not None)

    def ledger(sample: Sample, *paid_by: str) -> Ledger:
        return road.open_ledger(
            sample, classifier.loss, delta, *choices.kind_unions(kinds, paid_by)
        )

    predictors = {"model": classifier, "prior": sources.get("prior")}
    exact = [
        _held_out(covers, predictor, samples[covers], ledger(samples[covers], "sample"))
        for covers, predictor in predictors.items()
        if predictor and covers in samples
    ]
    search, posteriors, refusals = CurvatureSearch(delta / kinds, seed), [], []
    caveats: list[str] = []
    for kind in sources or ["zero"]:
        sample = samples[kind]
        try:
            basis = priors.basis_of(kind, classifier, sources.get(kind), sample.examples, seed)
        except Uncertifiable as error:
            refusals.append(error)
            warnings.append(f"There is no PAC-Bayes bound with {priors.WORDS[kind]}. {error}")
            continue
        caveats, warnings = caveats + basis.caveats, warnings + basis.doubts
        paid = ledger(sample, "sample", "monte_carlo").adding(
            *basis.unions, assumptions=[advice.PRIORS[kind], advice.FIXED_DESIGN, *basis.caveats]
        )
        start = road.Prior(kind, basis.network, basis.mean, sample, paid)
        plan, rng = default_plan(basis.network, sample.n), random_stream(seed, "estimate", kind)
        posteriors += road.certified_posteriors(start, search(start), plan, rng, intake.reading)
    if not (exact or posteriors):
        raise refusals[0]
    details = details_of(classifier, examples, seed, intake.reading) | {"screened": search.screened}
    return Certification.of(exact, posteriors, caveats, warnings, details).announced()


def _held_out(covers: str, classifier: Classifier, sample: Sample, ledger: Ledger) -> Certificate:
    assumed = UNTOUCHED if covers == "model" else advice.PRIORS["prior"]
    ledger = ledger.adding(hashes={covers: classifier.digest}, assumptions=[assumed], covers=covers)
    return ledger.exact(exact_risk(classifier, sample))
