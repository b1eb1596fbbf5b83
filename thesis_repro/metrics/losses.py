"""This module has the losses besides the 0-1 loss."""

import functools
import json
import math

import numpy as np

from thesis_repro.data.labels import LABELS, NUMBERS
from thesis_repro.errors import UserError
from thesis_repro.metrics.loss import Loss, TopK, is_wrong

_MOST_SLACK = 1e-3  # of a tolerance, however coarse the floats are


def top_k(text: str) -> Loss:
    """Return the loss `top_k:K`, which is 1 unless the label is among the K highest scores."""
    if not text.strip().isdecimal() or not (k := int(text)):
        raise UserError(f"The loss top_k needs a whole number, as in top_k:5, not {text!r}.")
    wrong = functools.partial(is_wrong, k=k)
    return TopK(f"top_k:{k}", f"top-{k} error", wrong, binary=True, parameter=k)


class _Costs(Loss):
    def require_outputs(self, count: int) -> None:
        if (size := len(self.parameter)) != count:
            raise UserError(
                f"The costs are {size} by {size}, but the model has {count} classes. Give a row "
                "and a column for each class."
            )


def costs(text: str) -> Loss:
    """Return the loss for a matrix with a row for each true class, and a column for each guess."""
    try:
        matrix = np.array(json.loads(text), np.float64)
    except (TypeError, ValueError):
        matrix = np.zeros(0)
    is_square = matrix.ndim == 2 and len(matrix) == matrix.shape[1] > 1
    if not (is_square and matrix.min() >= 0 and 0 < (top := float(matrix.max())) < math.inf):
        raise UserError(
            "The costs must be a square matrix of finite numbers from 0 up, such as "
            "[[0,1],[5,0]], with a row for each true class."
        )

    def cost(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return each example's cost. A tie costs as much as the dearest of the tied classes."""
        return np.max(matrix[y] * (scores == scores.max(axis=1, keepdims=True)), axis=1)

    stakes = np.maximum(matrix.sum(axis=1), 1e-3 * top)
    return _Costs(
        f"costs:{json.dumps(matrix.tolist(), separators=(',', ':'))}",
        "mean cost",
        cost,
        top,
        "",
        binary=bool(np.isin(matrix, (0, top)).all()),
        parameter=matrix,
        class_weights=tuple(stakes / stakes.max()),
    )


class _Hamming(Loss):
    """A positive score says that the label applies. A score of 0 is wrong either way."""

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return (scores > 0).astype(int)

    def is_tied(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(np.any(scores == 0, axis=1))

    def of_guessing(self, y: np.ndarray, outputs: int) -> float:
        return float(np.mean(0.5 - abs(y.mean(axis=0) - 0.5)))

    def _excess(self, scores: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.asarray(np.mean(np.sign(scores) * np.sign(others) <= 0, axis=1))


def _wrong_labels(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.asarray(np.mean(np.where(y, scores <= 0, scores >= 0), axis=1))


HAMMING = _Hamming("hamming", "share of wrong labels", _wrong_labels, task=LABELS)


class _Regression(Loss):
    def decide(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def is_tied(self, scores: np.ndarray) -> np.ndarray:
        return np.zeros(len(scores), bool)

    def of_guessing(self, y: np.ndarray, outputs: int) -> float:
        return self.mean(np.broadcast_to(np.median(y, axis=0), y.shape), y)


class _Tolerance(_Regression):
    def _excess(self, scores: np.ndarray, others: np.ndarray) -> np.ndarray:
        raise UserError(
            f"Unlabelled inputs prove nothing for the loss {self.name}: even two very close "
            "predictions can fall on different sides of the tolerance. Use the loss "
            "absolute:CAP, or give labelled examples."
        )


class _Absolute(_Regression):
    def _excess(self, scores: np.ndarray, others: np.ndarray) -> np.ndarray:
        return _distance(scores, others)


class _Squared(_Regression):
    def _excess(self, scores: np.ndarray, others: np.ndarray) -> np.ndarray:
        # The difference is largest where the first miss just reaches the cap.
        apart = np.minimum(np.sqrt(_squared_distance(scores, others)), self.parameter)
        return np.asarray(apart * (2 * self.parameter - apart))

    def of_guessing(self, y: np.ndarray, outputs: int) -> float:
        of_mean = self.mean(np.broadcast_to(np.mean(y, axis=0), y.shape), y)
        return min(of_mean, super().of_guessing(y, outputs))


def tolerance(text: str) -> Loss:
    """Return the loss `tolerance:MISS`, which is 1 if any output misses its target by more."""
    reach = _positive(text, "tolerance", "the largest miss that counts as right")

    def misses(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Tell which examples miss. That 0.8 - 0.7 exceeds 0.1 in binary is no miss."""
        with np.errstate(invalid="ignore"):
            rounding = np.spacing(abs(scores)) + np.spacing(abs(y)) + np.spacing(reach)
            slack = np.fmin(rounding, _MOST_SLACK * reach)
            return np.asarray(np.any(abs(scores - y) > reach + slack, axis=1))

    words = f"share of misses by more than {reach:.15g}"
    return _Tolerance(f"tolerance:{reach!r}", words, misses, 1, "%", True, NUMBERS, reach)


def absolute(text: str) -> Loss:
    """Return the loss `absolute:CAP`, which is the absolute error up to that cap."""
    cap = _positive(text, "absolute", "the most that one miss can cost")
    words = f"mean absolute error, with each example's capped at {cap:.15g},"
    return _Absolute(f"absolute:{cap!r}", words, _distance, cap, "", False, NUMBERS, cap)


def squared(text: str) -> Loss:
    """Return the loss `squared:CAP`, which is the squared error up to that cap."""
    cap = _positive(text, "squared", "the most that the square of one miss can cost")
    words = f"mean squared error, with each example's capped at {cap:.15g},"
    # Training measures a miss against the parameter, so that is the miss which reaches the cap.
    return _Squared(f"squared:{cap!r}", words, _squared_distance, cap, "", False, NUMBERS, cap**0.5)


def _squared_distance(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(np.mean(np.square(np.subtract(scores, y, dtype=np.float64)), axis=1))


def _distance(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.mean(abs(np.subtract(scores, y, dtype=np.float64)), axis=1))


def _positive(text: str, name: str, meaning: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise UserError(
            f"The loss {name} needs a positive number, as in {name}:0.5. That number is {meaning}."
        )
    return value
