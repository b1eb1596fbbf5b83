"""What a `PacBayesModel` can minimise. An objective shapes the posterior, and enters no bound."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Literal, get_args

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.bounds.inequalities import master_bound
from thesis_repro.errors import UserError
from thesis_repro.gibbs.learning import kl_weight, with_gradient_of
from thesis_repro.networks import kernel_ops
from thesis_repro.wording import argument

ObjectiveName = Literal["inverted_kl", "mcallester", "quadratic", "weighted_kl"]
# It maps a batch's mean loss, the KL in nats, and n to the tensor to minimise.
ObjectiveFunction = Callable[[tf.Tensor, tf.Tensor, int], tf.Tensor]

NAMES: tuple[str, ...] = get_args(ObjectiveName)


@dataclasses.dataclass(frozen=True)
class Objective:
    """An objective weighs a batch's loss against the KL, for a bound on `n` examples.

    Attributes:
        choice: The name of one of ours, or the user's function.
        n: The number of examples that the bound will be computed on.
        delta: About the share of delta that the bound will have, after its unions.
        weight: The factor on KL / n in the objective "weighted_kl".
    """

    choice: str | ObjectiveFunction
    n: int
    delta: float
    weight: float | None

    def __post_init__(self) -> None:
        if not callable(self.choice) and self.choice not in NAMES:
            raise UserError(
                f"{argument('objective')} must be one of {', '.join(NAMES)}, or a function of "
                f"(risk, kl, n), and not {self.choice!r}."
            )
        if self.weight is not None and self.choice != "weighted_kl":
            raise UserError(
                f"{argument('kl_weight')} applies only to {argument('objective', 'weighted_kl')}."
            )
        if self.weight is not None and not 0 <= self.weight < math.inf:
            raise UserError(f"{argument('kl_weight')} must be zero or more, not {self.weight!r}.")

    @property
    def name(self) -> str:
        """A saved model and a result call the objective by this name."""
        if isinstance(self.choice, str):
            return self.choice
        if not hasattr(self.choice, "__name__"):
            return type(self.choice).__name__
        return str(keras.saving.get_registered_name(self.choice))

    def value(
        self, loss: tf.Tensor, kl: tf.Tensor, risk: tf.Tensor, recent_risk: tf.Tensor
    ) -> tf.Tensor:
        """Return the tensor to minimise.

        Args:
            loss: The batch's mean loss under noise, which has a gradient and may be unbounded.
            kl: The KL divergence of the posterior from the prior.
            risk: The batch's mean of the loss that will be bounded, which has no gradient.
            recent_risk: A running mean of that over the last batches.
        """
        if callable(self.choice):
            return _single_number(self.choice(loss, kl, self.n))
        if self.choice == "weighted_kl":
            return loss + (1.0 if self.weight is None else self.weight) * kl / self.n
        if self.choice == "inverted_kl":
            # The bound flattens as it nears 1, so descent follows only its gradient's direction.
            price = _in_python(functools.partial(kl_weight, n=self.n), recent_risk, kl)
            return with_gradient_of(loss + price * kl, self.estimated_bound(risk, kl))
        complexity = (kl + math.log(2 * math.sqrt(self.n)) - math.log(self.delta)) / (2 * self.n)
        if self.choice == "mcallester":
            return loss + tf.sqrt(complexity)
        return tf.square(tf.sqrt(loss + complexity) + tf.sqrt(complexity))

    def estimated_bound(self, risk: tf.Tensor, kl: tf.Tensor) -> tf.Tensor:
        """Return the master bound at this sampled risk, with nothing added for the sampling."""

        def bound(risk: float, kl: float) -> float:
            return master_bound(risk, kl=kl, n=self.n, delta=self.delta)

        return _in_python(bound, risk, kl)


def saved_function(name: str) -> ObjectiveFunction:
    """Return the user's objective of this name, or one that says how to supply it when it is run.

    A file never holds the function's code. A model without it still predicts and certifies.
    """
    found: ObjectiveFunction | None = keras.saving.get_registered_object(name)
    if found is not None:
        return found

    def missing(risk: tf.Tensor, kl: tf.Tensor, n: int) -> tf.Tensor:
        raise UserError(
            f"This model was saved with your own objective, {name!r}, and a file holds no code. To "
            f"fit or evaluate it, load it with custom_objects={{{name!r}: your_function}}."
        )

    missing.__name__ = name
    return missing


def _in_python(
    formula: Callable[[float, float], float], risk: tf.Tensor, kl: tf.Tensor
) -> tf.Tensor:
    """Return a formula of `bounds` as a tensor without a gradient. It is NaN after divergence."""

    def run(risk: np.ndarray, kl: np.ndarray) -> np.ndarray:
        if not np.isfinite(risk + kl):
            return np.array(np.nan, np.float32)
        return np.array(formula(min(float(risk), 1.0), max(float(kl), 0.0)), np.float32)

    return kernel_ops.call(run, [tf.stop_gradient(risk), tf.stop_gradient(kl)], [[]])[0]


def _single_number(value: object) -> tf.Tensor:
    """Return the result of the user's objective, or refuse one that descent cannot minimise."""
    if not tf.is_tensor(value) or tf.convert_to_tensor(value).shape.rank != 0:
        raise UserError(
            f"{argument('objective')} must return a tensor of one number, computed from `risk` "
            "and `kl` with TensorFlow's or Keras's operations."
        )
    return tf.cast(value, tf.float32)
