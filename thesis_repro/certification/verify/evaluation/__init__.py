"""Check a result of `evaluate`, by the rules of docs/metric-theorems.md.

`declared` reads what the call says that it asked for, and `formulas` and `thresholds` state the
metrics and the grid a second time. From those, `ledgers` checks each certificate's theorem and its
share of delta, and `rows` the table and the verdicts. `evidence` and `recount` count every number
again on the model and the data. They are imported only when that is asked for.
"""

from collections.abc import Iterator

from thesis_repro.certification.verify import theorems
from thesis_repro.certification.verify.evaluation import ledgers, rows
from thesis_repro.certification.verify.evaluation.declared import (
    Declared,
    attempt_on_ledger,
    check_declaration,
    subject_of,
)
from thesis_repro.certification.verify.findings import FILE, Finding, Settled, Subjects, attempt
from thesis_repro.store.files import Document


def subjects_of(content: Document) -> Subjects:
    """Return the ledgers of each metric, so that the report has no line for each of them."""
    subjects: Subjects = {}
    for ledger in content["certificates"]:
        subjects.setdefault(subject_of(ledger), []).append(ledger)
    return subjects


def check(content: Document) -> Iterator[Finding]:
    """Yield the findings of every check that needs nothing but the file."""
    for check_file in (check_declaration, rows.check_complete):
        finding = attempt(FILE, check_file, content)
        yield finding
        if finding.failure:
            return  # the other checks would have nothing sound to compare with
    declared = Declared(content)
    for number, ledger in enumerate(content["certificates"], 1):
        yield attempt_on_ledger(number, ledger, theorems.check_bound, ledger)
        yield attempt_on_ledger(number, ledger, ledgers.check_ledger, ledger, declared)
    for row in content["evaluation"]["rows"]:
        yield attempt(FILE, rows.check_row, row, declared)
    yield attempt(FILE, rows.check_verdicts, declared)
    yield Finding(FILE, None, _settled_by_all(declared))


def _settled_by_all(declared: Declared) -> Settled:
    """Return what the checks on the rows have settled together, and what none of them can see."""
    on_trust = [
        (
            "No metric or requirement was removed from the file, and no other run was tried and "
            "discarded."
        )
    ]
    unknown = [metric.name for metric in declared.metrics.values() if not metric.formula]
    if not unknown:
        return Settled(["evaluation.rows"], on_trust)
    on_trust.append(
        f"`verify` has no formula for {', '.join(unknown)}. The bounds and their shares of delta "
        "are checked, but not what they count, or how the rows follow from them."
    )
    return Settled((), on_trust)
