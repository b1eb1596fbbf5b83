"""Read the record of `evaluate` into rows, each with one metric in one slice and its verdicts."""

import collections
import dataclasses
from collections.abc import Sequence
from decimal import Decimal

from thesis_repro.store.files import Document
from thesis_repro.summary.release.amounts import Scale
from thesis_repro.summary.user_text import printable

WHOLE = "all"


@dataclasses.dataclass(frozen=True)
class Check:
    """A check is the verdict on one requirement in one row.

    Attributes:
        requirement: The requirement as the user wrote it.
        limit: Its limit, in the unit in which the metric is printed.
        is_strict: Whether the limit itself is not good enough.
        is_met: Whether it is proved.
        more_examples: If not, about how many more examples would prove it, where any number would.
    """

    requirement: str
    limit: Decimal
    is_strict: bool
    is_met: bool
    more_examples: int | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Row:
    """A row has one metric in one slice. Its names are printable and its numbers are rounded.

    Attributes:
        metric: The name of the metric.
        family: That name without its class, so that the recalls of all classes share one.
        meaning: What the metric means, in words.
        slice: The name of the slice.
        scale: How the metric's values are written.
        observed: Its value on the test set, or None if the examples for it are missing.
        guaranteed: The proved limit.
        n: How many independent examples that rests on.
        checks: The verdict on each requirement that applies here.
        is_proved_at_limit: Whether the guarantee is only the level of a test at a chosen threshold.
    """

    metric: str
    family: str
    meaning: str
    slice: str
    scale: Scale
    observed: Decimal | None
    guaranteed: Decimal
    n: int
    checks: Sequence[Check]
    is_proved_at_limit: bool

    @property
    def has_failed(self) -> bool:
        """This says whether some requirement is not proved here."""
        return not all(check.is_met for check in self.checks)

    @property
    def observed_text(self) -> str:
        """This is the observed value with its unit."""
        return "not measured" if self.observed is None else self.scale.text(self.observed)

    @property
    def guaranteed_text(self) -> str:
        """This is the guarantee, such as "at least 80.0%"."""
        # A guarantee just beyond a strict limit is rounded onto it, and must still look proved.
        is_strict = any(
            check.is_strict and check.is_met and check.limit == self.guaranteed
            for check in self.checks
        )
        return f"{self.scale.relation(is_strict=is_strict)} {self.scale.text(self.guaranteed)}"

    def required_text(self, check: Check) -> str:
        """Return what a requirement asks for, such as "at least 80%"."""
        return f"{self.scale.relation(is_strict=check.is_strict)} {self.scale.text(check.limit)}"

    def falls_short(self, check: Check) -> bool:
        """Tell whether even the observed value is worse than a requirement's limit."""
        merit = self.scale.merit
        return self.observed is not None and merit(self.observed) < merit(check.limit)


def rows_of(record: Document) -> list[Row]:
    """Return a row for each metric in each slice, in the order of the record."""
    evaluation = record["evaluation"]
    metrics = {metric["name"]: metric for metric in evaluation["metrics"]}
    scales = {name: _scale_of(metric) for name, metric in metrics.items()}
    checks_by_row = _checks_by_row(evaluation, scales)
    rows = []
    for row in evaluation["rows"]:
        name = row["metric"]
        checks = checks_by_row.get((name, row["slice"]), [])
        limits = [check.limit for check in checks]
        observed, guaranteed = scales[name].for_reader(row["observed"], row["guaranteed"], limits)
        ledgers = [record["certificates"][place] for place in row["certificates"]]
        tightest = min(ledgers, key=lambda ledger: ledger["bound"])
        is_about_one_class = metrics[name]["label"] is not None
        rows.append(
            Row(
                metric=printable(name),
                family=name.partition(":")[0] if is_about_one_class else name,
                meaning=printable(metrics[name]["words"]),
                slice=printable(row["slice"]),
                scale=scales[name],
                observed=observed,
                guaranteed=guaranteed,
                n=row["n"],
                checks=checks,
                is_proved_at_limit=tightest["method"] == "ordered_test",
            )
        )
    return rows


def has_slices(rows: Sequence[Row]) -> bool:
    """Tell whether any row is about less than the whole test set."""
    return any(row.slice != WHOLE for row in rows)


def worst_first(rows: Sequence[Row]) -> list[Row]:
    """Return rows of one scale in the order in which they need a reader's attention.

    Those that fail come first, led by those that more examples would not mend. A row without
    examples has the weakest guarantee but says nothing of the model, so it comes after its like.
    """

    def rank(row: Row) -> tuple[bool, bool, bool, Decimal]:
        falls_short = any(row.falls_short(check) for check in row.checks)
        merit = row.scale.merit(row.guaranteed)
        return not row.has_failed, not falls_short, row.observed is None, merit

    return sorted(rows, key=rank)


def _scale_of(metric: Document) -> Scale:
    return Scale(metric["unit"], metric["higher_is_better"], metric["name"] == "error_change")


def _checks_by_row(
    evaluation: Document, scales: dict[str, Scale]
) -> dict[tuple[str, str], list[Check]]:
    requirements = {each["text"]: each for each in evaluation["requirements"]}
    checks = collections.defaultdict(list)
    for verdict in evaluation["verdicts"]:
        requirement = requirements[verdict["requirement"]]
        check = Check(
            requirement=requirement["text"],
            limit=scales[requirement["metric"]].amount(requirement["limit"]),
            is_strict="=" not in requirement["sign"],
            is_met=verdict["met"],
            more_examples=verdict["more_examples"],
        )
        checks[requirement["metric"], verdict["slice"]].append(check)
    return checks
