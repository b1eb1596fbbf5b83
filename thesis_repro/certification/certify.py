"""`certify`: every bound that a model, its data and what else the user has can prove."""

import dataclasses
import operator
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from thesis_repro.bounds import choices
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.issuing import (
    GIBBS,
    IID,
    UNTOUCHED,
    Family,
    gibbs_certificate,
    holdout_certificate,
)
from thesis_repro.bounds.unions import Union
from thesis_repro.certification import advice, priors
from thesis_repro.certification.intake import Intake, overlapping_rows, unseen_rows
from thesis_repro.certification.posterior import Posterior
from thesis_repro.certification.result import Certification, details_of
from thesis_repro.ch2_variational.search import Search, Target
from thesis_repro.data.examples import Examples
from thesis_repro.errors import UserError
from thesis_repro.gibbs.model_engine import default_plan, estimate_model_risks
from thesis_repro.gibbs.posterior import kl_divergence, layerwise
from thesis_repro.networks.classifier import Classifier
from thesis_repro.store.hashing import random_stream

_SURVEY = 2000  # examples on which a model's own error is estimated, for warnings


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
) -> Certification:
    """Bounds on a Keras classifier's error that hold together, except with probability `delta`.

    docs/certify.md explains the arguments. Raises ValueError for what it cannot certify.
    """
    if not 0 < delta < 1:
        raise UserError(f"--delta must be above 0 and below 1, not {delta}.")
    if (prior is None) != (prior_rows is None):
        raise UserError(
            "--prior and --prior_rows go together. Name the rows of the data that the prior was "
            "trained or chosen on; for no rows, give none (in Python, [])."
        )
    classifier = Classifier(model)
    intake = Intake(classifier, classes, divide_by)
    examples = intake.examples(x, y, "The data")
    held_out = None if holdout is None else intake.held_out(holdout)
    # One share for each kind that the arguments ask for, whether or not it can be given.
    kinds = (holdout is not None) + 2 * (prior is not None) + (init is not None or prior is None)
    run = _Run(classifier, examples, float(delta), operator.index(seed), kinds)
    sources = {
        kind: run.source(kind, given)
        for kind, given in (("init", init), ("prior", prior))
        if given is not None
    }
    unseen = examples
    if prior is not None:
        unseen = examples.subset(unseen_rows(prior_rows, x, len(examples)))
        run.check_prior(sources["prior"], unseen)
    if held_out is not None:
        run.add_holdout(
            "model", classifier, held_out, overlapping_rows(held_out, examples, allow_overlap)
        )
    for kind in sources or ["zero"]:
        try:
            rows = unseen if kind == "prior" else examples
            run.add_gibbs(priors.build_prior(kind, classifier, sources.get(kind), rows))
            if kind == "prior":
                run.add_holdout("prior", sources[kind], rows)
        except priors.Uncertifiable as error:
            if held_out is None:
                raise
            run.warnings.append(f"There is no PAC-Bayes bound. {error}")
    result = run.result(intake.names)
    for text in result.warnings:
        warnings.warn(text, stacklevel=2)
    return result


class _Run:
    """Collects the certificates of one call, and what the reader should be told about them."""

    def __init__(
        self, classifier: Classifier, examples: Examples, delta: float, seed: int, kinds: int
    ) -> None:
        self.classifier, self.examples, self.delta, self.seed = classifier, examples, delta, seed
        self._kinds = kinds
        self._survey = examples.subset(
            random_stream(seed, "survey").permutation(len(examples))[:_SURVEY]
        )
        error = float(classifier.mistakes(self._survey).mean())
        self._exact: list[Certificate] = []
        self._gibbs: list[Posterior] = []
        self._screened: list[tuple[str, float, float]] = []
        self.warnings = advice.preprocessing_warning(error, self._survey.labels())
        self.warnings += advice.duplicates_warning(examples, "data")

    def source(self, kind: str, model: Any) -> Classifier:
        source = Classifier(model, f"--{kind}")
        priors.require_twin(kind, self.classifier, source)
        self.warnings += priors.doubts_about_frozen(kind, self.classifier, source)
        if kind == "init":
            error = float(source.mistakes(self._survey).mean())
            if advice.beats_guessing(error, self._survey.labels()):
                seen = f"--init is already wrong on only {error:.0%} of the data"
                if priors.was_trained(self.classifier, source):
                    raise UserError(
                        f"{seen}, and has been trained. A checkpoint of a run on the same data "
                        "proves nothing; one trained on other rows goes in --prior."
                    )
                self.warnings.append(f"{seen}. If that is not luck, no PAC-Bayes bound holds.")
        return source

    def check_prior(self, source: Classifier, unseen: Examples) -> None:
        priors.require_unadapted(source, self.examples)
        is_priors = np.ones(len(self.examples), bool)
        is_priors[unseen.rows] = False
        self.warnings += advice.split_warning(self.examples.labels(), is_priors)

    def add_holdout(
        self, covers: str, classifier: Classifier, examples: Examples, overlap: Sequence[int] = ()
    ) -> None:
        wrong = classifier.mistakes(examples)
        # Counting a row as an error is safe whether it leaked or is a coincidence.
        wrong[list(overlap)] = True
        if len(overlap):
            self.warnings.append(
                f"{len(overlap):,} held-out rows occur in the data, and count as errors."
            )
        if covers == "model":
            self.warnings += advice.duplicates_warning(examples, "held-out data")
        hashes = {"data": examples.digest, covers: classifier.digest}
        family = Family(len(examples), self.delta, self._kind_union("sample"), hashes)
        assumptions = (
            IID,
            advice.ORIGINALS,
            UNTOUCHED if covers == "model" else advice.PRIORS["prior"],
        )
        certificate = holdout_certificate(family, float(wrong.mean()))
        self._exact.append(
            dataclasses.replace(certificate, inputs={"covers": covers}, assumptions=assumptions)
        )

    def add_gibbs(self, prior: priors.Prior) -> None:
        network, n = prior.network, len(prior.examples)
        search = Search(
            Target(network, network.mean, prior.mean, prior.examples),
            self.delta / self._kinds,
            self.seed,
        )
        # Elsewhere a full estimate costs far more than the search, so only the winner gets one.
        trials = search.best_of_each_family()[: None if network.is_dense else 1]
        self._screened += search.screened
        posteriors, plan = [trial.posterior() for trial in trials], default_plan(network, n)
        rng = random_stream(self.seed, "estimate", prior.kind)
        estimates = estimate_model_risks(network, posteriors, prior.examples, plan, rng)
        unions = [
            *self._kind_union("sample", "monte_carlo"),
            Union("posterior, among those with a full estimate", len(trials), ("monte_carlo",)),
        ]
        if prior.kind != "zero":
            unions += choices.frozen_unions(prior.frozen, len(self.classifier.graph.weighted))
        for trial, gaussian, estimate in zip(trials, posteriors, estimates, strict=True):
            variances = trial.cell.prior_variances
            family = Family(n, self.delta, [*unions, *choices.variance_unions(variances)])
            kl = kl_divergence(gaussian, layerwise(prior.mean, variances))
            certificate = dataclasses.replace(
                gibbs_certificate(family, estimate, kl),
                inputs={
                    "covers": "posterior",
                    "posterior": trial.family.name,
                    "prior": prior.kind,
                    "prior_variances": variances,
                    "noisy_layers": [site.layer.name for site in network.sites],
                    "frozen": list(prior.frozen),
                    **plan._asdict(),
                },
                assumptions=(
                    IID,
                    advice.ORIGINALS,
                    GIBBS,
                    advice.PRIORS[prior.kind],
                    advice.FIXED_DESIGN,
                ),
            )
            self._gibbs.append(Posterior.issue(certificate, gaussian, prior))

    def result(self, names: list[str] | None) -> Certification:
        posteriors = sorted(self._gibbs, key=lambda posterior: posterior.certificate.bound)
        certificates = [*self._exact, *(posterior.certificate for posterior in posteriors)]
        details = details_of(self.classifier, self.examples, self.seed, names)
        details["screened"] = self._screened
        help_ = advice.what_would_help(certificates, details["chance"])
        return Certification(certificates, posteriors, self.warnings, help_, details)

    def _kind_union(self, *paid_by: str) -> list[Union]:
        return [Union(choices.KIND, self._kinds, paid_by)] if self._kinds > 1 else []
