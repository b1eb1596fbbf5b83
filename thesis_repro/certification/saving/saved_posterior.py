"""Open a saved posterior, under the same guards as when it was certified."""

import os
import warnings
from pathlib import Path

import keras

from thesis_repro.backends.child import call_on
from thesis_repro.backends.choice import TENSORFLOW, uses_other_backend
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.certification.checks import weight_coverage
from thesis_repro.certification.pac_bayes import given_priors
from thesis_repro.certification.pac_bayes.posterior import Posterior
from thesis_repro.certification.saving.folder import LEDGER, model_path
from thesis_repro.certification.saving.posterior_files import StoredPosterior, read_posterior
from thesis_repro.certification.saving.verified_ledger import verified_content
from thesis_repro.data.input_format import InputFormat
from thesis_repro.errors import Uncertifiable, UserError
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.metrics.loss import Loss, loss_named
from thesis_repro.networks.model_files import load_model
from thesis_repro.predictors.caveats import caveats_on
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.files import Document


def load_posterior(
    folder: str | os.PathLike[str], model: keras.Model | None = None, *, allow_code: bool = False
) -> Posterior:
    """Open the posterior with the tightest bound in a saved result, and check its ledger.

    Args:
        folder: What `result.save` or `--out` wrote.
        model: The certified model, if it has layers of your own or was saved by the other Keras.
        allow_code: Load the folder's model even if that runs code from its file.

    Returns:
        The classifier that the bound is about.

    Raises:
        ValueError: If the folder has no posterior, or its bound does not follow from its files.
    """
    if uses_other_backend():
        return call_on(TENSORFLOW, load_posterior, **locals())
    folder = Path(folder).expanduser()
    content = verified_content(folder)
    if "evaluation" in content:
        raise UserError(
            f"{folder} has a result of `evaluate`, which has no posterior. Open it with "
            "thesis_repro.load."
        )
    return posterior_in(folder, content, model, allow_code)


def posterior_in(
    folder: Path, content: Document, model: keras.Model | None, allow_code: bool
) -> Posterior:
    """Return the posterior with the tightest bound in a folder whose ledgers are `content`."""
    path = folder / LEDGER
    certificate = _tightest_gibbs_bound(folder, content)
    stored = read_posterior(folder, certificate.hashes)
    if model is None:
        model_file = model_path(folder, certificate.hashes["model"])
        if not model_file.exists():
            raise UserError(f"{model_file} is missing. Give the certified model as `model`.")
        model = load_model(model_file, allow_code=allow_code)
    classifier = KerasPredictor(model, loss=loss_of(certificate))
    if not classifier.is_recorded(content):
        raise UserError(
            f"The model is not the one that {path} is about. Give the model that was certified."
        )
    _require_certified(stored, certificate, path)
    try:
        network, account = _guarded_network(classifier, certificate, content)
    except Uncertifiable as error:
        raise UserError(f"The bound in {path} is not proved. {error}") from error
    if "caveats" not in content:  # it was saved before results named them
        for text in caveats_on([], account.arrays):
            warnings.warn(text, stacklevel=3)
    return Posterior(certificate, stored, network, InputFormat.recorded_in(content))


def loss_of(certificate: Certificate) -> Loss:
    """Return the loss that a certificate bounds. Its ledger names it unless it is the error."""
    return loss_named(certificate.inputs.get("loss", {}).get("name"))


def _tightest_gibbs_bound(folder: Path, content: Document) -> Certificate:
    """Return the certificate with the lowest bound on a posterior's whole risk."""
    ledgers = [
        ledger
        for ledger in content["certificates"]
        if ledger["classifier"] == "gibbs" and "class" not in ledger["inputs"]
    ]
    if not ledgers:
        raise UserError(
            f"{folder} has no PAC-Bayes bound, and so no posterior. Open it with thesis_repro.load."
        )
    return Certificate.from_dict(min(ledgers, key=lambda ledger: ledger["bound"]))


def _require_certified(stored: StoredPosterior, certificate: Certificate, path: Path) -> None:
    """Refuse a posterior whose hashes or KL are not those of the certificate from this path."""
    for name, digest in stored.hashes().items():
        if digest != certificate.hashes[name]:
            raise UserError(
                f"The posterior is not the one that {path} is about. Restore the folder's files, "
                "or compute the result again."
            )
    kl = stored.kl(certificate.inputs["prior_variances"])
    is_paid = kl <= certificate.kl * (1 + 1e-9) + 1e-9  # a KL that is NaN fails too
    if not is_paid:
        raise UserError(
            f"The posterior has a larger KL than {path} says, so the bound does not cover it. "
            "Compute the result again."
        )


def _guarded_network(
    classifier: KerasPredictor, certificate: Certificate, content: Document
) -> tuple[StochasticModel, weight_coverage.Account]:
    """Return the noisy network and its account, under the guards that need no data."""
    inputs = classifier.blank_inputs(content["input_shapes"])
    network, account = given_priors.noisy_network(classifier, certificate.inputs["frozen"], inputs)
    if certificate.inputs["prior"] == "zero":
        weight_coverage.require_priors_constants(account, None, "zero")
    return network, account
