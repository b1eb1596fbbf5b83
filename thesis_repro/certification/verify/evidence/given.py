"""Read the model and the data that a user gives to `verify`, as the original call read them."""

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import keras
import numpy as np
from numpy.typing import ArrayLike

from thesis_repro.certification.checks.data_checks import TrainingChecks
from thesis_repro.certification.checks.objections import Objection, require_answered, words_given
from thesis_repro.certification.held_out_set import training_rows_beside
from thesis_repro.certification.learners.starting_model import runnable
from thesis_repro.certification.pac_bayes.prior_rows import split_at_prior_rows
from thesis_repro.certification.saving.folder import model_path
from thesis_repro.certification.verify.findings import StoredLedger, require, require_hash
from thesis_repro.data.annotated import annotated
from thesis_repro.data.arguments import Intake
from thesis_repro.data.duplicates import Sample, sample_of
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.kinds.planning import TableOptions
from thesis_repro.metrics.loss import loss_named
from thesis_repro.networks.graph.opaque_model import as_functional
from thesis_repro.networks.graph.purity import PROBE_SIZE
from thesis_repro.networks.model_files import load_model
from thesis_repro.predictors.adapters import predictor_of
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.predictors.protocol import Asked, Predictor
from thesis_repro.store.files import Document
from thesis_repro.wording import argument

if TYPE_CHECKING:
    from thesis_repro.argument_types import Column, Inputs, Labels, SavedPredictions, TestSet

T = TypeVar("T")


@dataclasses.dataclass
class Evidence:
    """Evidence is what a result was computed from. It remembers what was measured on it.

    Attributes:
        folder: The folder of the result.
        predictor: The model or its saved predictions. After `train`, the model that it saved.
        examples: The training data, or the test set if that came alone.
        sources: The models that were given as "init", as "prior" or as the "architecture".
        held_out: The test set, if one was given.
        prior_rows: The rows of `examples` that the prior saw, if they were given.
        unlabelled: The unlabelled inputs, if they were given.
        allow_code: Whether a network in the folder may run code from its file.
        assumed: The words that the user gives now, beside those in the ledgers.
        seen: The training rows in the file of a test set that came alone.
        raw_inputs: The training inputs as they were given.
        replay: Whether to pick and train again, for a bound by sample compression.
    """

    folder: Path
    predictor: Predictor
    examples: Examples
    sources: Mapping[str, KerasPredictor] = dataclasses.field(default_factory=dict)
    held_out: Examples | None = None
    prior_rows: np.ndarray | None = None
    unlabelled: Examples | None = None
    allow_code: bool = False
    assumed: tuple[str, ...] = ()
    seen: Examples | None = None
    raw_inputs: "Inputs | None" = None
    replay: bool = False
    _remembered: dict[Hashable, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(
        cls,
        content: Document,
        folder: Path,
        model: "keras.Model | SavedPredictions",
        x: "Inputs | None" = None,
        y: "Labels | None" = None,
        allow_code: bool = False,
        *,
        init: keras.Model | None = None,
        prior: keras.Model | None = None,
        prior_rows: ArrayLike | None = None,
        holdout: "TestSet | None" = None,
        unlabelled: "Inputs | None" = None,
        groups: "Column | None" = None,
        decimal: str | None = None,
        assume: str | Iterable[str] | None = None,
        replay: bool = False,
        **recorded_options: object,
    ) -> "Evidence":
        """Return the evidence for a result, from the arguments of its call of `certify` or `train`.

        Any other argument of that call is ignored, because the result records its value.
        """
        loss = loss_named(content["certificates"][0]["inputs"].get("loss", {}).get("name"))
        recorded = InputFormat.recorded_in(content)
        options = TableOptions(decimal=decimal)
        assumed = words_given(assume)

        if not content.get("training_data", True):
            classes = _classes_of_test_set(content, recorded)
            is_earlier = content["format"] < 3
            asked = Asked(
                loss, classes, divide_by=recorded.divide_by, is_of_earlier_format=is_earlier
            )
            predictor, holdout, classes = predictor_of(model, holdout, asked, groups)
            intake = Intake(predictor, classes, recorded.divide_by, like=recorded, options=options)
            examples = intake.held_out(holdout, groups)
            seen = training_rows_beside(holdout, intake, examples)
            return cls(folder, predictor, examples, held_out=examples, assumed=assumed, seen=seen)

        raw_inputs = annotated(x).inputs
        classifier = KerasPredictor(as_functional(model, raw_inputs, groups), loss=loss)
        sources = {}
        for kind, source in (("init", init), ("prior", prior)):
            if source is not None:
                sources[kind] = KerasPredictor(source, argument(kind), loss)
        if "training" in content and classifier.digest == content["hashes"]["architecture"]:
            # The architecture that `train` was given stands for the model that it saved.
            path = model_path(folder, content["hashes"]["model"])
            saved = load_model(path, allow_code=allow_code)
            sources["architecture"] = runnable(classifier)
            classifier = KerasPredictor(saved, loss=loss)

        classes = recorded.classes
        if classes is not None and len(classes) != classifier.classes:
            classes = None  # this is another model, which the first check will say
        intake = Intake(classifier, classes, recorded.divide_by, like=recorded, options=options)
        examples = intake.examples(x, y, "The data", groups)
        evidence = cls(
            folder,
            classifier,
            examples,
            sources,
            allow_code=allow_code,
            assumed=assumed,
            raw_inputs=raw_inputs,
            replay=replay,
        )
        if holdout:
            evidence.held_out = intake.held_out_beside(holdout, examples, groups)
        if prior_rows is not None:
            seen_by_prior, _ = split_at_prior_rows(examples, prior_rows, raw_inputs, y)
            evidence.prior_rows = seen_by_prior.rows
        if unlabelled is not None:
            evidence.unlabelled = intake.unlabelled(unlabelled)
        return evidence

    @property
    def classifier(self) -> KerasPredictor:
        """The predictor is a Keras model wherever a bound needs more than a test set."""
        if not isinstance(self.predictor, KerasPredictor):
            raise ValueError("saved predictions can have no bound of this kind")
        return self.predictor

    def probe_inputs(self) -> list[np.ndarray]:
        """Return the inputs of a few examples, on which a network can be traced or compared."""
        return self.examples.inputs(slice(PROBE_SIZE))

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return what `compute` gives, and call it only the first time that this key is used."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        value: T = self._remembered[key]
        return value

    def sample_for(self, ledger: StoredLedger, examples: Examples, seen: Examples | None) -> Sample:
        """Return the sample behind a ledger, once its data and its n are seen to fit the examples.

        `seen` has the rows that the ledger's predictor, or its prior, learnt from.
        """
        require_hash("data", examples.digest, ledger)
        sample = self._sample_of(examples, seen, ledger["inputs"].get("repeats"))
        require_examples(ledger, sample)
        return sample

    def covered_part(self, ledger: StoredLedger, sample: Sample) -> Sample:
        """Return the examples that a ledger covers: those of its class, or all of them."""
        label = ledger["inputs"].get("class")
        if label is None:
            return sample
        part = self.once((sample, label), lambda: sample.of_class(label))
        require_examples(ledger, part)
        return part

    def training_checks(self, ledger: StoredLedger) -> TrainingChecks:
        """Return the checks on all the training data, as `certify` makes them."""
        repeats = ledger["inputs"].get("repeats")
        sample = self._sample_of(self.examples, None, repeats)
        return self.once(("checks", repeats), lambda: TrainingChecks.of(sample))

    def words_for(self, ledger: StoredLedger) -> list[str]:
        """Return the user's words: those that the ledger records, and those given now."""
        return [*ledger["inputs"].get("assume", ()), *self.assumed]

    def require_no_objection(
        self, ledger: StoredLedger, key: Hashable, objections: Callable[[], Iterable[Objection]]
    ) -> None:
        """Fail unless the user's words answer the objections, which are sought once for a key."""
        require_answered(self.once(key, lambda: list(objections())), self.words_for(ledger))

    def _sample_of(self, examples: Examples, seen: Examples | None, repeats: str | None) -> Sample:
        seen_digest = seen.digest if seen else None
        key = examples.digest, seen_digest, repeats
        return self.once(key, lambda: sample_of(examples, seen, repeats))


def require_examples(ledger: StoredLedger, sample: Sample) -> None:
    """Fail if a ledger counts more independent examples than the sample has."""
    # A betting bound may be that of a reading which counts the copies. Its recount checks that.
    most = sample.examples.unit_count if "betting" in ledger["inputs"] else sample.n
    require(ledger["n"] <= most, f"the data gives n = {most}, not {ledger['n']}")


def _classes_of_test_set(content: Document, recorded: InputFormat) -> Sequence[object] | None:
    """Return the classes of a result that was computed from a test set alone."""
    if recorded.classes is None and content["class_shares"] and content["format"] < 3:
        # Formats 1 and 2 counted saved classes from 0, whichever of them occurred.
        return list(range(len(content["class_shares"])))
    return recorded.classes
