"""Say what the first bound would be on the user's word that equal rows are honest repeats."""

import dataclasses

import numpy as np

from thesis_repro.bounds.ledger import Ledger
from thesis_repro.data.duplicates import INDEPENDENT, Sample
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.metrics.quantities import bound_loss


def details_if_honest(
    ledger: Ledger, sample: Sample, scored: Scored, seed: int
) -> dict[str, float]:
    """Return the bound that `repeats="independent"` would prove, as a field of the result.

    It is no certificate. It is left out where the data speaks against that word.
    """
    if not could_be_honest(sample):
        return {}
    honest = dataclasses.replace(sample, repeats=INDEPENDENT)
    certificate = bound_loss(ledger, honest, scored.losses, seed)
    return {"bound_if_independent": certificate.bound}


def could_be_honest(sample: Sample) -> bool:
    """Tell whether a sample has copies that could be honest repeats, which are exact ones."""
    if not sample.has_copies or sample.is_seen_too_often or sample.examples.groups is not None:
        return False
    own = sample.examples.fingerprints
    seen = sample.seen.fingerprints if sample.seen else own[:0]
    exact_copies = len(own) - len(np.setdiff1d(own, seen))
    return bool(2 * exact_copies >= np.sum(sample.is_repeat | sample.is_seen))
