"""Learn the head on fixed features from picked examples, as a Gaussian kernel on each pick."""

import math

import keras
import numpy as np

from thesis_repro.certification.learners.picked import STOPS, PickedLearner, PickingRecipe
from thesis_repro.data.labels import CLASSES
from thesis_repro.networks.backbone import Backbone
from thesis_repro.networks.scattering import Scattering2D
from thesis_repro.picking.candidates import Candidates
from thesis_repro.picking.kernel_head import most_centres
from thesis_repro.picking.kernel_network import KernelNetworkStudent
from thesis_repro.picking.loop import Student
from thesis_repro.picking.schedule import Schedule
from thesis_repro.predictors.keras_model import KerasPredictor

KERNEL = "kernel"
_GROWTH, _MOST_AT_FIRST = 0.03, 300


def is_head_on_features(network: KerasPredictor) -> bool:
    """Tell whether a model's only weights are a last Dense layer, on a backbone or a scattering."""
    graph, last = network.graph, network.model.layers[-1]
    has_features = any(isinstance(layer, Backbone | Scattering2D) for layer in graph.layers)
    is_alone = len(graph.weighted) == 1 and graph.weighted[0] is last and not graph.vocabularies
    return has_features and is_alone and type(last) is keras.layers.Dense and last.trainable


class PickedHeadLearner(PickedLearner):
    """This learner may put a kernel head in place of a last Dense layer on fixed features."""

    def recipe(self) -> PickingRecipe:
        """Return the way to pick for a kernel head, if one suits the call."""
        if not self._suits_kernel():
            return super().recipe()
        n = self.sample.n
        # The first round is picked by lot, and sets how the features are whitened.
        first = int(np.clip(n // 200, 2 * self.given.classes, _MOST_AT_FIRST))
        schedule = Schedule.growing(
            first=first,
            least=math.ceil(math.sqrt(n) / 40),
            growth=_GROWTH,
            earliest=first,
            most=min(math.ceil(n / 2), most_centres(n)),
            stop_count=STOPS,
        )
        return PickingRecipe(KERNEL, "worst_first", schedule)

    def student(self, candidates: Candidates) -> Student[keras.Model]:
        """Return what learns from the picks."""
        if not self._suits_kernel():
            return super().student(candidates)
        return KernelNetworkStudent(KerasPredictor(self.start, loss=self.loss), candidates)

    def _suits_kernel(self) -> bool:
        """Tell whether the call is for plain classes, and leaves room for a tenth to be picked."""
        options, n = self.options, self.sample.n
        wants_descent = options.epochs or options.rate or self.loss.class_weights
        is_plain = self.loss.task == CLASSES and self.examples.groups is None and not self.prefix
        return is_plain and not wants_descent and most_centres(n) >= n / 10
