"""`PacBayesModel` is a Keras model whose weights describe a posterior over another's weights.

Saved models name the class by this module, which therefore never moves.
"""

from __future__ import annotations

import math
import numbers
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from thesis_repro.bounds import choices
from thesis_repro.certification.pac_bayes import fitters
from thesis_repro.certification.pac_bayes_model import batches, objectives
from thesis_repro.certification.pac_bayes_model.certifying import Calls, Fitted, certify_fitted
from thesis_repro.certification.pac_bayes_model.logs import Logs
from thesis_repro.certification.pac_bayes_model.prior import WrappedPrior, model_from_config
from thesis_repro.certification.request import Request
from thesis_repro.data.kinds.planning import TableOptions
from thesis_repro.errors import UserError
from thesis_repro.gibbs.learning import Coordinates, Learnt, sampled_loss, softening_power
from thesis_repro.metrics.loss import loss_named
from thesis_repro.wording import argument

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from thesis_repro.argument_types import ClassName, Column, Inputs, Labels, LossName
    from thesis_repro.certification.pac_bayes_model.objectives import (
        ObjectiveFunction,
        ObjectiveName,
    )
    from thesis_repro.certification.result import Certification
    from thesis_repro.networks.compat import Config, Nested

# What `certify` leaves by default for an unlucky sample, before the prior's variances are paid for.
_SAMPLE_DELTA = 0.02
# `fit` does not say how long it will run, so the smooth loss hardens as in a descent this long.
_USUAL_STEPS = 1000


@keras.utils.register_keras_serializable(package="thesis_repro")
class PacBayesModel(keras.Model):
    """This Keras model learns a Gaussian posterior over the weights of another, by `fit`.

    The other model's weights, as they are now, become the prior's mean. It is copied, and never
    changed. `fit` and `evaluate` run it under the posterior's noise, and log `sampled_risk`, `kl`
    and `estimated_bound`, none of which is a certificate. `predict` runs the posterior's centre,
    without noise. Only `certify` proves a bound.

    Compile it with any optimizer. Without a loss, it minimises a smooth version of the loss that
    will be bounded, which usually gives the tightest bound.

    Args:
        model: A Sequential or Functional model that has not been trained, or has been trained only
            on rows that you will name in `certify`. Its frozen layers take no noise.
        n: How many examples the bound will be computed on. It weighs the KL in training, and
            `certify` counts them for itself.
        objective: What to minimise: `"inverted_kl"` (the certificate's own bound),
            `"mcallester"`, `"quadratic"`, `"weighted_kl"`, or a function of `(risk, kl, n)`. There
            `risk` is the batch's mean loss, and the result is a tensor of one number.
        kl_weight: The objective `"weighted_kl"` is risk + `kl_weight` * kl / n. The default is 1.
        prior_variance: A variance for all the trainable layers, or a list with one for each. Each
            is rounded to a declared grid. By default they are learnt. Either way, the bound pays
            for the choice.
        bounded_loss: The loss that the certificate will be about, as `loss` names it in
            `thesis_repro.certify`. The default is the error.
        **kwargs: What any Keras model takes, such as `name`.

    Raises:
        ValueError: If an argument is wrong, or no PAC-Bayes bound can cover the model.

    Examples:
        >>> learner = thesis_repro.PacBayesModel(model, n=len(x))
        >>> learner.compile(optimizer="adam")
        >>> learner.fit(x, y, epochs=10)
        >>> print(learner.certify(x, y))
    """

    def __init__(
        self,
        model: keras.Model,
        n: int,
        *,
        objective: ObjectiveName | ObjectiveFunction = "inverted_kl",
        kl_weight: float | None = None,
        prior_variance: float | Sequence[float] | None = None,
        bounded_loss: LossName | None = None,
        **kwargs: Any,
    ) -> None:
        _require_count(n)
        prior = WrappedPrior(model, loss_named(bounded_loss))
        was_fitted = kwargs.pop("was_fitted", False)  # only a saved model's config has it
        prior.was_fitted = prior.was_fitted or was_fitted
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA cannot compile the generator of noise
        self._prior, self._logs, self._calls = prior, Logs(), Calls()
        self._first_variances = tuple(_first_variances(prior, prior_variance))
        self._learns_variances = prior_variance is None
        delta = _SAMPLE_DELTA / len(choices.PRIOR_VARIANCES) ** len(self._first_variances)
        self._objective = objectives.Objective(objective, int(n), delta, kl_weight)
        self._fixed_kl = 0.0 if prior.looks_trained else prior.kl_of_statistics()
        # The weights are the coordinates times this, so that a learning rate means about what it
        # would for the wrapped model.
        self._unit = math.sqrt(fitters.first_variance(prior.network))
        self._add_weights()
        self.built = True

    def _add_weights(self) -> None:
        """Add the weights. At zero they describe the prior, whose mean is not among them."""

        def zeros(
            name: str, shapes: Sequence[tuple[int, ...]], trainable: bool = True
        ) -> list[Any]:
            return [
                self.add_weight(
                    name=f"{name}_{index}", shape=shape, initializer="zeros", trainable=trainable
                )
                for index, shape in enumerate(shapes)
            ]

        shapes = [matrix.shape for matrix in self._prior.network.mean]
        self._shifts = zeros("shift", shapes)
        self._log_ratios = zeros("log_ratio", shapes)
        numbers = [()] * len(self._first_variances)
        self._variance_changes = zeros("prior_variance", numbers, self._learns_variances)
        # This travels with the other weights, and shows which prior they were learnt round.
        fingerprint = self._prior.fingerprint()
        (self._fingerprint,) = zeros("prior_fingerprint", [fingerprint.shape], trainable=False)
        self._fingerprint.assign(fingerprint)

    # Proving.

    def certify(
        self,
        x: Inputs,
        y: Labels | None = None,
        *,
        draws: int = 0,
        prior_rows: ArrayLike | None = None,
        delta: float = 0.05,
        seed: int = 0,
        classes: Sequence[ClassName] | None = None,
        repeats: str | None = None,
        per_class: bool = False,
        groups: Column | None = None,
        assume: str | Sequence[str] = (),
    ) -> Certification:
        """Prove a bound on the posterior as it is now, after the checks of `thesis_repro.certify`.

        Fit as long and as often as you like first. If you then call this k times and keep the best
        result, divide `delta` by k.

        Args:
            x: The training inputs, or a `tf.data.Dataset` of (inputs, label) that ends and does
                not augment.
            y: Their labels. Leave it out for a Dataset.
            draws: Draw this many networks from the posterior, and certify the best as
                `result.drawn`.
            prior_rows: If the wrapped model had been trained, the rows of `x` that it saw, as
                positions or a mask; `[]` if it saw only other data. The bound is on the rest.
            delta: The probability that any of the bounds fails.
            seed: Fixes the noise of the estimate and of the draws.
            classes: The labels in the order of the model's outputs. By default they are sorted.
            repeats: `"independent"` says that equal rows are honest repeats, as in a survey.
                Otherwise they count once.
            per_class: Bound each class's loss too.
            groups: Which rows belong together, such as one patient's. The bounds then count groups.
            assume: Your word on what only you can know. A refusal names the word that it needs.

        Returns:
            The same kind of result as `thesis_repro.certify` gives. Its `predict` is the predictor
                that its first bound covers.

        Raises:
            ValueError: If the input is wrong, or a check finds a reason to doubt an assumption,
                such as a sign that the wrapped model had been trained.
        """
        learnt = self._learnt()
        if not any(map(np.any, learnt.shifts)):
            raise UserError(
                "The model has not learnt anything yet, since its weights still equal the prior's. "
                "Call fit() first."
            )
        request = Request(
            loss=self._prior.network.classifier.loss,
            delta=delta,
            seed=seed,
            classes=classes,
            divide_by=1.0,
            repeats=repeats,
            groups=groups,
            assume=assume,
            table_options=TableOptions({}, None),
            draws=draws,
            per_class=per_class,
        )
        fitted = Fitted(self._prior, learnt, self._objective)
        result = certify_fitted(fitted, x, y, prior_rows, request)
        return self._calls.noted_in(result).announced()

    def prior_model(self) -> keras.Model:
        """Return a copy of the model that was wrapped, which `verify` takes as `--init`."""
        return self._prior.model()

    def _learnt(self) -> Learnt:
        """Return the posterior that the weights describe, or refuse weights that describe none."""
        self._require_own_prior()
        learnt = self._coordinates().learnt()
        is_finite = all(np.isfinite(each).all() for each in self.get_weights())
        # Beyond this, single precision would hold a variance as zero or as infinity.
        if not is_finite or max(np.abs(each).max() for each in learnt.log_ratios) > 60:
            raise UserError("Training diverged. Make the model again, with a lower learning rate.")
        return learnt

    def _require_own_prior(self) -> None:
        if not np.array_equal(np.array(self._fingerprint), self._prior.fingerprint()):
            raise UserError(
                "These weights were learnt with another prior than this model's. A file of weights "
                "does not hold the prior. Wrap the same initial weights as before, or load the "
                "whole model from a .keras file."
            )

    # Training and predicting.

    def call(self, inputs: Nested, training: bool | None = False) -> tf.Tensor:
        """Return the outputs of the posterior's centre, or in training those under fresh noise."""
        network, gaussians = self._prior.network, self._coordinates().gaussians()
        features = self._features(inputs)
        if training:
            return network.sampled_outputs(features, gaussians, _fresh_seed(), shared=True)
        return network.plain_outputs(features, [gaussian.mean for gaussian in gaussians])

    def train_step(self, data: Nested) -> dict[str, tf.Tensor]:
        """Take one step of the optimizer on the objective, and return the logs."""
        progress = tf.cast(self.optimizer.iterations, tf.float32) / _USUAL_STEPS
        power = tf.minimum(1.0, softening_power(progress))
        with tf.GradientTape() as tape:
            value, risk = self._measure(data, _fresh_seed(), power)
        weights = self.trainable_weights
        self.optimizer.apply_gradients(zip(tape.gradient(value, weights), weights, strict=True))
        self._logs.recent_risk.assign_add(0.1 * (risk - self._logs.recent_risk))
        return dict(self.get_metrics_result())

    def test_step(self, data: Nested) -> dict[str, tf.Tensor]:
        """Measure one batch under noise, and return the logs.

        Each evaluation has the same noise, so that a callback can compare one epoch with another.
        """
        self._measure(data, tf.stack([self._logs.examples_so_far(), 0]), tf.constant(1.0))
        return dict(self.get_metrics_result())

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        """These are the objective as `loss`, our three other metrics, and then the user's."""
        own = self._logs.metrics if hasattr(self, "_logs") else []
        return [*own, *(metric for metric in super().metrics if metric.name != "loss")]

    def _measure(
        self, data: Nested, seed: tf.Tensor, power: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Run a batch under noise, update the metrics, and return its objective and its risk."""
        x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
        network, coordinates = self._prior.network, self._coordinates()
        classifier = network.classifier
        labels = batches.labels_in(y, classifier)

        def mean_loss(outputs: tf.Tensor) -> tf.Tensor:
            if self.loss:
                return self.compute_loss(x, y, outputs, sample_weight)
            losses = classifier.task.smooth_losses(classifier.logits(outputs), labels, power)
            if sample_weight is not None:
                losses *= tf.reshape(tf.cast(sample_weight, tf.float32), [-1])
            return tf.reduce_mean(losses) / power

        gaussians = coordinates.gaussians()
        loss, outputs = sampled_loss(network, self._features(x), gaussians, seed, mean_loss)
        risk, kl = batches.risk_of(outputs, labels, classifier), coordinates.kl() + self._fixed_kl
        value = self._objective.value(loss, kl, risk, self._logs.recent_risk)
        self._logs.record(self._objective, value, risk, kl, tf.shape(labels)[0])
        self.compute_metrics(x, y, outputs, sample_weight)
        return value, risk

    def _features(self, x: Nested) -> list[tf.Tensor]:
        network = self._prior.network
        return network.features(batches.inputs_in(x, network.classifier.specs))

    def _coordinates(self) -> Coordinates:
        def scaled(weights: Sequence[Any]) -> list[tf.Tensor]:
            return [tf.convert_to_tensor(weight) / self._unit for weight in weights]

        changes = zip(self._first_variances, scaled(self._variance_changes), strict=True)
        log_variances = [math.log(first) + change for first, change in changes]
        shifts, log_ratios = scaled(self._shifts), scaled(self._log_ratios)
        return Coordinates(self._prior.network.mean, shifts, log_ratios, log_variances)

    # Saving and loading.

    def save(self, filepath: str | os.PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Write the model, with its prior and its optimizer, to a .keras file."""
        if not os.fspath(filepath).endswith(".keras"):
            raise UserError(
                f"A PacBayesModel is saved to a file that ends in .keras, not {filepath}."
            )
        super().save(os.fspath(filepath), *args, **kwargs)

    def load_weights(self, *args: Any, **kwargs: Any) -> Any:
        """Load weights as any Keras model does, but refuse those that belong to another prior."""
        before = self.get_weights()
        status = super().load_weights(*args, **kwargs)
        try:
            self._require_own_prior()
        except UserError:
            self.set_weights(before)
            raise
        return status

    def get_config(self) -> Config:
        """Return all that makes this model again, with the prior's weights and without code."""
        objective = self._objective
        variances = None if self._learns_variances else list(self._first_variances)
        return {
            "name": self.name,
            "model": self._prior.to_config(),
            "was_fitted": self._prior.was_fitted,
            "n": objective.n,
            "objective": objective.name,
            "is_own_objective": callable(objective.choice),
            "kl_weight": None if objective.weight is None else float(objective.weight),
            "prior_variance": variances[0] if variances and len(variances) == 1 else variances,
            "bounded_loss": self._prior.network.classifier.loss.name,
        }

    @classmethod
    def from_config(cls, config: Config) -> PacBayesModel:
        """Return the model that `get_config` described, with its posterior at its prior."""
        settings = dict(config)
        if settings.pop("is_own_objective"):
            settings["objective"] = objectives.saved_function(settings["objective"])
        return cls(model_from_config(settings.pop("model")), **settings)


def _require_count(n: object) -> None:
    if isinstance(n, bool) or not isinstance(n, numbers.Integral) or int(n) < 1:
        raise UserError(f"{argument('n')} must be a whole number of examples, not {n!r}.")


def _first_variances(prior: WrappedPrior, given: float | Sequence[float] | None) -> list[float]:
    """Return the prior's variances before training: one for each noisy layer, or one for all."""
    network = prior.network
    layers = len(network.noisy_layers)
    count = layers if layers <= choices.MOST_LAYERS_WITH_OWN_VARIANCE else 1
    if given is None:
        choose = fitters.quiet_variance if prior.looks_trained else fitters.first_variance
        return [choose(network)] * count
    values = np.asarray(given)
    if values.dtype.kind not in "iuf" or values.shape not in ((), (count,)):
        names = ", ".join(noisy.layer.name for noisy in network.noisy_layers)
        for_each = f", or a list with one for each of the layers {names}" if count == layers else ""
        raise UserError(f"{argument('prior_variance')} must be a number{for_each}, not {given!r}.")
    least, most = choices.PRIOR_VARIANCES[0], choices.PRIOR_VARIANCES[-1]
    if not np.all((values >= least) & (values <= most)):
        raise UserError(
            f"{argument('prior_variance')} must lie between {least:.2g} and {most:.2g}, and "
            f"{given!r} does not."
        )
    return [choices.nearest_variance(float(each)) for each in np.broadcast_to(values, count)]


def _fresh_seed() -> tf.Tensor:
    """Return a new seed each time that it is run, which `keras.utils.set_random_seed` fixes."""
    return tf.random.uniform([2], maxval=2**62, dtype=tf.int64)
