"""Check saved certificates by rules of this package's own, importing nothing that issues them.

`theorems` recomputes each bound from its ledger. `delta_audit`, `curves` and `figures` check that a
ledger pays for every choice, and `standing` that nothing else in its file contradicts it.
`evidence` measures its numbers again on the model and the data, and alone imports TensorFlow.
`evaluation` does all of that for a result of `evaluate`.
"""

from collections.abc import Iterator

from thesis_repro.certification.verify import curves, delta_audit, evaluation, figures
from thesis_repro.certification.verify.findings import FILE, Finding, Settled, Subjects
from thesis_repro.store.files import Document


def subjects_of(content: Document) -> Subjects:
    """Return the ledgers in a user's result, a figure or a table, under names for the reader."""
    if "evaluation" in content:
        return evaluation.subjects_of(content)
    if "certificates" in content:
        return delta_audit.subjects_of(content)
    if "risk_complexity" in content:
        return curves.subjects_of(content)
    if "overlay" in content:
        return {
            _within(figure, subject): ledgers
            for figure in content["overlay"]
            for subject, ledgers in subjects_of(figure).items()
        }
    return figures.subjects_of(content)


def check_ledgers(content: Document) -> Iterator[Finding]:
    """Yield the findings of every check that needs nothing but the file."""
    if "evaluation" in content:
        return evaluation.check(content)
    if "certificates" in content:
        return delta_audit.check(content)
    if "risk_complexity" in content:
        return curves.check(content)
    if "overlay" in content:
        return _check_overlay(content)
    return figures.check(content)


def _check_overlay(content: Document) -> Iterator[Finding]:
    """Yield the findings on each figure of an overlay, which is checked as if it were alone."""
    for figure in content["overlay"]:
        for finding in check_ledgers(figure):
            yield finding._replace(subject=_within(figure, finding.subject))
    scope = "Each figure of the overlay has a delta of its own. For all of them, add those up."
    yield Finding(FILE, None, Settled((), [scope]))


def _within(figure: Document, subject: str) -> str:
    """Return the report's name for a subject of one figure of an overlay."""
    return f"{figure['name']!r}/{subject}"
