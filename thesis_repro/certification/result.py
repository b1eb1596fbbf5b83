"""What `certify` and `train` return, and the folder that it is saved as."""

import dataclasses
import functools
import os
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np

import thesis_repro
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.certification.advice import next_step
from thesis_repro.certification.delta_plan import DeltaPlan
from thesis_repro.certification.pac_bayes.posterior import Posterior
from thesis_repro.certification.predicting import NO_MODEL, ROLES, CertifiedPredictor, Predicting
from thesis_repro.certification.requirement import verdict_on
from thesis_repro.certification.saving.folder import LEDGER, model_path, replacing
from thesis_repro.data.duplicates import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.labels import CLASSES
from thesis_repro.errors import UserError, first_line
from thesis_repro.networks.graph.copying import copy_model
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.predictors.saved_predictions import Predictions
from thesis_repro.startup import arithmetic
from thesis_repro.store.files import atomic_write, require_writable, write_json
from thesis_repro.summary.page import summary_text, write_summary
from thesis_repro.summary.text import headline, is_vacuous
from thesis_repro.wording import in_callers_words, reworded

_WEIGHED_LABELS = 20_000


@dataclasses.dataclass(frozen=True)
class Certification(Predicting):
    """What `certify` and `train` return. `print` gives its summary.

    Attributes:
        certificates: The bounds, which hold together: those on ordinary networks, then those on
            posteriors from the tightest, then those by class. Each one's `inputs["covers"]` is
            `model`, `draw`, `posterior` or `prior`.
        posteriors: One for each bound on a posterior, from the tightest.
        warnings: Notes on what was put right, on any bound that was withheld, and on what no check
            can see. No bound in `certificates` is in doubt because of a check.
        advice: What to try, if the summary's first bound is no better than chance.
    """

    certificates: list[Certificate]
    posteriors: list[Posterior]
    warnings: list[str]
    advice: list[str]
    details: dict[str, Any]
    networks: dict[str, KerasPredictor]  # those that a bound is about, by the word for their files

    @classmethod
    def of(
        cls,
        others: list[Certificate],
        posteriors: list[Posterior],
        caveats: list[str],
        notes: list[str],
        details: dict[str, Any],
        networks: dict[str, KerasPredictor] | None = None,
    ) -> "Certification":
        """The `caveats` are the notes that the summary puts beside its first bound."""
        posteriors = sorted(posteriors, key=lambda posterior: posterior.certificate.bound)
        certificates = [*others, *(posterior.certificate for posterior in posteriors)]
        certificates.sort(key=lambda certificate: "class" in certificate.inputs)
        content = details | {"certificates": [each.to_dict() for each in certificates]}
        step, help_ = reworded(next_step(content)), []
        if is_vacuous(headline(content), content):
            help_ = [f"The bound is no better than chance. {step}"]
        details = details | {"caveats": [*dict.fromkeys(caveats)], "next_step": step}
        warned = [*dict.fromkeys(caveats + [*map(reworded, notes)])]
        return cls(certificates, posteriors, warned, help_, details, networks or {})

    def from_files(self, notes: list[str], **names: str) -> "Certification":
        """With what their reader noticed, and the summary's names for the `model` and `data`."""
        details = self.details | {"names": self.details["names"] | names}
        return dataclasses.replace(self.noting(notes), details=details)

    def noting(self, notes: list[str]) -> "Certification":
        """Return the result with these further notes."""
        warned = dict.fromkeys([*self.warnings, *map(reworded, notes)])
        return dataclasses.replace(self, warnings=list(warned))

    def judged_against(self, limit: float) -> "Certification":
        """Return the result with the verdict on a requirement, for its ledger and its page."""
        record = verdict_on(self.to_dict(), limit)
        return dataclasses.replace(self, details=self.details | {"requirement": record})

    def announced(self) -> "Certification":
        for text in self.warnings:
            warnings.warn(text, stacklevel=4)
        return self

    @property
    def certificate(self) -> Certificate:
        """The bound that the summary opens with, which covers `predict`."""
        ledgers = [certificate.to_dict() for certificate in self.certificates]
        return self.certificates[ledgers.index(headline({"certificates": ledgers}))]

    @functools.cached_property
    def predictor(self) -> CertifiedPredictor:
        covers, networks = self.certificate.inputs["covers"], self._all_networks()
        if covers != "posterior" and ROLES[covers] not in networks:
            raise UserError(NO_MODEL)
        network = self.posterior if covers == "posterior" else networks[ROLES[covers]]
        reading = InputFormat.recorded_in(self.details)
        return CertifiedPredictor(network, reading, self.details["input_shapes"])

    @property
    def posterior(self) -> Posterior:
        """The posterior with the tightest bound. Raises ValueError if there is none."""
        if not self.posteriors:
            raise UserError("This result has no PAC-Bayes bound, and so no posterior.")
        return self.posteriors[0]

    @property
    def model(self) -> keras.Model:
        """A copy of the posterior's network without noise; after `train`, the trained model.

        Only a certificate that covers `model` is about it. It takes inputs that are already
        divided by `divide_by`, and a table's columns once they are converted, as `predict` does.
        """
        return copy_model(self.posterior.network.classifier.model)

    @property
    def drawn(self) -> keras.Model:
        """A copy of the ordinary Keras model that `draws=K` drew and certified."""
        if "drawn" not in self.networks:
            raise UserError("This result has no drawn network: that needs draws=K and a posterior.")
        return copy_model(self.networks["drawn"].model)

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

    @in_callers_words
    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the ledger, the summary and the networks, in place of any earlier result.

        Args:
            folder: It is made if need be. Other files in it are left alone.
        """
        folder = Path(folder).expanduser()
        require_writable(folder, "--out")
        with replacing(folder) as draft:
            self._write(draft)

    def _all_networks(self) -> dict[str, KerasPredictor]:
        centre = {"model": self.posterior.network.classifier} if self.posteriors else {}
        return centre | self.networks

    def _write(self, folder: Path) -> None:
        files = [posterior.stored.save(folder).name for posterior in self.posteriors]
        for role, classifier in self._all_networks().items():
            is_needed = role != "prior" or self.certificate.inputs["covers"] == "prior"
            # Keras cannot load again what it cannot copy, so `load` will ask for such a model.
            if is_needed and not classifier.flaw:
                files += _save_model(classifier, folder, role)
        content = self.to_dict() | {"files": files}
        write_json(folder / LEDGER, content)
        write_summary(content, folder)


def details_of(
    classifier: KerasPredictor | Predictions,
    examples: Examples,
    terms: DeltaPlan,
    reading: InputFormat,
    samples: Iterable[Sample] = (),
) -> dict[str, Any]:
    """Return what a result records beside its ledgers. The bounds are on the `samples`."""
    y, outputs = examples.labels(), classifier.classes
    has_classes = classifier.loss.task == CLASSES
    return {
        "seed": terms.seed,
        "names": {"model": classifier.name},
        "training_data": True,
        "per_class": terms.classes > 0,
        "class_shares": (np.bincount(y, minlength=outputs) / len(y)).tolist()
        if has_classes
        else [],
        "examples": len(examples),
        **reading.to_dict(),
        # A constant guess must not beat this by the luck of one sample.
        "chance": min(
            classifier.loss.of_guessing(_labels_as_weighed(each), outputs)
            for each in (examples, *(sample.examples for sample in samples))
        ),
        "hashes": {"data": examples.digest, **classifier.hashes},
        "input_shapes": examples.shapes,
        "signature": classifier.signature(examples.shapes),
        "screened": [],
    }


def _labels_as_weighed(examples: Examples) -> np.ndarray:
    """Return labels in the proportions of a bound, in which each group counts once."""
    if examples.groups is None:
        return examples.labels()
    order = np.argsort(examples.label_codes, kind="stable")
    ends = np.cumsum(1 / np.bincount(examples.units)[examples.units][order])
    marks = (np.arange(_WEIGHED_LABELS) + 0.5) / _WEIGHED_LABELS * ends[-1]
    return examples.labels(order[np.searchsorted(ends, marks)])


def _save_model(classifier: KerasPredictor, folder: Path, role: str) -> list[str]:
    path = model_path(folder, classifier.digest, role)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / path.name
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                classifier.model.save(str(draft))
        except Exception as error:
            need = ", so `load` will need it" * (role == "model")
            text = f"Keras cannot save the model in {path.name}{need}: {first_line(error)}"
            warnings.warn(text, stacklevel=5)
            return []
        with atomic_write(path) as stream:
            stream.write(draft.read_bytes())
    return [path.name]
