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
from thesis_repro.certification import advice
from thesis_repro.certification.doubts import guessing_error
from thesis_repro.certification.intake import Reading
from thesis_repro.certification.posterior import Posterior
from thesis_repro.certification.posterior_files import model_path
from thesis_repro.data.examples import Examples
from thesis_repro.errors import UserError, first_line
from thesis_repro.networks.classifier import Classifier
from thesis_repro.networks.copying import copy_model
from thesis_repro.reporting.certificate_page import summary_text, write_summary
from thesis_repro.startup import arithmetic
from thesis_repro.store.files import FORMAT, atomic_write, read_json, require_writable, write_json

LEDGER = "certificate.json"
_OWN_FILE = re.compile(r"posterior-[0-9a-f]{12}\.npz|model-[0-9a-f]{12}\.keras")


@dataclasses.dataclass(frozen=True)
class Certification:
    certificates: list[Certificate]  # hold-out bounds first, then PAC-Bayes from the tightest
    posteriors: list[Posterior]
    warnings: list[str]
    advice: list[str]
    details: dict[str, Any]

    @classmethod
    def of(
        cls,
        exact: list[Certificate],
        posteriors: list[Posterior],
        caveats: list[str],
        doubts: list[str],
        details: dict[str, Any],
    ) -> "Certification":
        """The `caveats` are the warnings that the summary puts beside its first bound."""
        posteriors = sorted(posteriors, key=lambda posterior: posterior.certificate.bound)
        certificates = [*exact, *(posterior.certificate for posterior in posteriors)]
        helper = (
            advice.what_would_help_training if "training" in details else advice.what_would_help
        )
        # Chance is that of the 0-1 loss.
        help_ = [] if "loss" in certificates[0].inputs else helper(certificates, details["chance"])
        details = details | {"caveats": [*dict.fromkeys(caveats)]}
        return cls(certificates, posteriors, [*dict.fromkeys(caveats + doubts)], help_, details)

    def announced(self) -> "Certification":
        for text in self.warnings:
            warnings.warn(text, stacklevel=3)
        return self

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
            "versions": {
                "thesis_repro": thesis_repro.__version__,
                "keras": keras.__version__,
                "arithmetic": [arithmetic()],
            },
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
        # A reader of format 1 would take any loss for the 0-1 loss.
        write_json(folder / LEDGER, content, 2 if "loss" in self.certificates[0].inputs else FORMAT)
        write_summary(content, folder)
        for name in earlier - set(files):
            (folder / name).unlink(missing_ok=True)


def details_of(
    classifier: Classifier, examples: Examples, seed: int, reading: Reading
) -> dict[str, Any]:
    return {
        "seed": seed,
        "examples": len(examples),
        **reading._asdict(),
        "chance": guessing_error(examples.labels()),
        "hashes": {"data": examples.digest, "model": classifier.digest},
        "input_shapes": examples.shapes,
        "signature": classifier.signature(examples.shapes),
        "screened": [],
    }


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
