"""Numbers in, numbers out: the bounds, and certificates with their ledgers. No TensorFlow."""

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.inequalities import (
    catoni_bound,
    holdout_bound,
    master_bound,
    mcallester_bound,
    monte_carlo_bound,
)
from thesis_repro.bounds.kl import binary_kl, kl_inverse

__all__ = [
    "Certificate",
    "binary_kl",
    "catoni_bound",
    "holdout_bound",
    "kl_inverse",
    "master_bound",
    "mcallester_bound",
    "monte_carlo_bound",
]
