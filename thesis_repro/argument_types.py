"""The types of the public arguments. Only type checkers import this module."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import pandas as pd
import tensorflow as tf
from numpy.typing import ArrayLike

# One row for each example: an array, a table, or an array for each of a model's inputs.
Inputs: TypeAlias = (
    ArrayLike | pd.DataFrame | Mapping[str, ArrayLike] | Sequence[ArrayLike] | tf.data.Dataset
)
# Class numbers, class names, one-hot rows, or the numbers that a model should predict.
Labels: TypeAlias = ArrayLike | pd.Series | pd.DataFrame
# A value for each row, or the name of the column that holds them.
Column: TypeAlias = str | ArrayLike | pd.Series
TestSet: TypeAlias = (
    tuple[Inputs | None, Labels] | tuple[Inputs | None, Labels, Column] | tf.data.Dataset
)
# A class or a row of scores for each example.
SavedPredictions: TypeAlias = ArrayLike | pd.Series | pd.DataFrame
ClassName: TypeAlias = str | int | float | bool
# A name such as "top_k:5", or a matrix of costs.
LossName: TypeAlias = str | ArrayLike
# "balanced", a weight for each class, or the weights of some classes by name.
ClassWeights: TypeAlias = str | Sequence[float] | Mapping[ClassName, float]
TrainingData: TypeAlias = Inputs | tuple[Inputs, Labels] | tuple[Inputs, Labels, Column]


class Estimator(Protocol):
    """An estimator is anything with `predict`, as the models of Keras and scikit-learn have."""

    def predict(self, x: Any, /) -> Any:
        """Return a prediction for each row."""


# A PyTorch module is callable, and a path names a model's file, such as one of ONNX.
AnyModel: TypeAlias = Estimator | Callable[[Any], Any] | str | os.PathLike[str] | SavedPredictions
