"""The numbers that a hold-out theorem can bound."""

import numpy as np

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.data.duplicates import Sample


def bound_mean_loss(ledger: Ledger, sample: Sample, losses: np.ndarray) -> Certificate:
    """Return the certificate for the mean of these losses, which go by the rows of the arrays."""
    risk = float(sample.errors(lambda part: losses[part.rows].sum())) / sample.n
    return ledger.exact(risk, beside_gibbs=True)
