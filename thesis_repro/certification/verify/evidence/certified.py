"""Check a ledger of `certify` against its evidence, under the guards that `certify` applies."""

import numpy as np

from thesis_repro.certification.held_out_set import objections_to_test_set
from thesis_repro.certification.pac_bayes import given_priors
from thesis_repro.certification.saving.posterior_files import read_posterior
from thesis_repro.certification.verify.evidence.disagreement import check_disagreement
from thesis_repro.certification.verify.evidence.given import Evidence
from thesis_repro.certification.verify.evidence.networks import check_exact_risk
from thesis_repro.certification.verify.evidence.posteriors import (
    OpenPosterior,
    are_same_weights,
    check_posterior,
    open_posterior,
)
from thesis_repro.certification.verify.findings import Settled, StoredLedger, require
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.groups import require_whole_groups
from thesis_repro.predictors.caveats import caveats_on
from thesis_repro.store.files import Document
from thesis_repro.wording import argument

_PRIOR_ROWS_ON_TRUST = "The prior saw no rows but those that are named for it."


def check_certified(evidence: Evidence, ledger: StoredLedger, content: Document) -> Settled:
    """Check one ledger of a result of `certify`."""
    if ledger["method"] == "disagreement":
        return check_disagreement(evidence, ledger, content["seed"])
    if ledger["inputs"]["covers"] == "model":
        return _check_test_set(evidence, ledger)
    return _check_training_bound(evidence, ledger, content)


def _check_test_set(evidence: Evidence, ledger: StoredLedger) -> Settled:
    """Check a hold-out bound on the model, if its test set was given."""
    held_out = evidence.held_out
    if held_out is None:
        return Settled((), [f"Give {argument('holdout')} to count the held-out errors again."])
    if held_out is evidence.examples:  # it came without the training data
        sample = evidence.sample_for(ledger, held_out, evidence.seen)
        evidence.require_no_objection(
            ledger, "held out", lambda: objections_to_test_set(None, evidence.predictor, sample)
        )
    else:
        sample = evidence.sample_for(ledger, held_out, evidence.examples)
        checks = evidence.training_checks(ledger)
        evidence.require_no_objection(
            ledger, "held out", lambda: checks.about_fresh_data(sample, labelled=True)
        )
    return check_exact_risk(evidence, ledger, "model", evidence.predictor, sample)


def _check_training_bound(evidence: Evidence, ledger: StoredLedger, content: Document) -> Settled:
    """Check a bound on the training data: for the prior's network, a posterior or a draw."""
    covers = ledger["inputs"]["covers"]
    kind = ledger["inputs"].get("prior", "prior")
    checks = evidence.training_checks(ledger)
    evidence.require_no_objection(ledger, "training", checks.about_training_data)
    source = evidence.sources.get(kind)
    if source:
        evidence.once(
            ("twin", kind), lambda: given_priors.twin(kind, evidence.classifier, source.original)
        )

    rows = _rows_of_prior(evidence, ledger, content) if kind == "prior" else np.arange(0)
    if rows is None or (covers == "prior" and not source):
        needed = f"{argument('prior')} and {argument('prior_rows')}"
        return Settled((), [f"Give {needed} to count the prior's errors again."])
    sample = _sample_outside(evidence, ledger, kind, rows)
    on_trust = [_PRIOR_ROWS_ON_TRUST] if kind == "prior" else []
    if covers == "prior" and source:
        counted = check_exact_risk(evidence, ledger, "prior", source, sample)
        return Settled(counted.fields, on_trust)

    posterior = open_posterior(evidence, ledger)
    is_centred = are_same_weights(posterior.network.mean, posterior.stored.gaussian.mean)
    require(is_centred, "the posterior is not centred on the model")
    measured = check_posterior(evidence, ledger, content, posterior, sample)
    if not source and kind != "zero":
        on_trust += _prior_on_trust(evidence, kind, posterior)
        return Settled(measured.fields, [*on_trust, *measured.on_trust])
    prior = _check_prior(evidence, ledger, posterior, sample, kind, content["seed"])
    return Settled(
        [*measured.fields, *prior.fields], [*on_trust, *measured.on_trust, *prior.on_trust]
    )


def _rows_of_prior(
    evidence: Evidence, ledger: StoredLedger, content: Document
) -> np.ndarray | None:
    """Return the rows that the user's prior saw: as given, or as a posterior's file has them."""
    if evidence.prior_rows is not None:
        return evidence.prior_rows
    for each in (ledger, *content["certificates"]):
        if each["inputs"].get("prior") == "prior":
            return read_posterior(evidence.folder, each["hashes"]).prior_rows
    return None


def _sample_outside(
    evidence: Evidence, ledger: StoredLedger, kind: str, prior_rows: np.ndarray
) -> Sample:
    """Return the sample of the rows that the prior did not see, once the guards accept it."""
    examples = evidence.examples
    is_seen = np.isin(examples.rows, prior_rows)
    seen = examples.subset(is_seen)
    unseen = examples.subset(~is_seen)
    require_whole_groups(seen, unseen, argument("prior_rows"))
    sample = evidence.sample_for(ledger, unseen, seen)
    checks = evidence.training_checks(ledger)
    evidence.require_no_objection(ledger, ("rows", kind), lambda: checks.about_prior_rows(sample))
    source = evidence.sources.get(kind)
    if kind == "prior" and source:
        evidence.once(
            "unexposed",
            lambda: given_priors.require_unexposed(source, evidence.classifier, examples, seen),
        )
    return sample


def _prior_on_trust(evidence: Evidence, kind: str, posterior: OpenPosterior) -> list[str]:
    """Return what is left on trust when the model that the prior came from was not given."""
    graph = evidence.classifier.graph
    frozen = [graph.weighted[position] for position in posterior.network.frozen]
    return [
        f"Give {argument(kind)} to check the prior's mean, its constants and its frozen layers.",
        *caveats_on(frozen, posterior.account.assumed, graph.vocabularies),
    ]


def _check_prior(
    evidence: Evidence,
    ledger: StoredLedger,
    posterior: OpenPosterior,
    sample: Sample,
    kind: str,
    seed: int,
) -> Settled:
    """Build the prior again under every guard, and check that it is the one that was saved."""
    source = evidence.sources.get(kind)
    words = evidence.words_for(ledger)
    prior = evidence.once(
        ("prior", kind, sample, seed, *words),
        lambda: given_priors.prior_spec_of(
            kind, evidence.classifier, source, sample.examples, seed, words
        ),
    )
    failure = "the prior is not the one that was certified"
    require(prior.network.frozen == posterior.network.frozen, failure)
    require(are_same_weights(prior.mean, posterior.stored.prior_mean), failure)
    fields = ["inputs.prior", "inputs.frozen", "inputs.variance_from_prefix", "hashes.prior"]
    return Settled(fields, prior.caveats)
