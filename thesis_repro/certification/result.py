"""This module has the result of `certify` and `train`, which saves itself as a folder."""

from __future__ import annotations

import dataclasses
import functools
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.certification.advice import next_step
from thesis_repro.certification.predicting import NO_MODEL, ROLES, Predicting
from thesis_repro.certification.requirement import verdict_on
from thesis_repro.certification.result_details import versions
from thesis_repro.certification.saving.folder import LEDGER, replacing
from thesis_repro.data.given import ClassName
from thesis_repro.data.input_format import InputFormat
from thesis_repro.errors import UserError
from thesis_repro.metrics.over_classes import at_mix, class_shares
from thesis_repro.store.files import Document, require_writable, write_json
from thesis_repro.summary.cell import page_as_cell
from thesis_repro.summary.page import summary_text, write_summary
from thesis_repro.summary.text import class_ledgers, first_sentence, headline, is_vacuous
from thesis_repro.wording import argument

if TYPE_CHECKING:
    import keras

    from thesis_repro.certification.certified_predictor import CertifiedPredictor
    from thesis_repro.certification.pac_bayes.posterior import Posterior
    from thesis_repro.predictors.keras_model import KerasPredictor


@dataclasses.dataclass(frozen=True, repr=False)
class Certification(Predicting):
    """`certify` and `train` return this result. `print` gives its summary.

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
    details: Document
    networks: dict[str, KerasPredictor]  # those that a bound is about, by the word for their files

    @classmethod
    def of(
        cls,
        others: list[Certificate],
        posteriors: list[Posterior],
        caveats: list[str],
        notes: list[str],
        details: Document,
        networks: dict[str, KerasPredictor] | None = None,
    ) -> Certification:
        """Return a result with these bounds in order. The `caveats` go beside the first one."""
        posteriors = sorted(posteriors, key=lambda posterior: posterior.certificate.bound)
        certificates = [*others, *(posterior.certificate for posterior in posteriors)]
        certificates.sort(key=lambda certificate: "class" in certificate.inputs)
        content = details | {"certificates": [each.to_dict() for each in certificates]}
        step = next_step(content)
        advice = []
        if is_vacuous(headline(content), content):
            advice.append(f"The bound is no better than chance. {step}")
        details = details | {"caveats": _without_repeats(caveats), "next_step": step}
        warned = _without_repeats(caveats + notes)
        return cls(certificates, posteriors, warned, advice, details, networks or {})

    def from_files(self, notes: list[str], **names: str) -> Certification:
        """Return the result with its files' notes, and their names for `model` and `data`."""
        details = self.details | {"names": self.details["names"] | names}
        return dataclasses.replace(self.noting(notes), details=details)

    def noting(self, notes: list[str]) -> Certification:
        """Return the result with these further notes."""
        return dataclasses.replace(self, warnings=_without_repeats(self.warnings + notes))

    def judged_against(self, limit: float) -> Certification:
        """Return the result with the verdict on a requirement, for its ledger and its page."""
        record = verdict_on(self.to_dict(), limit)
        step = next_step(self.to_dict() | {"requirement": record})
        details = self.details | {"requirement": record, "next_step": step}
        return dataclasses.replace(self, details=details)

    def announced(self) -> Certification:
        """Issue each note as a warning to the user's own line, and return the result."""
        for text in self.warnings:
            warnings.warn(text, stacklevel=3)
        return self

    @property
    def certificate(self) -> Certificate:
        """This is the bound that the summary opens with, which covers `predict`."""
        ledgers = [certificate.to_dict() for certificate in self.certificates]
        return self.certificates[ledgers.index(headline({"certificates": ledgers}))]

    @functools.cached_property
    def predictor(self) -> CertifiedPredictor:
        """This is the network or the posterior that `certificate` covers."""
        covers, networks = self.certificate.inputs["covers"], self._all_networks()
        if covers != "posterior" and ROLES[covers] not in networks:
            raise UserError(NO_MODEL)
        from thesis_repro.certification.certified_predictor import CertifiedPredictor

        network = self.posterior if covers == "posterior" else networks[ROLES[covers]]
        reading = InputFormat.recorded_in(self.details)
        return CertifiedPredictor(network, reading, self.details["input_shapes"])

    @property
    def posterior(self) -> Posterior:
        """This is the posterior with the tightest bound. Without one, it raises ValueError."""
        if not self.posteriors:
            raise UserError(
                "This result has no PAC-Bayes bound, and so no posterior (a model with noise on "
                "its weights). Use its predict method for the model that it does cover."
            )
        return self.posteriors[0]

    @property
    def model(self) -> keras.Model:
        """This is a copy of the network that `train` trained, without any posterior's noise.

        Only a certificate that covers `model` is about it. It takes inputs that are already
        divided by `divide_by`, and a table's columns once they are converted, as `predict` does.
        """
        if "picked" in self.details:
            return self.networks["model"].copy_of_model()
        return self.posterior.network.classifier.copy_of_model()

    @property
    def picked(self) -> np.ndarray:
        """These are the positions of the rows that `prior_kind="picked"` picked, in that order."""
        if "picked" not in self.details:
            raise UserError(f"Only {argument('prior_kind', 'picked')} picks rows.")
        return np.array(self.details["picked"], np.intp)

    @property
    def drawn(self) -> keras.Model:
        """This is a copy of the ordinary Keras model that `draws=K` drew and certified."""
        if "drawn" not in self.networks:
            raise UserError(
                "This result has no drawn network. To get one, use `train`, or `certify` with "
                "the training data, and give a number of draws such as `draws=16`."
            )
        return self.networks["drawn"].copy_of_model()

    def error_at_mix(self, class_mix: Sequence[float] | Mapping[ClassName, float]) -> float:
        """Return a bound on the loss if the classes had other shares, and stayed as they are.

        It is about the predictor that `certificate` covers, and like `bound` it is a fraction of
        the loss's maximum. It holds for every mix at once, so you may try as many as you like.

        Args:
            class_mix: A share for each class, in their order or by name. They add up to 1.

        Raises:
            ValueError: If the result has no bounds by class.
        """
        content = self.to_dict()
        ledgers = class_ledgers(content, headline(content))
        if not ledgers:
            raise UserError(
                f"Another mix of classes needs a bound on each class. Give {argument('per_class')}."
            )
        labels = range(len(content["class_shares"]))
        names = [str(name) for name in content["classes"] or labels]
        bounds = {ledger["inputs"]["class"]: ledger["bound"] for ledger in ledgers}
        return at_mix([bounds.get(label, 1.0) for label in labels], class_shares(class_mix, names))

    def to_dict(self) -> Document:
        """Return the result as its certificate.json holds it."""
        return {
            "certificates": [certificate.to_dict() for certificate in self.certificates],
            "warnings": self.warnings,
            "advice": self.advice,
            "versions": versions(with_keras=bool(self._all_networks())),
            **self.details,
        }

    def __str__(self) -> str:
        return summary_text(self.to_dict())

    def __repr__(self) -> str:
        return f"<Certification: {first_sentence(self.to_dict())} Print it for the assumptions.>"

    def _repr_html_(self) -> str:
        """Return the summary and its picture, for Jupyter."""
        return page_as_cell(write_summary, self.to_dict())

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the ledger, the summary and the networks, in place of any earlier result.

        Args:
            folder: It is made if need be. Other files in it are left alone.
        """
        folder = Path(folder).expanduser()
        require_writable(folder, argument("out"))
        with replacing(folder) as draft:
            self._write(draft)

    def _all_networks(self) -> dict[str, KerasPredictor]:
        centre = {"model": self.posterior.network.classifier} if self.posteriors else {}
        return centre | self.networks

    def _write(self, folder: Path) -> None:
        files = [posterior.stored.save(folder).name for posterior in self.posteriors]
        for role, network in self._all_networks().items():
            from thesis_repro.certification.saving.network_files import save_network

            is_needed = role != "prior" or self.certificate.inputs["covers"] == "prior"
            # Keras cannot load again what it cannot copy, so `load` will ask for such a model.
            if is_needed and not network.flaw:
                files += save_network(network, folder, role)
        content = self.to_dict() | {"files": files}
        write_json(folder / LEDGER, content)
        write_summary(content, folder)


def _without_repeats(texts: list[str]) -> list[str]:
    return list(dict.fromkeys(texts))
