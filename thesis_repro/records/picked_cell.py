"""This module trains and certifies the cells of the records that learn from picked examples."""

import dataclasses

import keras

from thesis_repro.certification.delta_plan import DeltaPlan
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.certification.learners.picked import PickedLearner, PickingRecipe
from thesis_repro.certification.learners.picked_head import KERNEL
from thesis_repro.certification.train import result_of
from thesis_repro.data.duplicates import INDEPENDENT
from thesis_repro.data.examples import Examples
from thesis_repro.data.input_format import InputFormat
from thesis_repro.gibbs import keras_engine
from thesis_repro.lab.problems import corpus_of, images_of
from thesis_repro.lab.results import Result
from thesis_repro.lab.workspace import Workspace
from thesis_repro.picking.candidates import Candidates
from thesis_repro.picking.kernel_head import KernelSettings
from thesis_repro.picking.kernel_network import KernelNetworkStudent
from thesis_repro.picking.loop import Student
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.records import designs, picked_designs
from thesis_repro.records.cell import EARLIER, EXPLORED, examples_of
from thesis_repro.records.picked_convnet import ConvnetStudent
from thesis_repro.records.picked_designs import KernelOnPicks, PickedDesign
from thesis_repro.records.settings import Records
from thesis_repro.setting_fields import Confidence

OTHER_ROWS = (
    "Other rows of the records had been scored on this data set, and this design borrows parts of "
    "theirs. Their scores are assumed not to have shaped it."
)


class PickedCell:
    """This cell of the table is one data set, learnt from its picked examples in one way."""

    def __init__(self, space: Workspace, dataset: str, method: str) -> None:
        self._space, self._dataset, self._method = space, dataset, method
        corpus, settings = corpus_of(dataset), space.settings(Records)
        self._images, self._size = images_of(space, corpus), settings.size
        self._design = picked_designs.shrunk(picked_designs.DESIGNS[method][corpus], settings.scale)

    def series(self) -> Result:
        """Return the cell's design and its one certificate."""
        delta, scored = self._space.settings(Confidence).delta, designs.SCORED[self._method]
        plan = DeltaPlan(PickedLearner.claims, delta, self._space.seed, design=scored)
        key = [self._images.digest, self._design, self._size, dataclasses.astuple(plan)]
        return {
            "dataset": self._dataset,
            "method": self._method,
            "front_end": bool(getattr(self._design, "front", None)),
            "design": self._design._asdict(),
            **self._space.cached("picked_record", key, lambda: self._certify(plan)),
        }

    def _certify(self, plan: DeltaPlan) -> Result:
        """Return the certificate's point, with its network's test error."""
        learner = DesignedLearner(self._design, self._examples("train"), plan.seed)
        assumptions = [EXPLORED, OTHER_ROWS]
        if plan.design > 1:
            assumptions.append(EARLIER)
        learnt = learner.learn(plan, InputFormat(), assumptions)
        result = result_of(learner, learnt, plan, InputFormat())
        (certificate,) = result.certificates
        point = {
            "empirical_risk": certificate.empirical_risk,
            "published_bound": None,
            "certificate": certificate.to_dict(),
            "test_error": keras_engine.exact_risk(learnt.model, self._examples("test")),
        }
        kept = {name: result.details[name] for name in ("examples", "training")}
        return {"points": [point], "warnings": result.warnings, **kept}

    def _examples(self, split: str) -> Examples:
        has_backbone = bool(getattr(self._design, "source", None))
        return examples_of(self._images, split, self._size, for_backbone=has_backbone)


class DesignedLearner(PickedLearner):
    """This is `train`'s learner from picks, with a design's student and schedule."""

    def __init__(self, design: PickedDesign, examples: Examples, seed: int) -> None:
        """Build the design's model for these examples. Nothing is trained or scored yet."""
        self._design = design
        given = KerasPredictor(picked_designs.build(design, examples.specs[0].shape))
        # The standard data sets were not oversampled.
        super().__init__(given, examples, TrainingOptions("picked"), seed, INDEPENDENT)

    def recipe(self) -> PickingRecipe:
        """Return the design's way to pick."""
        student = KERNEL if isinstance(self._design, KernelOnPicks) else "convnet"
        schedule = picked_designs.schedule_of(self._design, self.sample.n)
        return PickingRecipe(student, "worst_first", schedule)

    def student(self, candidates: Candidates) -> Student[keras.Model]:
        """Return what learns from the picks."""
        if isinstance(self._design, KernelOnPicks):
            settings = KernelSettings(**self._design.kernel)
            return KernelNetworkStudent(KerasPredictor(self.start), candidates, settings)
        return ConvnetStudent(self.start, self._design.training, candidates)
