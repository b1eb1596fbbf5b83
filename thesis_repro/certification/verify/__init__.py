"""Checks certificates by rules of its own: it imports nothing that issues them.

Only `evidence` and `recount` import TensorFlow.
"""

from collections.abc import Iterator
from typing import Any

from thesis_repro.certification.verify import delta_audit, figures
from thesis_repro.certification.verify.findings import Finding, Subjects


def subjects_of(content: dict[str, Any]) -> Subjects:
    """The ledgers of `certify` or `train`, or of a figure or table, under names for the reader."""
    return (delta_audit if "certificates" in content else figures).subjects_of(content)


def check_ledgers(content: dict[str, Any]) -> Iterator[Finding]:
    """All that the file alone can show."""
    return (delta_audit if "certificates" in content else figures).check(content)
