"""Check a bound on a saved posterior, or on one network that was drawn from it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np

from thesis_repro.certification.checks import weight_coverage
from thesis_repro.certification.pac_bayes import given_priors
from thesis_repro.certification.saving.folder import model_path
from thesis_repro.certification.saving.posterior_files import StoredPosterior, read_posterior
from thesis_repro.certification.verify.evidence import recount
from thesis_repro.certification.verify.evidence.given import Evidence
from thesis_repro.certification.verify.evidence.networks import check_exact_risk, check_loss
from thesis_repro.certification.verify.findings import Settled, StoredLedger, require, require_hash
from thesis_repro.data.duplicates import Sample
from thesis_repro.errors import UserError
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.graph.purity import close
from thesis_repro.networks.model_files import load_model
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.files import Document
from thesis_repro.store.hashing import random_stream

# Fresh draws may have a risk that is this many standard errors above the ledger's.
_STANDARD_ERRORS = 5
_RUNNER_UP_SAMPLES = 50_000  # as the guides give it
# These fields are settled for a posterior and for a draw alike.
_FIELDS_OF_THE_POSTERIOR = (
    "kl",
    "hashes.model",
    "hashes.posterior",
    "inputs.prior_variances",
    "inputs.noisy_layers",
)


class OpenPosterior(NamedTuple):
    """An open posterior is the content of its file, with the network that it puts noise on."""

    stored: StoredPosterior
    network: StochasticModel
    account: weight_coverage.Account


def open_posterior(evidence: Evidence, ledger: StoredLedger) -> OpenPosterior:
    """Return a ledger's posterior, once its hashes and its layers are seen to fit the model."""
    classifier = evidence.classifier
    stored = read_posterior(evidence.folder, ledger["hashes"])
    frozen = ledger["inputs"]["frozen"]
    require_hash("model", classifier.digest, ledger)
    for name, digest in stored.hashes().items():
        require_hash(name, digest, ledger)
    network, account = evidence.once(
        tuple(frozen),
        lambda: given_priors.noisy_network(classifier, frozen, evidence.probe_inputs()),
    )
    layers = len(frozen) + len(ledger["inputs"]["prior_variances"])
    require(layers == len(classifier.graph.weighted), "it miscounts the model's layers")
    return OpenPosterior(stored, network, account)


def check_posterior(
    evidence: Evidence,
    ledger: StoredLedger,
    content: Document,
    posterior: OpenPosterior,
    sample: Sample,
) -> Settled:
    """Check the risk and the KL of a ledger that covers the posterior, or a draw from it."""
    if ledger["classifier"] == "gibbs":
        is_trained = "training" in content or "fitted" in content
        settled = _check_gibbs(evidence, ledger, posterior, sample, is_trained=is_trained)
        if is_trained or "class" in ledger["inputs"] or content.get("format") in (1, 2):
            return settled
        return settled._replace(on_trust=[*settled.on_trust, *_check_favourite(ledger, content)])
    return _check_draw(evidence, ledger, posterior, sample, content["seed"])


def are_same_weights(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> bool:
    """Tell whether two lists of weights are equal, but for the last bit of a float32.

    Folding a normalising layer takes a logarithm, whose last bit may differ between machines.
    """
    for one, other in zip(first, second, strict=True):
        if one.shape != other.shape or not np.allclose(one, other, rtol=2e-7, atol=0):
            return False
    return True


def _check_gibbs(
    evidence: Evidence,
    ledger: StoredLedger,
    posterior: OpenPosterior,
    sample: Sample,
    *,
    is_trained: bool,
) -> Settled:
    """Check the KL of a Gibbs bound, its number of samples, and its risk under fresh draws."""
    inputs = ledger["inputs"]
    stored, network, _ = posterior
    kl = stored.kl(inputs["prior_variances"])
    require(kl <= ledger["kl"] * (1 + 1e-9) + 1e-9, f"the KL is {kl:.6g}, not {ledger['kl']:.6g}")

    passes, block = recount.stated_plan(network, sample.n, is_trained)
    covered = evidence.covered_part(ledger, sample)
    if "class" in inputs:
        # A rare class gets more passes, so that it has as many samples as one of the mean size.
        mean_size = sample.n / evidence.classifier.classes
        passes *= min(100, math.ceil(mean_size / covered.n))
        block = min(block, covered.n)
    require(
        inputs["passes"] <= passes and inputs["block"] >= block,
        f"this model is estimated in {passes} passes with blocks of {block}",
    )

    digest = ledger["hashes"]["posterior"]
    rng = random_stream(0, "verify", digest)
    risk, standard_error = evidence.once(
        (digest, network, covered),
        lambda: recount.gibbs_risk(network, stored.gaussian, covered, rng),
    )
    # Both estimates have a standard error, and one that allows for copies was rounded up.
    ledgers_error = math.sqrt(risk * (1 - risk) / ledger["mc_samples"])
    rounding = 1 / covered.n if covered.has_copies else 0
    tolerance = _STANDARD_ERRORS * math.hypot(standard_error, ledgers_error) + (rounding + 1e-4)
    claimed = ledger["empirical_risk"]
    require(
        risk <= claimed + tolerance, f"fresh draws have a risk of {risk:.4g}, not {claimed:.4g}"
    )

    fields = [*check_loss(evidence, ledger), *_FIELDS_OF_THE_POSTERIOR]
    fields += ["n", "empirical_risk", "inputs.passes", "inputs.block"]
    last_digits = (
        "The observed risk of a posterior is an estimate. Fresh noise confirms it only to within "
        f"{math.ceil(100 * tolerance) / 100:g}."
    )
    return Settled(fields, [last_digits])


def _check_favourite(ledger: StoredLedger, content: Document) -> list[str]:
    """Check that no two posteriors of this prior claim the longer estimate of a search's favourite.

    The result says what is left on trust. Before format 3, every posterior had that estimate.
    """
    shorter = math.ceil(_RUNNER_UP_SAMPLES / ledger["n"])
    passes = [
        other["inputs"]["passes"]
        for other in content["certificates"]
        if other["classifier"] == "gibbs"
        and "class" not in other["inputs"]
        and other["inputs"]["prior"] == ledger["inputs"]["prior"]
    ]
    if ledger["inputs"]["passes"] <= shorter or len(passes) == 1:
        return []
    longer = sum(each > shorter for each in passes)
    require(longer <= 1, f"only one posterior of a prior gets more than {shorter} passes")
    return ["One posterior got a longer estimate than the others. Which one cannot be checked."]


def _check_draw(
    evidence: Evidence, ledger: StoredLedger, posterior: OpenPosterior, sample: Sample, seed: int
) -> Settled:
    """Draw the ledger's network again from the seed, and check its log-ratio and its errors."""
    inputs = ledger["inputs"]
    digest = ledger["hashes"]["draw"]
    rng = random_stream(seed, "draw", inputs["draw"])
    weights, log_ratio = recount.drawn_again(posterior.stored, inputs["prior_variances"], rng)
    is_paid = log_ratio <= ledger["kl"] + 1e-8 * abs(log_ratio) + 1e-6
    require(is_paid, f"the log-ratio is {log_ratio:.6g}, not {ledger['kl']:.6g}")
    drawn, on_trust = evidence.once(
        ("drawn", digest, log_ratio),
        lambda: _saved_draw(evidence, posterior.network.realise(weights), digest),
    )
    counted = check_exact_risk(evidence, ledger, "draw", drawn, sample)
    return Settled([*counted.fields, *_FIELDS_OF_THE_POSTERIOR, "inputs.draw"], on_trust)


def _saved_draw(
    evidence: Evidence, drawn_again: keras.Model, digest: str
) -> tuple[KerasPredictor, list[str]]:
    """Return the drawn network to count errors on, and what that leaves on trust.

    That is the saved network if it can be opened, because another machine may have rounded its
    weights otherwise than this one rounds `drawn_again`.
    """
    loss = evidence.classifier.loss
    again = KerasPredictor(drawn_again, loss=loss)
    path = model_path(evidence.folder, digest, "drawn")
    try:
        model = load_model(path, allow_code=evidence.allow_code)
    except UserError as error:
        return again, [f"The drawn network's file was not opened, and so was not checked. {error}"]
    saved = KerasPredictor(model, loss=loss)
    failure = "the saved network is not the one that the seed draws"
    for one, other in zip(saved.model.get_weights(), again.model.get_weights(), strict=True):
        require(np.allclose(one, other, rtol=1e-6, atol=1e-9), failure)
    inputs = evidence.probe_inputs()
    require(close(saved.outputs(inputs), again.outputs(inputs)), failure)
    return saved, []
