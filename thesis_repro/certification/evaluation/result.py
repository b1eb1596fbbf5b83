"""This module has the result of `evaluate`, which saves itself as a release record."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

import pandas as pd

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.certification.saving.folder import LEDGER, replacing
from thesis_repro.data.given import ClassName
from thesis_repro.errors import UserError
from thesis_repro.metrics.over_classes import at_mix, class_shares
from thesis_repro.store.files import Document, require_writable, write_json
from thesis_repro.summary import release_record
from thesis_repro.summary.cell import page_as_cell
from thesis_repro.summary.release.sections import sections_of
from thesis_repro.summary.user_text import shortened
from thesis_repro.wording import argument

NO_MODEL = (
    "A result of `evaluate` holds no model, so it cannot predict. Run your own model, with the "
    "result's threshold if it has one."
)
_COLUMNS = ["metric", "slice", "observed", "guaranteed", "n"]
_LONGEST_REPR = 200


@dataclasses.dataclass(frozen=True, repr=False)
class Evaluation:
    """`evaluate` returns this result. `print` gives its summary."""

    _record: Document

    @property
    def metrics(self) -> pd.DataFrame:
        """This table has a row for each metric in each slice. The slice "all" is the whole.

        `observed` is the value on the test set, or NaN if no example bears on it. `guaranteed` is
        the proved limit: a lower one where higher is better, and else an upper one. `n` counts the
        independent examples behind it, such as the positive ones for a recall.
        """
        table = pd.DataFrame(self._record["evaluation"]["rows"], columns=_COLUMNS)
        return table.astype({"observed": float})

    @property
    def passed(self) -> bool:
        """This says whether every requirement is proved. It is true if there are none."""
        return bool(self._record["evaluation"]["passed"])

    @property
    def threshold(self) -> float | None:
        """The guarantees are for predicting the positive class from this probability up.

        It is None if the model made its own decisions, and if "auto" found no threshold that meets
        the requirements.
        """
        if self._record["evaluation"]["chooses_threshold"] and not self.passed:
            return None
        return self.nearest_threshold

    @property
    def nearest_threshold(self) -> float | None:
        """`metrics` is about this threshold, even if it does not meet the requirements."""
        threshold: float | None = self._record["evaluation"]["threshold"]
        return threshold

    @property
    def certificates(self) -> list[Certificate]:
        """These bounds hold together. Each one's `inputs` name its `metric` and its `slice`.

        A certificate bounds a shortfall from 0 to 1, such as 1 - recall.
        """
        return [Certificate.from_dict(each) for each in self._record["certificates"]]

    @property
    def warnings(self) -> list[str]:
        """These notes say what was put right, and what no check can see."""
        return list(self._record["warnings"])

    def error_at_mix(self, class_mix: Sequence[float] | Mapping[ClassName, float]) -> float:
        """Return a bound on the error if the classes had other shares, and stayed as they are.

        It holds for every mix at once, so you may try as many as you like.

        Args:
            class_mix: A share for each class, in their order or by name. They add up to 1.

        Raises:
            ValueError: If the call did not bound the recall of every class.
        """
        classes = self._record["evaluation"]["class_names"]
        bounds = self._errors_by_class()
        if len(bounds) < len(classes):
            raise UserError(
                f"Another mix of classes needs a bound on each class. Give {argument('per_class')}."
            )
        return at_mix([bounds[label] for label in sorted(bounds)], class_shares(class_mix, classes))

    def predict(self, x: object) -> NoReturn:
        """Refuse to predict, and say why: an evaluation does not hold its model."""
        raise UserError(NO_MODEL)

    predict_proba = predict

    def to_dict(self) -> Document:
        """Return the result as its certificate.json holds it."""
        return dict(self._record)

    def to_markdown(self) -> str:
        """Return the verdict, the guarantees and their assumptions, for a model card."""
        return release_record.markdown(self._record)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the ledger, the page and its Markdown copy, in place of any earlier result.

        Args:
            folder: It is made if need be. Other files in it are left alone.
        """
        folder = Path(folder).expanduser()
        require_writable(folder, argument("out"))
        with replacing(folder, sparing=self._record["hashes"].values()) as draft:
            write_json(draft / LEDGER, self._record | {"files": []})
            release_record.write(self._record, draft)

    def from_files(self, notes: Sequence[str], **names: str) -> "Evaluation":
        """Return the result with its files' notes, and their names for `model` and `data`."""
        warned = list(dict.fromkeys([*self.warnings, *notes]))
        named = self._record["names"] | names
        return Evaluation(self._record | {"warnings": warned, "names": named})

    def __str__(self) -> str:
        return release_record.text(self._record)

    def __repr__(self) -> str:
        headline = shortened(sections_of(self._record).headline, _LONGEST_REPR)
        return f"<Evaluation: {headline} Print it for the details.>"

    def _repr_html_(self) -> str:
        """Return the summary and its picture, for Jupyter."""
        return page_as_cell(release_record.write, self._record)

    def _errors_by_class(self) -> dict[int, float]:
        """Return the least bound on the error of each class that has one, in the whole test set."""
        evaluation = self._record["evaluation"]
        classes = evaluation["class_names"]
        labels = {metric["name"]: metric["label"] for metric in evaluation["metrics"]}
        bounds: dict[int, float] = {}
        for ledger in self._record["certificates"]:
            inputs = ledger["inputs"]
            stem = inputs["metric"].partition(":")[0]
            if inputs["slice"] != "all":
                continue
            if stem == "recall":
                label = labels[inputs["metric"]]
            elif stem == "specificity" and len(classes) == 2:
                label = 1 - labels[inputs["metric"]]
            elif stem in ("balanced_accuracy", "error_at_mix"):
                label = classes.index(inputs["part"])
            else:
                continue
            bounds[label] = min(ledger["bound"], bounds.get(label, 1.0))
        return bounds
