"""Check saved certificates by rules of this package's own, importing nothing that issues them.

`theorems` recomputes each bound from its ledger. `delta_audit` and `figures` check that a ledger
pays for every choice, and `standing` that nothing else in its file contradicts it. `evidence`
measures the ledger's numbers again on the model and the data, and alone imports TensorFlow.
`evaluation` does all of that for a result of `evaluate`.
"""

from collections.abc import Iterator

from thesis_repro.certification.verify import delta_audit, evaluation, figures
from thesis_repro.certification.verify.findings import Finding, Subjects
from thesis_repro.store.files import Document


def subjects_of(content: Document) -> Subjects:
    """Return the ledgers in a user's result, a figure or a table, under names for the reader."""
    if "evaluation" in content:
        return evaluation.subjects_of(content)
    if "certificates" in content:
        return delta_audit.subjects_of(content)
    return figures.subjects_of(content)


def check_ledgers(content: Document) -> Iterator[Finding]:
    """Yield the findings of every check that needs nothing but the file."""
    if "evaluation" in content:
        return evaluation.check(content)
    if "certificates" in content:
        return delta_audit.check(content)
    return figures.check(content)
