"""Hold what a model gave for each row, in each of the forms that this can have.

The values keep the type that they came in, and are turned into scores a chunk at a time.
"""

import abc
import dataclasses
import functools
import hashlib

import numpy as np

from thesis_repro.data.examples import Rows
from thesis_repro.metrics.evaluation import Output
from thesis_repro.store.hashing import digest_arrays

NO_CLASS = -1  # stands for a missing prediction among class numbers
_VALUES_PER_CHUNK = 1_000_000
# Probabilities that were rounded for a file may miss a sum of 1 by this much.
_ROUNDING_OF_SUM = 0.03


@dataclasses.dataclass(frozen=True, eq=False)
class Outputs(abc.ABC):
    """Outputs give the scores that a loss judges, and the confidences that other metrics read.

    Attributes:
        values: One entry, or one row, for each example.
    """

    values: np.ndarray

    @property
    def width(self) -> int:
        """Each example has this many scores."""
        return int(self.values.shape[1])

    @property
    def chunk(self) -> int:
        """The scores of this many examples take little memory."""
        return max(1, _VALUES_PER_CHUNK // self.width)

    @property
    def gives(self) -> set[Output]:
        """A call can read these from the outputs."""
        return {"decisions"}

    @abc.abstractmethod
    def scores(self, rows: Rows) -> np.ndarray:
        """Return a row of scores for each of these examples."""

    def confidences(self, rows: Rows) -> np.ndarray:
        """Return how sure the model was of each class, for each of these examples."""
        return _as_floats(self.values[rows])

    def digest(self) -> str:
        """Return the hash that `digest_arrays` gives all the scores in double precision."""
        count = len(self.values)
        digest = hashlib.sha256(f"<f8{(count, self.width)}".encode())
        for start in range(0, count, self.chunk):
            scores = self.scores(slice(start, start + self.chunk))
            digest.update(np.ascontiguousarray(scores, "<f8").data)
        return digest.hexdigest()


@dataclasses.dataclass(frozen=True, eq=False)
class ClassNumbers(Outputs):
    """Each value is the number of the predicted class, or `NO_CLASS`."""

    classes: int

    @property
    def width(self) -> int:
        """There is a score for each class."""
        return self.classes

    def scores(self, rows: Rows) -> np.ndarray:
        """Return 1 for the predicted class and 0 for the others, or NaN without a prediction."""
        numbers = self.values[rows]
        scores = (numbers[:, None] == np.arange(self.classes)).astype(np.float64)
        scores[numbers == NO_CLASS] = np.nan
        return scores

    def digest(self) -> str:
        """Return the hash of the numbers."""
        return digest_arrays([self.values[:, None]])


class ClassScores(Outputs):
    """Each row has a score for each class, and the highest decides."""

    @functools.cached_property
    def gives(self) -> set[Output]:
        """The scores are probabilities if they lie from 0 to 1, and each row's add up to 1."""
        if is_from_0_to_1(self.values):
            misses = abs(self.values.sum(axis=1) - 1)
            if not np.any(misses > _ROUNDING_OF_SUM):
                return {"decisions", "scores", "probabilities"}
        return {"decisions", "scores"}

    def scores(self, rows: Rows) -> np.ndarray:
        """Return the scores as they were given."""
        return self.values[rows].astype(np.float64)


@dataclasses.dataclass(frozen=True, eq=False)
class DecidedScores(ClassScores):
    """Each row has a score for each class, but the model names a class by a rule of its own.

    Attributes:
        decided: The number of the class that it named for each example, or `NO_CLASS`.
    """

    decided: np.ndarray

    def scores(self, rows: Rows) -> np.ndarray:
        """Return the scores with the named class lifted above the rest, which keep their order."""
        scores, decided = super().scores(rows), self.decided[rows]
        is_unknown = np.isnan(scores).any(axis=1) | (decided == NO_CLASS)
        scores[np.arange(len(scores)), decided] = np.nextafter(scores.max(axis=1), np.inf)
        scores[is_unknown] = np.nan
        return scores


@dataclasses.dataclass(frozen=True, eq=False)
class LoneScore(Outputs):
    """Each value is the score of one of two classes. A probability changes class at 0.5.

    Attributes:
        label: The number of the class that the values are about.
    """

    label: int

    @property
    def width(self) -> int:
        """There are two classes."""
        return 2

    @functools.cached_property
    def gives(self) -> set[Output]:
        """Scores that are no probabilities rank the examples, but decide nothing."""
        if is_from_0_to_1(self.values):
            return {"decisions", "scores", "probabilities"}
        return {"scores"}

    def scores(self, rows: Rows) -> np.ndarray:
        """Return the value for its own class, and 0.5 for the other."""
        own = self.values[rows].astype(np.float64)
        return self._side_by_side(own, np.full_like(own, 0.5))

    def confidences(self, rows: Rows) -> np.ndarray:
        """Return the value exactly as it was given, and its opposite for the other class."""
        own = _as_floats(self.values[rows])
        return self._side_by_side(own, 1 - own if "probabilities" in self.gives else -own)

    def _side_by_side(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.column_stack([other, own] if self.label else [own, other])


class LabelProbabilities(Outputs):
    """Each row has the probability of each of several labels, any of which may apply."""

    def scores(self, rows: Rows) -> np.ndarray:
        """Return scores that are positive where a label is predicted."""
        return self.values[rows].astype(np.float64) - 0.5


class PredictedNumbers(Outputs):
    """Each row has the numbers that the model predicts."""

    def scores(self, rows: Rows) -> np.ndarray:
        """Return the numbers in their own precision, which a tolerance makes allowance for."""
        return _as_floats(self.values[rows])


def is_from_0_to_1(values: np.ndarray) -> bool:
    """Tell whether all the values but NaN could be probabilities."""
    return not (np.any(values < 0) or np.any(values > 1))


def _as_floats(values: np.ndarray) -> np.ndarray:
    """Keep the precision of floats, since a threshold must meet them as the user's code would."""
    return values if values.dtype.kind == "f" else values.astype(np.float64)
