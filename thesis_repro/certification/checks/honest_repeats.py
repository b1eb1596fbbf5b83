"""What the first bound would be on the user's word that equal rows are honest repeats."""

import dataclasses
from typing import Any

import numpy as np

from thesis_repro.bounds.ledger import Ledger
from thesis_repro.data.duplicates import INDEPENDENT, Sample
from thesis_repro.metrics.evaluation import Scored


def details_if_honest(ledger: Ledger, sample: Sample, scored: Scored) -> dict[str, Any]:
    """Return the bound that --repeats=independent would prove, as a field of the result.

    It is no certificate. It is left out where the data speaks against that word, and where most of
    the copies are only near ones, which honest repeats are not.
    """
    if not sample.has_copies or sample.is_seen_too_often or sample.examples.groups is not None:
        return {}
    own = sample.examples.fingerprints
    seen = sample.seen.fingerprints if sample.seen else own[:0]
    exact_copies = len(own) - len(np.setdiff1d(own, seen))
    if 2 * exact_copies < np.sum(sample.is_repeat | sample.is_seen):
        return {}
    honest = dataclasses.replace(sample, repeats=INDEPENDENT)
    certificate = dataclasses.replace(ledger, n=honest.n).exact(
        scored.risk(honest), beside_gibbs=True
    )
    return {"bound_if_independent": certificate.bound}
