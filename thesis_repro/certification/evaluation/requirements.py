"""This module reads requirements such as "recall>=0.6", and says whether a guarantee meets one."""

import dataclasses
import decimal
import math
import operator
import re
from collections.abc import Iterable

from thesis_repro.errors import UserError, quoted
from thesis_repro.metrics.metric import Metric
from thesis_repro.wording import argument

_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_FORM = re.compile(
    r"(?P<subject>.+?)\s*(?P<sign>[<>]=?)\s*"
    r"(?P<limit>[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)\s*(?P<percent>%?)"
)
# A slice is named in square brackets. Those of a matrix of costs are no such name.
_SLICE = re.compile(r"(?P<metric>[^\[]*[^\[:]|costs:\[\[[^a-z]*?\]\])\[(?P<slice>.*)\]")


@dataclasses.dataclass(frozen=True)
class Requirement:
    """A requirement is a limit that a metric's guarantee must meet.

    Attributes:
        text: The requirement as the user wrote it.
        metric: The name of its metric.
        slice: The one slice that it is about, or None for the whole and for every slice.
        sign: How the guarantee must compare with the limit, such as ">=".
        limit: The limit, in the metric's units.
    """

    text: str
    metric: str
    slice: str | None
    sign: str
    limit: float

    def is_met_by(self, value: float) -> bool:
        """Tell whether this value of the metric meets the requirement."""
        return bool(_COMPARISONS[self.sign](value, self.limit))

    def require_sensible(self, metric: Metric) -> None:
        """Refuse a requirement that points the wrong way, or that no guarantee could decide."""
        if metric.higher_is_better != self.sign.startswith(">"):
            kind, sign = ("higher", ">=") if metric.higher_is_better else ("lower", "<=")
            raise UserError(
                f"The requirement {quoted(self.text)} points the wrong way. A {kind} {self.metric} "
                f"is better, so write {self.metric}{sign}{self.limit:g}."
            )
        worst, best = metric.worst_and_best
        if self.is_met_by(worst) or not self.is_met_by(best) or self.limit == best:
            which = "Every model meets" if self.is_met_by(worst) else "No sample can prove"
            low, high = sorted((worst, best))
            example = ", as 0.05 is for 5%" if metric.unit == "%" else ""
            raise UserError(
                f"{which} the requirement {quoted(self.text)}. Give a limit between {low:g} and "
                f"{high:g}{example}."
            )

    def level(self, metric: Metric) -> float:
        """Return the largest value of a metric's one quantity at which this is still met."""
        met, unmet = 0.0, 1.0
        while math.nextafter(met, 1) < unmet:
            middle = (met + unmet) / 2
            if self.is_met_by(metric.value([middle])):
                met = middle
            else:
                unmet = middle
        return met


def requirements_from(given: str | Iterable[str] | None) -> list[Requirement]:
    """Return the requirements in the argument `require`, each of them once."""
    if given is None:
        return []
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    found: dict[Requirement, Requirement] = {}
    for requirement in map(_parsed, texts):
        found.setdefault(dataclasses.replace(requirement, text=""), requirement)
    return list(found.values())


def _parsed(text: object) -> Requirement:
    match = _FORM.fullmatch(text.strip()) if isinstance(text, str) else None
    if not match:
        raise UserError(
            f"{argument('require')} has {quoted(text)}, which cannot be read. Write a metric, a "
            "sign and a limit, as in 'recall>=0.6' or 'error[north]<=8%'. In a shell, keep the "
            "quotes around it."
        )
    limit = float(match["limit"])
    if match["percent"]:
        # In binary, 57.7 / 100 is not the float that 0.577 is.
        limit = float(decimal.Decimal(repr(limit)) / 100)
    sliced = _SLICE.fullmatch(match["subject"])
    metric, slice_name = (sliced["metric"], sliced["slice"]) if sliced else (match["subject"], None)
    return Requirement(match[0], metric.strip(), slice_name, match["sign"], limit)
