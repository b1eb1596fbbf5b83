"""Count every number in an evaluation's ledgers again, from what the predictor did on each row."""

import dataclasses

import numpy as np

from thesis_repro.certification.verify import graded_losses
from thesis_repro.certification.verify.evaluation.declared import (
    Declared,
    DeclaredMetric,
    is_ordered_test,
)
from thesis_repro.certification.verify.findings import Settled, StoredLedger, require
from thesis_repro.data.duplicates import Sample
from thesis_repro.metrics.loss import loss_named

# Another machine's network may give scores that move a mean by this much.
_ARITHMETIC = 1e-6


@dataclasses.dataclass(frozen=True)
class Predicted:
    """This is what the predictor did on a sample. Each array follows the sample's rows.

    Attributes:
        sample: The examples, with their copies marked.
        scores: The predictor's scores, which are NaN for a row that it was trained on.
        confidences: How sure it was of each class. It has no columns if nothing needs that.
        old_losses: The losses of the model that it is compared with, if that was given.
    """

    sample: Sample
    scores: np.ndarray
    confidences: np.ndarray
    old_losses: np.ndarray | None

    def subset(self, rows: np.ndarray) -> "Predicted":
        """Return what it did on the rows at these places."""
        old = None if self.old_losses is None else self.old_losses[rows]
        return Predicted(self.sample.subset(rows), self.scores[rows], self.confidences[rows], old)

    def at(self, threshold: float | None, positive: int) -> "Predicted":
        """Return it with the scores of 0 and 1 that a threshold gives, if there is a threshold."""
        if threshold is None:
            return self
        sureness = self.confidences[:, positive]
        # The comparison is in the precision of the probabilities, as it is in the user's own code.
        reaches = sureness >= np.asarray(threshold, sureness.dtype)
        scores = np.empty((len(sureness), 2), np.float32)
        scores[:, positive], scores[:, 1 - positive] = reaches, ~reaches
        scores[np.isnan(sureness)] = np.nan
        return dataclasses.replace(self, scores=scores)

    @property
    def is_original(self) -> np.ndarray:
        """This marks the rows that count as independent draws."""
        return ~self.sample.is_repeat | bool(self.sample.repeats)

    def is_called(self, label: int) -> np.ndarray:
        """Tell for each row whether it is called this class. A tie or a NaN is always wrong."""
        is_highest = self.scores == self.scores.max(axis=1, keepdims=True)
        is_decided = is_highest.sum(axis=1) == 1
        return np.where(is_decided, is_highest[:, label], self.sample.examples.labels() != label)


def check_counts(ledger: StoredLedger, declared: Declared, predicted: Predicted) -> Settled:
    """Check a ledger's numbers against the rows of its slice. Its metric must have a formula."""
    inputs, evaluation = ledger["inputs"], declared.evaluation
    metric = declared.metrics[inputs["metric"]]
    settled = ["n", "empirical_risk", "inputs.observed", "inputs.loss", "inputs.groups"]
    if is_ordered_test(ledger):
        for threshold, step in zip(inputs["thresholds"], inputs["steps"], strict=True):
            decided = predicted.at(threshold, evaluation["positive"])
            found = _binomial_counts(*_events(metric, "", decided), predicted.is_original)
            require(found == tuple(step), f"the counts at {threshold:g} are {found}, not {step}")
        return Settled([*settled, "inputs.steps"])

    theorem = metric.theorem(declared.has_groups)
    if theorem == "auc":
        _check_auc(ledger, metric, predicted)
        return Settled([*settled, "inputs.positives", "inputs.negatives"])
    decided = predicted.at(evaluation["threshold"], evaluation["positive"])
    if theorem == "rate":
        _check_rate(ledger, metric, decided)
        return Settled(settled)
    losses = _graded_losses(metric, decided)
    graded_losses.check_bets(ledger, predicted.sample, losses)
    plain = graded_losses.readings_of(predicted.sample, losses)["all"]
    _require_observed(ledger, float(plain.mean()) if len(plain) else None)
    return Settled([*settled, *graded_losses.RECOUNTED])


def _check_rate(ledger: StoredLedger, metric: DeclaredMetric, predicted: Predicted) -> None:
    among, fails = _events(metric, ledger["inputs"]["part"], predicted)
    failures, n = _binomial_counts(among, fails, predicted.is_original)
    require(ledger["n"] == n, f"the data gives n = {n}, not {ledger['n']}")
    claimed = ledger["empirical_risk"] * n
    require(abs(claimed - failures) < 1e-6, f"there are {failures} failures, not {claimed:.0f}")
    _require_observed(ledger, float(fails[among].mean()) if among.any() else None)


def _events(
    metric: DeclaredMetric, part: str, predicted: Predicted
) -> tuple[np.ndarray, np.ndarray]:
    """Return which rows a rate is among, and which rows are failures if they are among those."""
    assert metric.formula
    counts, labels = metric.formula.counts, predicted.sample.examples.labels()
    if counts == "loss":
        return np.ones(len(labels), bool), _losses(metric, predicted) > 0
    label = metric.about["label"]
    if counts == "alarms by class":
        is_of_part = labels == metric.about["parts"].index(part)
        return is_of_part, predicted.is_called(label) != (labels == label)
    if metric.formula.by_class:
        label = metric.about["parts"].index(part)
    is_of, is_called = labels == label, predicted.is_called(label)
    among = {
        "misses": is_of,
        "false alarms": ~is_of,
        "wrong alarms": is_called,
        "mismatches": is_of | is_called,
    }
    return among[counts], is_of != is_called


def _binomial_counts(
    among: np.ndarray, fails: np.ndarray, is_original: np.ndarray
) -> tuple[int, int]:
    """Return the failures and the trials: the originals, at the worse of theirs and all's rate."""
    rows, trials = int(among.sum()), int(np.sum(among & is_original))
    if not trials:
        return 0, 0
    at_rate_of_all = (int(np.sum(among & fails)) * trials + rows - 1) // rows
    return max(int(np.sum(among & fails & is_original)), at_rate_of_all), trials


def _losses(metric: DeclaredMetric, predicted: Predicted) -> np.ndarray:
    loss = loss_named(metric.about["loss"])
    return loss.each(predicted.scores, predicted.sample.examples.labels())


def _graded_losses(metric: DeclaredMetric, predicted: Predicted) -> np.ndarray:
    """Return the number from 0 to 1 whose mean a bound by betting is about, for each row."""
    assert metric.formula
    if metric.formula.counts == "loss":
        return _losses(metric, predicted)
    if metric.formula.counts == "change in loss":
        assert predicted.old_losses is not None
        return (_losses(metric, predicted) - predicted.old_losses + 1) / 2
    misses = predicted.confidences.astype(np.float64)
    misses[np.arange(len(misses)), predicted.sample.examples.labels()] -= 1
    halves = np.sum(misses**2, axis=1) / 2
    return np.where(halves <= 1, halves, 1.0)  # a NaN has the largest loss too


def _check_auc(ledger: StoredLedger, metric: DeclaredMetric, predicted: Predicted) -> None:
    label, is_original = metric.about["label"], predicted.is_original
    scores = predicted.confidences[:, label]
    is_positive = predicted.sample.examples.labels() == label
    sizes = int(np.sum(is_positive & is_original)), int(np.sum(~is_positive & is_original))
    inputs = ledger["inputs"]
    is_counted = sizes == (inputs["positives"], inputs["negatives"])
    require(is_counted, f"there are {sizes[0]} positives and {sizes[1]} negatives")
    observed = _misranked(scores, is_positive)
    risk = max(observed or 0, _misranked(scores[is_original], is_positive[is_original]) or 0)
    is_close = abs(risk - ledger["empirical_risk"]) <= _ARITHMETIC
    require(is_close, f"the share of misranked pairs is {risk:.6g}, and not the ledger's")
    _require_observed(ledger, observed)


def _misranked(scores: np.ndarray, is_positive: np.ndarray) -> float | None:
    """Return the share of misranked pairs. A tie is a half, and a pair with a NaN is misranked."""
    pairs = int(is_positive.sum()) * int(np.sum(~is_positive))
    if not pairs:
        return None
    is_known = ~np.isnan(scores)
    values, places = np.unique(scores[is_known], return_inverse=True)
    positives = np.bincount(places[is_positive[is_known]], minlength=len(values))
    negatives = np.bincount(places[~is_positive[is_known]], minlength=len(values))
    outscored = np.cumsum(negatives) - negatives / 2
    return 1 - float(positives @ outscored) / pairs


def _require_observed(ledger: StoredLedger, found: float | None) -> None:
    claimed = ledger["inputs"]["observed"]
    if found is None or claimed is None:
        agrees = found is claimed
    else:
        agrees = abs(found - claimed) <= _ARITHMETIC
    require(agrees, f"the data gives an observed value of {found}, not {claimed}")
