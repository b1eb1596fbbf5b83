"""What `certify` and `train` return, and the folder that it is saved as."""

import contextlib
import dataclasses
import os
import re
import tempfile
import warnings
from pathlib import Path
from typing import Any

import keras

import thesis_repro
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.certification.advice import guessing_error
from thesis_repro.certification.posterior import Posterior
from thesis_repro.certification.posterior_files import read_stored
from thesis_repro.data.examples import Examples
from thesis_repro.errors import UserError, first_line
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.classifier import Classifier
from thesis_repro.networks.copying import copy_model
from thesis_repro.networks.model_files import load_model
from thesis_repro.reporting.certificate_page import summary_text, write_summary
from thesis_repro.store.files import atomic_write, read_json, require_writable, write_json

LEDGER = "certificate.json"
_OWN_FILE = re.compile(r"posterior-[0-9a-f]{12}\.npz|model-[0-9a-f]{12}\.keras")


@dataclasses.dataclass(frozen=True)
class Certification:
    certificates: list[Certificate]  # hold-out bounds first, then PAC-Bayes from the tightest
    posteriors: list[Posterior]
    warnings: list[str]
    advice: list[str]
    details: dict[str, Any]

    @property
    def posterior(self) -> Posterior:
        """The one with the tightest bound."""
        if not self.posteriors:
            raise UserError("This result has only a hold-out bound, and so no posterior.")
        return self.posteriors[0]

    @property
    def model(self) -> keras.Model:
        """A copy of the network without noise. Only a deterministic certificate covers it."""
        return copy_model(self.posterior.network.classifier.model)

    def to_dict(self) -> dict[str, Any]:
        return {
            "certificates": [certificate.to_dict() for certificate in self.certificates],
            "warnings": self.warnings,
            "advice": self.advice,
            "versions": {"thesis_repro": thesis_repro.__version__, "keras": keras.__version__},
            **self.details,
        }

    def __str__(self) -> str:
        return summary_text(self.to_dict())

    def save(self, folder: str | os.PathLike[str]) -> None:
        """The ledger comes after all that it names, so a folder never holds half a result."""
        folder = Path(folder).expanduser()
        require_writable(folder, "--out")
        earlier = _files_of(folder)
        files = [posterior.stored.save(folder).name for posterior in self.posteriors]
        if self.posteriors:
            files += _save_model(self.posterior.network.classifier, folder)
        content = self.to_dict() | {"files": files}
        write_json(folder / LEDGER, content)
        write_summary(content, folder)
        for name in earlier - set(files):
            (folder / name).unlink(missing_ok=True)


def details_of(
    classifier: Classifier, examples: Examples, seed: int, names: list[str] | None
) -> dict[str, Any]:
    shapes = [list(spec.shape) for spec in examples.specs]
    return {
        "seed": seed,
        "examples": len(examples),
        "classes": names,
        "divide_by": examples.divisor,
        "chance": guessing_error(examples.labels()),
        "hashes": {"data": examples.digest, "model": classifier.digest},
        "input_shapes": shapes,
        "signature": classifier.signature(shapes),
        "screened": [],
    }


def load_posterior(
    folder: str | os.PathLike[str], model: Any = None, *, allow_code: bool = False
) -> Posterior:
    """The posterior with the tightest bound in a saved folder.

    Give the certified `model` if it has layers of your own, or was saved on the other stack.
    """
    folder = Path(folder).expanduser()
    content = read_json(folder / LEDGER)
    ledgers = [each for each in content["certificates"] if each["classifier"] == "gibbs"]
    if not ledgers:
        raise UserError(f"{folder} has only a hold-out bound, and so no posterior.")
    certificate = Certificate.from_dict(min(ledgers, key=lambda ledger: ledger["bound"]))
    stored = read_stored(folder, certificate.hashes)
    if model is None:
        path = model_path(folder, certificate.hashes["model"])
        if not path.exists():
            raise UserError(f"{path} is missing. Give the certified model as `model`.")
        model = load_model(path, allow_code=allow_code)
    classifier = Classifier(model)
    if not classifier.is_recorded(content):
        raise UserError(f"The model is not the one that {folder / LEDGER} is about.")
    if not stored.hashes().items() <= certificate.hashes.items():
        raise UserError(f"The posterior is not the one that {folder / LEDGER} is about.")
    inputs = classifier.blank_inputs(content["input_shapes"])
    network = StochasticModel(classifier, certificate.inputs["frozen"], inputs)
    return Posterior(certificate, stored, network, content["divide_by"])


def model_path(folder: Path, digest: str) -> Path:
    return folder / f"model-{digest[:12]}.keras"


def _save_model(classifier: Classifier, folder: Path) -> list[str]:
    path = model_path(folder, classifier.digest)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / path.name
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                classifier.model.save(str(draft))
        except Exception as error:
            text = (
                f"Keras cannot save the model, so load_posterior will need it: {first_line(error)}"
            )
            warnings.warn(text, stacklevel=3)
            return []
        with atomic_write(path) as stream:
            stream.write(draft.read_bytes())
    return [path.name]


def _files_of(folder: Path) -> set[str]:
    """The files that an earlier result in this folder lists as its own."""
    with contextlib.suppress(UserError, KeyError, TypeError):
        return {name for name in read_json(folder / LEDGER)["files"] if _OWN_FILE.fullmatch(name)}
    return set()
