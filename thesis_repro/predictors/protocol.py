"""What a bound needs to know of the thing that predicts."""

import abc
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.metrics.evaluation import Output, Scorer
from thesis_repro.metrics.loss import Loss
from thesis_repro.predictors.outputs import Outputs


class EarlyStop(NamedTuple):
    """This is what boosted trees remember of the data that stopped their training.

    Attributes:
        scores: The validation scores of the best round, such as a log-loss.
        outputs: What the trees up to that round give on the test set.
    """

    scores: Sequence[float]
    outputs: Outputs


class Predictor(abc.ABC):
    """A predictor gives scores for examples, has a fingerprint, and says what it assumes.

    Attributes:
        specs: The inputs that it takes, by which the examples are read.
        loss: The loss that judges its scores.
        classes: How many scores it gives each example.
        has_inputs: False if the examples came without inputs, so that no check can read them.
        runs_on_tensorflow: Whether it is a Keras network, which a result can save and run again.
        early_stop: What it remembers of early stopping, if it is made of boosted trees.
        network_outputs: The raw outputs on the test set, if it is a network that we cannot copy.
    """

    specs: Sequence[InputSpec]
    loss: Loss
    classes: int
    has_inputs = True
    runs_on_tensorflow = False
    early_stop: EarlyStop | None = None
    network_outputs: np.ndarray | None = None

    @property
    @abc.abstractmethod
    def name(self) -> str:
        """The summary calls the predictor by this name."""

    @property
    @abc.abstractmethod
    def digest(self) -> str:
        """This hash changes whenever the predictor's weights or predictions do."""

    @abc.abstractmethod
    def scorer(self, examples: Examples) -> Scorer:
        """Return a function that gives the scores of any part of these examples."""

    @abc.abstractmethod
    def confidences(self, examples: Examples, scores: np.ndarray) -> np.ndarray:
        """Return how sure it is of each class, for some examples whose `scores` it has given.

        These are probabilities, unless the call needs only scores and the predictor has no others.
        """

    @property
    def hashes(self) -> dict[str, str]:
        """A result records these hashes of the predictor."""
        return {"model": self.digest}

    @property
    def backbone_hashes(self) -> dict[str, str]:
        """Each ledger records these hashes of the pretrained networks inside the predictor."""
        return {}

    @property
    def assumptions(self) -> list[str]:
        """A bound on this kind of predictor rests on these sentences."""
        return []

    @property
    def caveats(self) -> list[str]:
        """No check can see these assumptions, so the summary puts them beside its first bound."""
        return []

    @property
    def notes(self) -> list[str]:
        """These notes tell the user how the predictor's outputs were read."""
        return []

    def signature(self, shapes: Sequence[Sequence[int]]) -> list[list[float]]:
        """Return some outputs for made-up inputs, or nothing if it cannot be run on those."""
        return []

    def is_recorded(self, record: Mapping[str, Any]) -> bool:
        """Tell whether this is the predictor that a certificate.json is about."""
        return bool(self.digest == record["hashes"]["model"])

    def unfilled(self, examples: Examples) -> np.ndarray:
        """Tell for each example whether it has a gap that leaves the predictor without a score."""
        return np.zeros(len(examples), bool)


class Asked(NamedTuple):
    """A call tells an adapter this, so that it can read a model's outputs or refuse them.

    Attributes:
        loss: The loss that decides the task: classes, several labels or numbers.
        classes: The names of the classes in the order of the outputs, if the user gave them.
        positive: The class that a lone column of saved probabilities is about, if the user gave it.
        needs: What the call reads from the predictor.
        spare_columns: Columns of the inputs that the model may not take, such as that of `by`.
        divide_by: The number by which the inputs are divided before the model sees them.
        is_of_earlier_format: Whether a result of format 1 or 2 is being verified. Its hashes take
            every column beside saved predictions for an input, and a column with a NaN for scores.
    """

    loss: Loss
    classes: Sequence[Any] | None = None
    positive: Any = None
    needs: frozenset[Output] = frozenset({"decisions"})
    spare_columns: Sequence[str] = ()
    divide_by: float = 1.0
    is_of_earlier_format: bool = False


class Adapted(NamedTuple):
    """An adapter returns a user's model as a predictor, with the test set as that reads it.

    Attributes:
        predictor: The predictor.
        holdout: The test set, as `(x, y)`, `(x, y, groups)` or a `tf.data.Dataset`.
        classes: The names of the classes in the order of the scores, if they are known.
    """

    predictor: Predictor
    holdout: Any
    classes: Sequence[Any] | None
