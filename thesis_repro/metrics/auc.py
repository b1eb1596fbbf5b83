"""This module has the area under the ROC curve."""

from collections.abc import Sequence

from thesis_repro.metrics.metric import Metric
from thesis_repro.metrics.outcomes import Outcomes
from thesis_repro.metrics.quantities import Misranking


class Auc(Metric):
    """The AUC is the chance that a positive example outscores a negative one. A tie is a half."""

    is_about_one_class = True
    reads = "scores"

    def quantities(self, outcomes: Outcomes) -> Sequence[Misranking]:
        """Return the share of pairs that are in the wrong order."""
        return [Misranking(outcomes.confidences[:, self.label], outcomes.is_of(self.label))]

    def value(self, shortfalls: Sequence[float]) -> float:
        """Return the share of pairs that are in the right order."""
        return 1 - shortfalls[0]

    @property
    def words(self) -> str:
        """The summary describes the metric in these words."""
        name = self.classes[self.label]
        return f"the chance that an example of {name!r} scores higher than another example"
