"""This module says what a metric provides, and finds one by its name."""

import abc
import dataclasses
import pkgutil
from collections.abc import Sequence
from typing import ClassVar, Literal

from thesis_repro.errors import UserError, quoted
from thesis_repro.metrics.evaluation import Output
from thesis_repro.metrics.loss import LOSSES, Loss
from thesis_repro.metrics.outcomes import Outcomes
from thesis_repro.metrics.quantities import Quantity
from thesis_repro.wording import argument

# For each name that `metrics` and `require` take, its subclass of `Metric`. Any loss is one too.
METRICS = {
    "error": "thesis_repro.metrics.mean_losses:Error",
    "precision": "thesis_repro.metrics.rates:Precision",
    "recall": "thesis_repro.metrics.rates:Recall",
    "specificity": "thesis_repro.metrics.rates:Specificity",
    "f1": "thesis_repro.metrics.rates:F1",
    "auc": "thesis_repro.metrics.auc:Auc",
    "balanced_accuracy": "thesis_repro.metrics.over_classes:BalancedAccuracy",
    "macro_f1": "thesis_repro.metrics.over_classes:MacroF1",
    "brier": "thesis_repro.metrics.mean_losses:Brier",
    "error_change": "thesis_repro.metrics.mean_losses:ErrorChange",
    "error_at_mix": "thesis_repro.metrics.over_classes:ErrorAtMix",
    "precision_at_mix": "thesis_repro.metrics.over_classes:PrecisionAtMix",
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Metric(abc.ABC):
    """A metric is a formula in some quantities, each of which has a theorem that bounds it.

    The formula must never improve when a quantity grows. Its value at their upper bounds is then
    a guarantee. The metric's share of delta is divided equally among the quantities.

    Attributes:
        name: Its name as the user wrote it.
        loss: The loss that it is about, or else the call's.
        classes: The names of the classes, in the order of the predictor's scores.
        label: The class that it is about, if it `is_about_one_class`.
        class_mix: A share for each class, if the user gave them.
        higher_is_better: Whether its guarantee is a lower limit, and not an upper one.
        is_about_one_class: Whether it needs a class, as precision does. That is the positive
            class, unless a colon names another, as in `precision:cat`.
        reads: What it needs from the predictor. Only decisions depend on a threshold.
        improves_with: Which thresholds are better for it, if either are: "higher" or "lower".
        is_monotone: Whether that holds at every step, and not only as a trend.
    """

    name: str
    loss: Loss
    classes: Sequence[str] = ()
    label: int = 0
    class_mix: Sequence[float] = ()

    higher_is_better: ClassVar[bool] = True
    is_about_one_class: ClassVar[bool] = False
    reads: ClassVar[Output] = "decisions"
    improves_with: ClassVar[Literal["higher", "lower"] | None] = None
    is_monotone: ClassVar[bool] = False

    @abc.abstractmethod
    def quantities(self, outcomes: Outcomes) -> Sequence[Quantity]:
        """Return one quantity for each of `parts`."""

    @abc.abstractmethod
    def value(self, shortfalls: Sequence[float]) -> float:
        """Return the metric's value if its quantities have these values."""

    @property
    def parts(self) -> Sequence[str]:
        """These are the names of its quantities. There is one unnamed quantity by default."""
        return [""]

    @property
    def words(self) -> str:
        """The summary describes the metric in these words."""
        return "a metric that has no description"

    @property
    def unit(self) -> str:
        """The summary shows a value in per cent if this is "%", and else as a plain number."""
        return "%"

    @property
    def measured_loss(self) -> Loss | None:
        """This is the loss that it reads from `Outcomes.losses`, if it reads one."""
        return None

    @property
    def is_one_rate(self) -> bool:
        """This says whether, without groups, its only quantity is a `Rate`."""
        return False

    @property
    def allows_groups(self) -> bool:
        """This says whether a theorem covers it where rows come in groups. None covers a ratio."""
        return False

    @property
    def worst_and_best(self) -> tuple[float, float]:
        """These are the ends of the metric's range."""
        count = len(self.parts)
        return self.value([1.0] * count), self.value([0.0] * count)


def metric_kind(name: str) -> type[Metric]:
    """Return the class of the metric with this name, which may end in a colon and a parameter."""
    stem, colon, _ = name.partition(":")
    if stem in LOSSES:
        stem, colon = "error", ""
    if stem not in METRICS:
        losses = [each for each in LOSSES if each != "zero_one"]
        raise UserError(
            f"{quoted(name)} is not a known metric. {argument('metrics')} takes "
            f"{', '.join(METRICS)}, and the losses {', '.join(losses)}."
        )
    kind: type[Metric] = pkgutil.resolve_name(METRICS[stem])
    if colon and not kind.is_about_one_class:
        raise UserError(f"The metric {stem} takes nothing after a colon.")
    return kind
