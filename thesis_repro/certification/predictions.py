"""Saved predictions, from any framework, which stand in for a model on held-out data."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

from thesis_repro.data.cells import name_of
from thesis_repro.data.examples import Examples, specs_of
from thesis_repro.data.labels import CLASSES, LABELS, class_numbers
from thesis_repro.errors import UserError
from thesis_repro.networks.classifier import Scorer
from thesis_repro.networks.losses import Loss
from thesis_repro.store.hashing import digest_arrays

_SOURCE, _MOST_CLASSES, _VALUES_PER_CHUNK = "The predictions", 100_000, 2_000_000


def are_predictions(model: Any) -> bool:
    return isinstance(model, np.ndarray | list | pd.Series | pd.DataFrame | tf.Tensor)


class Predictions:
    """One for each row of `holdout`, whose inputs serve only to find copies, and may be None."""

    def __init__(self, values: Any, holdout: Any, loss: Loss, names: Sequence[Any] | None) -> None:
        if not isinstance(holdout, tuple | list) or len(holdout) not in (2, 3):
            raise UserError("With predictions, holdout is (x, y) or (None, y), in their order.")
        (x, y, *groups), self.loss, self.names = holdout, loss, names
        _require_aligned(values, y)
        self.has_inputs = x is not None
        self.holdout = (x if self.has_inputs else np.arange(len(y))[:, None]), y, *groups
        self.specs, self.name = specs_of(self.holdout[0]), "saved predictions"
        self._values = np.asarray(values).reshape(len(y), -1)
        self._is_named = loss.task == CLASSES and _are_classes(self._values)
        if self._is_named:
            self._read_classes(self._values[:, 0], np.asarray(y))
        else:
            self._read_scores()
        loss.require_outputs(self.classes)

    @functools.cached_property
    def digest(self) -> str:
        return digest_arrays([self._values])

    @property
    def hashes(self) -> dict[str, str]:
        return {"model": self.digest}

    def scorer(self, examples: Examples) -> Scorer:
        def scores(part: Examples) -> np.ndarray:
            values = self._values[part.rows]
            return (values == np.arange(self.classes)).astype(float) if self._is_named else values

        return Scorer(scores, max(1, _VALUES_PER_CHUNK // self.classes))

    def signature(self, shapes: Any) -> list[Any]:
        return []

    def is_recorded(self, record: Mapping[str, Any]) -> bool:
        return bool(self.digest == record["hashes"]["model"])

    def _read_classes(self, named: np.ndarray, y: np.ndarray) -> None:
        if self.loss.name.startswith("top_k"):
            raise UserError(
                f"The loss {self.loss.name} needs a score for each class as predictions."
            )
        is_one_hot = y.ndim == 2 and y.shape[1] > 1
        seen = pd.unique(np.concatenate([named, () if is_one_hot else y.ravel()], dtype=object))
        if self.names is None and not all(
            name_of(each).isdecimal() or isinstance(each, bool) for each in seen
        ):
            self.names = sorted({*map(name_of, seen)})
        if self.names is not None:
            self.classes = len(self.names)
        else:
            # A matrix of costs or one-hot labels may know of classes that do not occur.
            least = (
                y.shape[1]
                if is_one_hot
                else np.size(self.loss.parameter, 0)
                if np.ndim(self.loss.parameter)
                else 2
            )
            self.classes = max(least, 1 + max(map(int, seen)))
        if self.classes > _MOST_CLASSES:
            raise UserError(f"{_SOURCE} name {self.classes:,} classes. List them with --classes.")
        self._values = class_numbers(named, self.classes, self.names, _SOURCE)[0][:, None]

    def _read_scores(self) -> None:
        try:
            values = self._values.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise UserError(f"{_SOURCE} must be classes or numbers: {error}.") from error
        is_binary = self.loss.task == CLASSES and values.shape[1] == 1
        if is_binary or self.loss.task == LABELS:
            if np.any(abs(values - 0.5) > 0.5):
                raise UserError(
                    f"{_SOURCE} must be classes, or probabilities from 0 to 1, which change class "
                    "at 0.5. Apply the sigmoid or your own threshold first."
                )
            values = np.hstack([np.full_like(values, 0.5), values]) if is_binary else values - 0.5
        self._values, self.classes = values, values.shape[1]


def _are_classes(values: np.ndarray) -> bool:
    return values.shape[1] == 1 and (values.dtype.kind != "f" or not np.any(values % 1 != 0))


def _require_aligned(values: Any, y: Any) -> None:
    if np.ndim(values) not in (1, 2) or not np.ndim(y) or not 0 < len(values) == len(y):
        raise UserError(
            f"{_SOURCE} have shape {np.shape(values)}, and the held-out labels {np.shape(y)}. Give "
            "one class or one row of scores for each label."
        )
    tables = [each for each in (values, y) if isinstance(each, pd.Series | pd.DataFrame)]
    if len(tables) == 2 and not tables[0].index.equals(tables[1].index):
        raise UserError(f"{_SOURCE} and the labels have different indexes. Put them in one order.")
