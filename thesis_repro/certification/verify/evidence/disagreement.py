"""Check a disagreement bound against the saved surrogate and the unlabelled inputs."""

import numpy as np

from thesis_repro.certification.checks.objections import require_answered
from thesis_repro.certification.learners.architecture import Architecture, initial_model
from thesis_repro.certification.saving.folder import model_path
from thesis_repro.certification.surrogate import unlabelled_sample
from thesis_repro.certification.verify.evidence import recount
from thesis_repro.certification.verify.evidence.given import Evidence, require_examples
from thesis_repro.certification.verify.evidence.networks import check_loss, require_counted
from thesis_repro.certification.verify.findings import Settled, StoredLedger, require, require_hash
from thesis_repro.certification.verify.graded_losses import check_bets
from thesis_repro.certification.verify.theorems.base import least
from thesis_repro.certification.verify.theorems.betting import betting_test
from thesis_repro.certification.verify.theorems.disagreement import terms_of
from thesis_repro.data.arguments import prefix_split
from thesis_repro.data.duplicates import Sample, sample_of
from thesis_repro.data.examples import Examples
from thesis_repro.data.model_inputs import fitted_to
from thesis_repro.networks.model_files import load_model
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.wording import argument


def check_disagreement(evidence: Evidence, ledger: StoredLedger, seed: int) -> Settled:
    """Check the surrogate's risk and, if the unlabelled inputs were given, the disagreement."""
    checks = evidence.training_checks(ledger)
    evidence.require_no_objection(ledger, "training", checks.about_training_data)
    unlabelled = _unlabelled_sample(evidence, ledger)
    model = evidence.classifier
    require_hash("model", model.digest, ledger)
    surrogate = _saved_surrogate(evidence, ledger)

    examples = fitted_to(evidence.examples, surrogate.specs, "The data")
    reset = KerasPredictor(initial_model(surrogate, seed), loss=model.loss)
    on_trust = [
        (
            "The saved surrogate was trained on its own part of the data (its prefix), and on "
            "nothing else."
        )
    ]
    on_trust += Architecture(reset, examples, seed).caveats
    _check_risk_of_surrogate(ledger, surrogate, examples, seed)
    fields = ["n", "empirical_risk", "inputs.prefix", "hashes.model", "hashes.surrogate"]
    fields += ["inputs.betting", "inputs.reading"]

    if unlabelled is None:
        on_trust.append(f"Give {argument('unlabelled')} to count the disagreements again.")
    else:
        _check_rate_of_disagreement(ledger, model, surrogate, unlabelled)
        fields += ["inputs.disagreement", "inputs.unlabelled", "hashes.unlabelled"]
        fields += ["inputs.gap_betting", "inputs.gap_reading"]
    return Settled([*check_loss(evidence, ledger), *fields], on_trust)


def _unlabelled_sample(evidence: Evidence, ledger: StoredLedger) -> Sample | None:
    """Return the sample of unlabelled inputs once the guards accept it, or None without them."""
    if evidence.unlabelled is None:
        return None
    require_hash("unlabelled", evidence.unlabelled.digest_of_inputs, ledger)
    repeats = ledger["inputs"]["repeats"]
    sample = unlabelled_sample(
        evidence.classifier, evidence.unlabelled, evidence.examples, repeats, True
    )
    objections = evidence.training_checks(ledger).about_fresh_data(sample, labelled=False)
    require_answered(objections, evidence.words_for(ledger))
    return sample


def _saved_surrogate(evidence: Evidence, ledger: StoredLedger) -> KerasPredictor:
    """Return the surrogate from the result's folder, once it is seen to be the ledger's."""
    path = model_path(evidence.folder, ledger["hashes"]["surrogate"], "surrogate")
    network = load_model(path, allow_code=evidence.allow_code)
    surrogate = KerasPredictor(network, "The surrogate", evidence.classifier.loss)
    require_hash("surrogate", surrogate.digest, ledger)
    return surrogate


def _check_risk_of_surrogate(
    ledger: StoredLedger, surrogate: KerasPredictor, examples: Examples, seed: int
) -> None:
    """Count the surrogate's errors again, on the examples outside its prefix."""
    prefix, rest = prefix_split(examples, ledger["inputs"]["prefix"], seed)
    is_same_split = rest.digest == ledger["hashes"]["data"]
    require(
        is_same_split,
        "the seed splits the data otherwise than it did, perhaps because the rows are in another "
        "order",
    )
    sample = sample_of(rest, prefix, ledger["inputs"]["repeats"])
    if "betting" in ledger["inputs"]:
        _check_term(terms_of(ledger)[0], sample, recount.each_loss(surrogate, rest))
        return
    require_examples(ledger, sample)
    risk = recount.exact_risk(surrogate, sample)
    require_counted("the surrogate's risk", risk, ledger["empirical_risk"])


def _check_rate_of_disagreement(
    ledger: StoredLedger, model: KerasPredictor, surrogate: KerasPredictor, sample: Sample
) -> None:
    """Measure again by how much the model's loss can exceed the surrogate's, under any label."""
    inputs = ledger["inputs"]
    for_surrogate = fitted_to(sample.examples, surrogate.specs, "The unlabelled data")
    model_scores = recount.all_scores(model, sample.examples)
    surrogate_scores = recount.all_scores(surrogate, for_surrogate)
    excess = recount.worst_excess(model.loss, model_scores, surrogate_scores)
    if "betting" in inputs:
        # The loss's own formula is more cautious at ties, and the counts are of its values.
        gaps = model.loss.excess(model_scores, surrogate_scores)
        _check_term(terms_of(ledger)[1], sample, np.where(excess > gaps + 1e-6, excess, gaps))
        return
    require(inputs["unlabelled"] <= sample.n, f"there are only {sample.n} unlabelled inputs")
    total = sample.errors(lambda part: np.sum(excess[part.rows]))
    require_counted("the disagreement", float(total) / sample.n, inputs["disagreement"])


def _check_term(term: StoredLedger, sample: Sample, losses: np.ndarray) -> None:
    """Count the losses of one of the two terms of a bound by betting."""
    check_bets(term | {"bound": least(betting_test(term))}, sample, losses)
