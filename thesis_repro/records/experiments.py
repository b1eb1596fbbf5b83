"""This module trains and certifies each cell of the table of records."""

import dataclasses
import math

import numpy as np

from thesis_repro.certification.delta_plan import DRAWN_NETWORK, DeltaPlan
from thesis_repro.certification.learners.learner import Learner
from thesis_repro.certification.learners.prefix import PrefixLearner
from thesis_repro.certification.train import learner_named, result_of
from thesis_repro.data.duplicates import INDEPENDENT
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.errors import UserError
from thesis_repro.gibbs import keras_engine
from thesis_repro.lab.problems import corpus_of, images_of
from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks.backbone import is_installed
from thesis_repro.networks.graph.copying import copy_model
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.records import convnet, designs, picked_designs
from thesis_repro.records.cell import EARLIER, EXPLORED, examples_of
from thesis_repro.records.picked_cell import PickedCell
from thesis_repro.records.settings import Records
from thesis_repro.setting_fields import Confidence

SAME_PREFIX = "The design was also tried on this prefix."
OTHER_PREFIX = (
    "The design was also tried on the prefix of the full run with seed 0. That overlaps "
    "these n examples, and no union pays for it."
)


def records(space: Workspace) -> Result:
    """Return a series for each chosen cell, and the cells that lack an installed backbone."""
    cells = designs.cells_of(space.settings(Records))
    if not cells:
        raise UserError(
            "The table has no such cell: MNIST has no pretrained record, and CIFAR-10 has none in "
            "the row learnt_picked. Change --records_datasets or --records_methods."
        )
    runnable = [cell for cell in cells if is_installed() or "pretrained" not in cell[1]]
    if not runnable:
        # Only pretrained cells were asked for, and the backbone will say what to install.
        runnable = cells
    return {
        "series": space.map(lambda cell: _cell(space, *cell).series(), runnable),
        "left_out": [cell for cell in cells if cell not in runnable],
    }


def _cell(space: Workspace, dataset: str, method: str) -> "RecordCell | PickedCell":
    kind = PickedCell if method in picked_designs.DESIGNS else RecordCell
    return kind(space, dataset, method)


class RecordCell:
    """A cell of the table is one data set under one kind of prior."""

    def __init__(self, space: Workspace, dataset: str, method: str) -> None:
        self._space, self._dataset, self._method = space, dataset, method
        self._corpus, self._settings = corpus_of(dataset), space.settings(Records)
        self._images = images_of(space, self._corpus)
        design = designs.design_of(self._corpus, method)
        assert isinstance(design, designs.Design)
        self._design = designs.shrunk(design, self._settings.scale)
        self._options = designs.options_of(self._design, method)
        self._key = [self._images.digest, method, self._design, self._settings.size]

    def series(self) -> Result:
        """Return the cell's design and its certificates, the Gibbs one first."""
        delta, has_prefix = self._space.settings(Confidence).delta, self._has_prefix
        # With a prefix, the prior's own network is the deterministic one.
        draws = 0 if has_prefix else math.ceil(self._settings.scale * designs.DRAWS)
        claims = tuple(learner_named(self._options.prior_kind).claims)
        if draws:
            claims += (DRAWN_NETWORK,)
        terms = DeltaPlan(
            claims, delta, self._space.seed, draws, design=designs.SCORED[self._method]
        )
        # Only a prefix prior is slow enough to be a stage of its own.
        weights = self.prefix_prior()["weights"] if has_prefix else None
        key = [self._key, dataclasses.astuple(terms)]
        return {
            "dataset": self._dataset,
            "method": self._method,
            "front_end": bool(getattr(self._design, "front", None)),
            "design": self._design._asdict(),
            **self._space.cached("record", key, lambda: self._certify(weights, terms)),
        }

    def prefix_prior(self) -> Result:
        """Return the weights that are trained on the prefix, and their test error.

        This touches none of the n examples, so a design may be explored with it.
        """

        def compute() -> Result:
            kind = self._kind()
            assert isinstance(kind, PrefixLearner)
            if isinstance(self._design, convnet.Convolutional):
                model = copy_model(kind.start)
                convnet.train(model, self._design, kind.prefix, self._space.random("prior"))
            else:
                model = kind.prior_model()
            error = keras_engine.exact_risk(KerasPredictor(model), self._examples("test"))
            return {"weights": model.get_weights(), "test_error": error}

        return self._space.cached("record_prior", self._key, compute)

    @property
    def _has_prefix(self) -> bool:
        return self._options.prior_kind == "prefix"

    def _certify(self, weights: list[np.ndarray] | None, terms: DeltaPlan) -> Result:
        """Return the points of the certificates, each with its classifier's test error."""
        kind = self._kind()
        if weights is None:
            learnt = kind.learn(terms, InputFormat(), self._explored())
        else:
            assert isinstance(kind, PrefixLearner)
            prior = copy_model(kind.start)
            prior.set_weights(weights)
            learnt = kind.certify_prior(prior, terms, InputFormat(), self._explored())
        result = result_of(kind, learnt, terms, InputFormat())
        network, gaussian = result.posterior.network, result.posterior.stored.gaussian
        network.keep_features(test := self._examples("test"))
        plan, rng = keras_engine.head_plan(network, len(test)), self._space.random("test")
        (found,) = keras_engine.estimate(keras_engine.gibbs(network, [gaussian], plan, rng), test)
        errors = {
            "posterior": found.risk,
            "model": keras_engine.risk_at(network, network.mean, test),
        }
        if terms.draws:
            errors["draw"] = keras_engine.risk_at(
                network, network.read(result.networks["drawn"]), test
            )
        points = [
            {
                "empirical_risk": certificate.empirical_risk,
                "published_bound": None,
                "certificate": certificate.to_dict(),
                "test_error": errors[certificate.inputs["covers"]],
            }
            for certificate in sorted(result.certificates, key=lambda c: c.classifier != "gibbs")
        ]
        kept = {name: result.details[name] for name in ("examples", "training")}
        return {"points": points, "warnings": result.warnings, **kept}

    def _explored(self) -> list[str]:
        """Return the ledger's assumptions on how the design was found."""
        same = self._space.seed == 0 and self._settings.size >= len(self._images.y_train)
        assumptions = [EXPLORED]
        if self._has_prefix:
            assumptions.append(SAME_PREFIX if same else OTHER_PREFIX)
        if designs.SCORED[self._method] > 1:
            assumptions.append(EARLIER)
        return assumptions

    def _kind(self) -> Learner:
        """Return the learner that `train` would use for this cell."""
        examples = self._examples("train")
        shape = examples.specs[0].shape
        model = designs.build(self._design, self._method, shape)
        # The standard data sets were not oversampled.
        return learner_named(self._options.prior_kind)(
            KerasPredictor(model), examples, self._options, self._space.seed, INDEPENDENT
        )

    def _examples(self, split: str) -> Examples:
        has_backbone = isinstance(self._design, designs.Pretrained)
        return examples_of(self._images, split, self._settings.size, for_backbone=has_backbone)
