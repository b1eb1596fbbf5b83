"""Open a saved result, so that it can predict in another process."""

import dataclasses
import textwrap
from pathlib import Path

import keras
import numpy as np

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.certification.certified_predictor import CertifiedPredictor
from thesis_repro.certification.pac_bayes.posterior import Posterior
from thesis_repro.certification.predicting import NO_MODEL, ROLES, Predicting
from thesis_repro.certification.saving.folder import LEDGER, model_path
from thesis_repro.certification.saving.saved_posterior import loss_of, posterior_in
from thesis_repro.certification.verify.standing import voiding_warnings
from thesis_repro.data.input_format import InputFormat
from thesis_repro.errors import UserError
from thesis_repro.networks.graph.opaque_model import as_functional
from thesis_repro.networks.model_files import load_model
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.files import Document
from thesis_repro.summary.cell import page_as_cell, text_as_cell
from thesis_repro.summary.page import write_summary
from thesis_repro.summary.text import answer, first_sentence, headline
from thesis_repro.wording import argument

_VOIDED = (
    "No certificate covers these predictions. An earlier release saved this result with a "
    "warning that makes its bound invalid. Compute it again."
)


@dataclasses.dataclass(frozen=True, repr=False)
class SavedResult(Predicting):
    """A saved result can predict. `print` gives the bound that covers `predict`, in words.

    Attributes:
        certificates: All the bounds in the folder, which hold together.
        certificate: The one of them that covers `predict`.
    """

    certificates: list[Certificate]
    certificate: Certificate
    _content: Document
    _predictor: CertifiedPredictor

    @property
    def predictor(self) -> CertifiedPredictor:
        """This is the network or the posterior that `certificate` covers."""
        return self._predictor

    def __str__(self) -> str:
        return _VOIDED if voiding_warnings(self._content) else answer(self._content)

    def __repr__(self) -> str:
        is_void = voiding_warnings(self._content)
        return f"<SavedResult: {_VOIDED if is_void else first_sentence(self._content)}>"

    def _repr_html_(self) -> str:
        """Return the summary and its picture, for Jupyter. An older file lacks what those need."""
        if self._content["format"] < 3:
            return text_as_cell(textwrap.fill(str(self)))
        return page_as_cell(write_summary, self._content)


def result_in(
    folder: Path, content: Document, model: keras.Model | None, allow_code: bool
) -> SavedResult:
    """Return the result of `certify` or `train` in a folder whose ledgers are `content`."""
    try:
        certificates = [Certificate.from_dict(each) for each in content["certificates"]]
        certificate = Certificate.from_dict(headline(content))
        input_format = InputFormat.recorded_in(content)
    except (LookupError, TypeError) as error:
        raise UserError(f"{folder / LEDGER} is damaged ({error!r}). Generate it again.") from error
    if not content["signature"]:
        raise UserError(NO_MODEL)
    network: KerasPredictor | Posterior
    if certificate.inputs["covers"] == "posterior":
        network = posterior_in(folder, content, model, allow_code)
    else:
        network = _network_in(folder, content, certificate, model, allow_code)
    predictor = CertifiedPredictor(network, input_format, content["input_shapes"])
    return SavedResult(certificates, certificate, content, predictor)


def _network_in(
    folder: Path,
    content: Document,
    certificate: Certificate,
    model: keras.Model | None,
    allow_code: bool,
) -> KerasPredictor:
    """Return the ordinary network that a certificate covers, once it is shown to be that one."""
    covers = certificate.inputs["covers"]
    digest = certificate.hashes[covers]
    if model is None:
        path = model_path(folder, digest, ROLES[covers])
        if not path.exists():
            raise UserError(
                f"{path} is missing. Give the certified network as {argument('model')}."
            )
        model = load_model(path, allow_code=allow_code)
    # A subclass of Model learns the shapes of its inputs from an example.
    example = [np.zeros((1, *shape), np.float32) for shape in content["input_shapes"]]
    model = as_functional(model, example if len(example) > 1 else example[0])
    classifier = KerasPredictor(model, loss=loss_of(certificate))
    is_same = classifier.digest == digest
    if is_same and covers == "model":
        is_same = classifier.is_recorded(content)
    if is_same and covers == "draw":
        is_same = classifier.hashes.get("vocabularies") == content["hashes"].get("vocabularies")
    if not is_same:
        raise UserError(
            f"The network is not the one that {folder / LEDGER} is about. Give the network that "
            "was certified."
        )
    return classifier
