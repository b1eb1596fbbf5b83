"""Opens a saved posterior, under the same guards as when it was certified."""

import os
import warnings
from pathlib import Path
from typing import Any

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.certification.checks import weight_coverage
from thesis_repro.certification.pac_bayes import given_priors
from thesis_repro.certification.pac_bayes.posterior import Posterior
from thesis_repro.certification.saving.folder import LEDGER, model_path
from thesis_repro.certification.saving.posterior_files import read_stored
from thesis_repro.certification.verify import check_ledgers
from thesis_repro.certification.verify.standing import voiding_warnings
from thesis_repro.data.input_format import InputFormat
from thesis_repro.errors import Uncertifiable, UserError
from thesis_repro.metrics.loss import loss_named
from thesis_repro.networks.model_files import load_model
from thesis_repro.predictors.caveats import caveats_on
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.files import read_json


def load_posterior(
    folder: str | os.PathLike[str], model: Any = None, *, allow_code: bool = False
) -> Posterior:
    """Opens the posterior with the tightest bound in a saved result, and checks its ledger.

    Args:
        folder: What `result.save` or `--out` wrote.
        model: The certified model, if it has layers of your own or was saved by the other Keras.
        allow_code: Load the folder's model even if that runs code from its file.

    Returns:
        The classifier that the bound is about.

    Raises:
        ValueError: If the folder has no posterior, or its bound does not follow from its files.
    """
    folder = Path(folder).expanduser()
    return posterior_in(folder, verified_content(folder), model, allow_code)


def verified_content(folder: Path) -> dict[str, Any]:
    """Return a folder's certificate.json, once each of its bounds follows from its ledger."""
    content = read_json(path := folder / LEDGER)
    for finding in check_ledgers(content):
        if finding.failure:
            raise UserError(f"{path} does not verify. {finding.subject}: {finding.failure}.")
    for text in voiding_warnings(content):
        warnings.warn(f"This bound is no certificate, so compute it again. {text}", stacklevel=3)
    return content


def posterior_in(folder: Path, content: dict[str, Any], model: Any, allow_code: bool) -> Posterior:
    """Return the posterior with the tightest bound in a folder whose ledgers are `content`."""
    path = folder / LEDGER
    ledgers = [each for each in content["certificates"] if each["classifier"] == "gibbs"]
    ledgers = [each for each in ledgers if "class" not in each["inputs"]]
    if not ledgers:
        raise UserError(f"{folder} has no PAC-Bayes bound, and so no posterior.")
    certificate = Certificate.from_dict(min(ledgers, key=lambda ledger: ledger["bound"]))
    stored = read_stored(folder, certificate.hashes)
    if model is None:
        if not (saved := model_path(folder, certificate.hashes["model"])).exists():
            raise UserError(f"{saved} is missing. Give the certified model as `model`.")
        model = load_model(saved, allow_code=allow_code)
    classifier = KerasPredictor(
        model, loss=loss_named(certificate.inputs.get("loss", {}).get("name"))
    )
    if not classifier.is_recorded(content):
        raise UserError(f"The model is not the one that {path} is about.")
    if not stored.hashes().items() <= certificate.hashes.items():
        raise UserError(f"The posterior is not the one that {path} is about.")
    if not stored.kl(certificate.inputs["prior_variances"]) <= certificate.kl * (1 + 1e-9) + 1e-9:
        raise UserError(f"The posterior has a larger KL than {path} says.")
    inputs, frozen = classifier.blank_inputs(content["input_shapes"]), certificate.inputs["frozen"]
    try:
        network, account = given_priors.noisy_network(classifier, frozen, inputs)
        if certificate.inputs["prior"] == "zero":
            weight_coverage.require_priors_constants(account, None, "zero")
    except Uncertifiable as error:
        raise UserError(f"The bound in {path} is not proved. {error}") from error
    if "caveats" not in content:
        for text in caveats_on([], account.arrays):
            warnings.warn(text, stacklevel=3)
    return Posterior(certificate, stored, network, InputFormat.recorded_in(content))
