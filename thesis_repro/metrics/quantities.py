"""This module has the three kinds of number that a hold-out theorem can bound.

Each is a shortfall from 0 to 1, so that lower is better and its certificate is an upper bound. A
metric is a formula in one or more of them. Their arrays go by the rows of the examples' arrays, so
that one quantity serves the whole sample and each of its slices.
"""

import abc
import dataclasses
import operator

import numpy as np

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.theorems.betting import Betting
from thesis_repro.bounds.theorems.holdout import has_binary_loss
from thesis_repro.bounds.unions import Union
from thesis_repro.data.duplicates import Sample
from thesis_repro.store.hashing import digest_json

# A sample, with a loss for each row of its examples' arrays.
Measured = tuple[Sample, np.ndarray]


class Quantity(abc.ABC):
    """A quantity can be measured on a sample, and knows the theorem that bounds it."""

    @abc.abstractmethod
    def observed(self, sample: Sample) -> float | None:
        """Return its plain value over all the sample's rows, or None if no row bears on it."""

    @abc.abstractmethod
    def bound(self, ledger: Ledger, sample: Sample, seed: int) -> Certificate:
        """Return its certificate, with the ledger's share of delta. Copies cannot lower it."""


@dataclasses.dataclass(frozen=True)
class Rate(Quantity):
    """A rate is the share of failures among the rows that meet a condition.

    Given how many rows meet the condition, the number of failures is binomial.

    Attributes:
        among: Whether each row meets the condition.
        fails: Whether each row is a failure.
    """

    among: np.ndarray
    fails: np.ndarray

    def observed(self, sample: Sample) -> float | None:
        """Return the share of failures, or None if no row meets the condition."""
        rows = sample.examples.rows
        among = self.among[rows]
        if not among.any():
            return None
        return np.count_nonzero(among & self.fails[rows]) / np.count_nonzero(among)

    def bound(self, ledger: Ledger, sample: Sample, seed: int) -> Certificate:
        """Return the exact binomial bound."""
        rows = sample.examples.rows
        failures, n = Rate(self.among[rows], self.fails[rows]).counts(repeats_in(sample))
        return dataclasses.replace(ledger, n=n).exact(failures / n if n else 0.0)

    def counts(self, is_repeat: np.ndarray, weights: np.ndarray | None = None) -> tuple[int, int]:
        """Return the failures and the trials, counted so that copies cannot lower the rate.

        The trials are the distinct rows. The failures are theirs, or as many as the rate over all
        the rows would give, whichever is more.

        Args:
            is_repeat: Whether each row is a further copy of another.
            weights: How many equal rows each row stands for. By default it is one.
        """

        def count(rows: np.ndarray) -> int:
            return int(np.count_nonzero(rows) if weights is None else weights[rows].sum())

        failures = self.among & self.fails
        n = count(self.among & ~is_repeat)
        if not n:
            return 0, 0
        scaled = -(-count(failures) * n // count(self.among))  # rounded up, in whole numbers
        return max(count(failures & ~is_repeat), scaled), n


@dataclasses.dataclass(frozen=True)
class MeanLoss(Quantity):
    """This is the mean of a loss from 0 to 1, over the rows or else over their groups."""

    losses: np.ndarray

    def observed(self, sample: Sample) -> float | None:
        """Return the mean loss, or None if the sample is empty."""
        losses = sample.readings(self.losses)["all"]
        return float(losses.mean()) if len(losses) else None

    def bound(self, ledger: Ledger, sample: Sample, seed: int) -> Certificate:
        """Return the bound by betting, for the reading of the copies that makes it largest."""
        order = _order_of_bets(ledger, seed)
        certificates = [
            dataclasses.replace(ledger, n=len(losses)).adding(reading=name).graded(losses, order)
            for name, losses in sample.readings(self.losses).items()
        ]
        return max(certificates, key=lambda certificate: certificate.bound)


@dataclasses.dataclass(frozen=True)
class Misranking(Quantity):
    """This is 1 - AUC: how often a negative example outscores a positive one. A tie is a half.

    Attributes:
        scores: Each row's score. A NaN is on the wrong side of every other row.
        is_positive: Whether each row is of the positive class.
    """

    scores: np.ndarray
    is_positive: np.ndarray
    # The bound needs the observed share again, and each costs a sort.
    _observed: dict[Sample, float | None] = dataclasses.field(default_factory=dict, init=False)

    def observed(self, sample: Sample) -> float | None:
        """Return the share of misranked pairs, or None if one of the classes has no row."""
        if sample not in self._observed:
            self._observed[sample] = self.share_among(sample.examples.rows)
        return self._observed[sample]

    def bound(self, ledger: Ledger, sample: Sample, seed: int) -> Certificate:
        """Return Hoeffding's bound, from the distinct rows of the rarer class."""
        rows = sample.examples.rows
        distinct = rows[~repeats_in(sample)]
        shortfall = self.observed(sample) or 0.0
        if len(distinct) < len(rows):
            shortfall = max(shortfall, self.share_among(distinct) or 0.0)
        positives = int(self.is_positive[distinct].sum())
        return dataclasses.replace(ledger, n=len(distinct)).auc(
            shortfall, positives=positives, negatives=len(distinct) - positives
        )

    def share_among(self, rows: np.ndarray) -> float | None:
        """Return the share of misranked pairs among these rows, or None if there is no pair."""
        scores, is_positive = self.scores[rows], self.is_positive[rows]
        pairs = int(is_positive.sum()) * int((~is_positive).sum())
        if not pairs:
            return None
        is_known = ~np.isnan(scores)
        positives = np.sort(scores[is_positive & is_known])
        negatives = np.sort(scores[~is_positive & is_known])
        # Each pair in the right order is counted twice, and each tie once.
        below = int(np.searchsorted(negatives, positives, "left").sum())
        not_above = int(np.searchsorted(negatives, positives, "right").sum())
        return (2 * pairs - below - not_above) / (2 * pairs)


def bound_loss(ledger: Ledger, sample: Sample, losses: np.ndarray, seed: int) -> Certificate:
    """Return the certificate for the mean of the ledger's loss, by the theorem for its kind.

    A held-out loss gets the binomial bound if it is always 0 or 1, and otherwise betting. After
    DP-SGD the examples are not held out, and the ledger has a theorem of its own.
    """
    if not (ledger.mechanism or has_binary_loss(ledger.inputs)):
        return MeanLoss(losses).bound(ledger, sample, seed)
    total = float(sample.errors(lambda part: losses[part.rows].sum()))
    return dataclasses.replace(ledger, n=sample.n).exact(total / sample.n, beside_gibbs=True)


def bound_by_disagreement(
    ledger: Ledger, labelled: Measured, unlabelled: Measured, seed: int
) -> Certificate:
    """Return the sum of the bounds on a surrogate's losses, and on a model's gaps from it.

    Each is a hold-out bound with half of the share, by the theorem for the ledger's kind of loss.
    """
    half = ledger.adding(Union("term of the sum", 2, ("sample",)))
    risk = bound_loss(half, *labelled, seed)
    gap = bound_loss(half.adding(hashes={"data": ledger.hashes["unlabelled"]}), *unlabelled, seed)
    if "betting" in risk.inputs:
        ledger = ledger.adding(
            assumptions=Betting.assumptions,
            reading=risk.inputs["reading"],
            betting=risk.inputs["betting"],
            gap_reading=gap.inputs["reading"],
            gap_betting=gap.inputs["betting"],
        )
    ledger = dataclasses.replace(ledger, n=risk.n)
    return ledger.disagreement(risk.empirical_risk, gap.empirical_risk, gap.n)


def repeats_in(sample: Sample) -> np.ndarray:
    """Tell for each of a sample's rows whether it is a further copy, and so adds nothing to n."""
    return np.zeros(len(sample.examples), bool) if sample.repeats else sample.is_repeat


def _order_of_bets(ledger: Ledger, seed: int) -> int:
    """Return the seed of the shuffle for betting. `verify` derives it again, so it may not change.

    The theorem needs a random order. One constant order would not do where the losses take few
    values, so the seed is mixed with the hash of the data. A rerun then still gives the same bound.
    Labels alone may be the same in every sample, so without inputs the predictions enter too.
    """
    names = ("data", "model", "against") if ledger.inputs.get("without_inputs") else ("data",)
    hashes = [ledger.hashes[name] for name in names if name in ledger.hashes]
    # Thirteen hexadecimal digits stay exact in any reader of JSON.
    return int(digest_json([operator.index(seed), "betting", *hashes])[:13], 16)
