"""Trains and certifies each cell of the table of records."""

from typing import Any

import numpy as np

from thesis_repro.certification.intake import Reading
from thesis_repro.certification.prior_kinds.initial import InitialPrior
from thesis_repro.certification.terms import Terms
from thesis_repro.certification.train import certify_training, prepare
from thesis_repro.data.copies import INDEPENDENT
from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.gibbs import model_engine
from thesis_repro.lab.problems import corpus_of, images_of
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.classifier import Classifier
from thesis_repro.networks.copying import copy_model
from thesis_repro.records import designs
from thesis_repro.records.settings import Records
from thesis_repro.settings import Confidence

EXPLORED = (
    "The design was explored only on the test split, and was fixed before the n examples were "
    "scored. The field's usual designs, from which it borrows, were developed on this data set, "
    "and no union pays for that."
)
SAME_PREFIX = "The design was also tried on this prefix."
OTHER_PREFIX = (
    "The design was also tried, once, on the prefix of the full run with seed 0. That overlaps "
    "these n examples, and no union pays for it."
)


def records(space: Workspace) -> dict[str, Any]:
    settings = space.settings(Records)
    cells = [
        (d, m) for m in dict.fromkeys(settings.methods) for d in dict.fromkeys(settings.datasets)
    ]
    return {"series": space.map(lambda cell: Cell(space, *cell).series(), cells)}


class Cell:
    def __init__(self, space: Workspace, dataset: str, method: str) -> None:
        self._space, self._dataset, self._method = space, dataset, method
        self._corpus, self._settings = corpus_of(dataset), space.settings(Records)
        self._images = images_of(space, self._corpus)
        self._design = designs.design_of(self._corpus, method)
        self._options = designs.options_of(self._corpus, method, self._settings.scale)
        sizes = self._settings.size, self._settings.scale
        self._key = [self._images.digest, method, self._design, sizes]

    def series(self) -> dict[str, Any]:
        delta = self._space.settings(Confidence).delta
        # Only a prefix prior is slow enough to be a stage of its own.
        weights = self.prefix_prior()["weights"] if self._method == "prefix" else None
        cell = self._space.cached(
            "record", [self._key, delta], lambda: self._certify(weights, delta)
        )
        return {
            "dataset": self._dataset,
            "method": self._method,
            "front_end": isinstance(self._design, designs.Scattered),
            "design": self._design._asdict(),
            **cell,
        }

    def prefix_prior(self) -> dict[str, Any]:
        """It touches none of the n examples, so a design may be explored with it."""

        def compute() -> dict[str, Any]:
            model = self._kind().model()
            error = model_engine.exact_risk(Classifier(model), self._examples("test"))
            return {"weights": model.get_weights(), "test_error": error}

        return self._space.cached("record_prior", self._key, compute)

    def _certify(self, weights: list[np.ndarray] | None, delta: float) -> dict[str, Any]:
        kind = self._kind()
        prior = kind.model() if weights is None else copy_model(kind.start)
        if weights:
            prior.set_weights(weights)
        result = certify_training(kind, prior, Terms(delta, kind.seed), Reading(), self._explored())
        network, gaussian = result.posterior.network, result.posterior.stored.gaussian
        network.keep_features(test := self._examples("test"))
        plan, rng = model_engine.head_plan(network, len(test)), self._space.random("test")
        (found,) = model_engine.estimate(model_engine.gibbs(network, [gaussian], plan, rng), test)
        errors = {
            "gibbs": found.risk,
            "deterministic": model_engine.risk_at(network, network.mean, test),
        }
        points = [
            {
                "empirical_risk": certificate.empirical_risk,
                "published_bound": None,
                "certificate": certificate.to_dict(),
                "test_error": errors[certificate.classifier],
            }
            for certificate in sorted(result.certificates, key=lambda c: c.classifier != "gibbs")
        ]
        kept = {name: result.details[name] for name in ("examples", "training")}
        return {"points": points, "warnings": result.warnings, **kept}

    def _explored(self) -> list[str]:
        same = self._space.seed == 0 and self._settings.size >= len(self._images.y_train)
        return [EXPLORED, *[SAME_PREFIX if same else OTHER_PREFIX] * (self._method == "prefix")]

    def _kind(self) -> InitialPrior:
        examples = self._examples("train")
        shape = examples.specs[0].shape
        model = designs.build(self._corpus, self._method, shape, self._settings.scale)
        # The standard data sets were not oversampled.
        return prepare(Classifier(model), examples, self._options, self._space.seed, INDEPENDENT)

    def _examples(self, split: str) -> Examples:
        pixels, y = (getattr(self._images, f"{part}_{split}") for part in "xy")
        spec = InputSpec("image", (*pixels.shape[1:], 1)[:3], "float32")
        rows = np.arange(min(len(y), self._settings.size))
        return Examples([pixels], [spec], y.astype(np.int32), rows, 255.0)
