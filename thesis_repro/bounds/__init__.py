"""This package has the bounds as functions of numbers, and certificates with their ledgers.

Every bound is rounded up, and none is below the risk that was observed.
An argument that is out of range, or NaN, raises ValueError.

Any number may be an array or a list. The arguments then broadcast as in NumPy, and the result is
an array in which each element is exactly what those numbers alone would give.
"""

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.inequalities import (
    catoni_bound,
    holdout_bound,
    holdout_proves,
    master_bound,
    mcallester_bound,
    monte_carlo_bound,
)
from thesis_repro.bounds.kl import binary_kl, kl_inverse
from thesis_repro.bounds.margin import margin_bound
from thesis_repro.bounds.slides import (
    comparator_bound,
    gibbs_epsilon,
    lever_bound,
    private_prior_bound,
)
from thesis_repro.bounds.theorems.compression import compression_bound

__all__ = [
    "Certificate",
    "binary_kl",
    "catoni_bound",
    "comparator_bound",
    "compression_bound",
    "gibbs_epsilon",
    "holdout_bound",
    "holdout_proves",
    "kl_inverse",
    "lever_bound",
    "margin_bound",
    "master_bound",
    "mcallester_bound",
    "monte_carlo_bound",
    "private_prior_bound",
]
