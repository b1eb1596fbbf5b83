"""This package has one class for each theorem, and the registry that finds a ledger's theorem.

To add a theorem, subclass `Theorem` in a new file and list the class in `_THEOREMS`. Then state it
a second time in `certification/verify/theorems`, which may not import this package.
"""

from collections.abc import Mapping
from typing import Any

from thesis_repro.bounds.theorems.auc import Auc
from thesis_repro.bounds.theorems.base import Theorem
from thesis_repro.bounds.theorems.betting import Betting
from thesis_repro.bounds.theorems.compression import Compression
from thesis_repro.bounds.theorems.disagreement import Disagreement
from thesis_repro.bounds.theorems.holdout import Holdout
from thesis_repro.bounds.theorems.margin import Margin
from thesis_repro.bounds.theorems.one_draw import OneDraw
from thesis_repro.bounds.theorems.ordered_test import OrderedTest
from thesis_repro.bounds.theorems.pac_bayes import PacBayes
from thesis_repro.bounds.theorems.private_network import PrivateNetwork
from thesis_repro.bounds.theorems.private_prior import PrivatePrior

_THEOREMS: tuple[type[Theorem], ...] = (
    Auc,
    Compression,
    Disagreement,
    Holdout,
    Margin,
    OneDraw,
    OrderedTest,
    PacBayes,
    PrivateNetwork,
    PrivatePrior,
)


def theorem_for(method: str, classifier: str, inputs: Mapping[str, Any]) -> type[Theorem]:
    """Return the theorem that a ledger names, or raise ValueError if there is none."""
    for theorem in _THEOREMS:
        if (theorem.method, theorem.classifier) == (method, classifier):
            # Two theorems share this method. A ledger without the counts keeps the older one.
            return Betting if theorem is Holdout and "betting" in inputs else theorem
    raise ValueError(f"no theorem covers method {method!r} with a {classifier!r} classifier")
