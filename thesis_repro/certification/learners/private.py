"""Train a prior by DP-SGD on all the data, with settings that need no tuning."""

import functools
import math

import keras
import numpy as np

from thesis_repro.bounds.privacy import Mechanism
from thesis_repro.certification.delta_plan import PlannedClaim
from thesis_repro.certification.learners.trained_prior import TrainedPriorLearner
from thesis_repro.data.duplicates import IF_COPIES, Sample, if_honest
from thesis_repro.dp.sgd import PrivateTrainer, Recipe, sampling_rate
from thesis_repro.errors import UserError
from thesis_repro.gibbs.noisy_layers import NoisyLinear
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.store.hashing import random_stream
from thesis_repro.wording import argument

_EPOCHS, _LEAST_STEPS, _BATCH_SIZE = 12, 300, 1000
_AVERAGED = 0.4


class PrivateLearner(TrainedPriorLearner):
    """This learner trains on all the examples, so privately that the bounds can use them too."""

    # Both claims rest on the same run, so they share its privacy events, and divide only the rest.
    claims = (PlannedClaim("the trained network"), PlannedClaim("the posterior"))

    def prior_model(self) -> keras.Model:
        """Train the network by DP-SGD, and return it."""
        if self.examples.groups is not None:
            raise UserError(
                "Private training (DP-SGD) hides one row at a time, and not a whole group, so it "
                f"proves nothing with {argument('group')}. Use {argument('prior_kind', 'prefix')} "
                f"or {argument('prior_kind', 'init')}."
            )
        require_no_copies(self.sample)
        network, examples = self._first, self.sample.examples
        network.keep_features(examples, network.features_of(examples))
        features = [np.asarray(tensor) for tensor in network.features_of(examples)]
        trainer = PrivateTrainer(network, features)
        rng, y = random_stream(self.seed, "prior", "private"), examples.labels()
        return network.realise(trainer.train(network.mean, features, y, self._recipe, rng))

    @property
    def mechanism(self) -> Mechanism:
        """This is the run of DP-SGD, which the ledgers pay for."""
        return self._recipe.mechanism

    def keep_features(self, network: StochasticModel) -> None:
        """Store the sample's features, reusing those of training if the same layers give them."""
        examples = self.sample.examples
        if network.positions == self._first.positions:
            network.keep_features(examples, self._first.features_of(examples))
        else:
            network.keep_features(examples)

    @functools.cached_property
    def _first(self) -> StochasticModel:
        """This is the initial network. Its probe is made up, so nothing in it saw the data."""
        blank = self.architecture.given.blank_inputs(self.examples.shapes)
        return self.architecture.with_noise_on(
            self.start, self.architecture.learnt, blank, self.loss
        )

    @functools.cached_property
    def _recipe(self) -> Recipe:
        given = self.options.epochs, self.options.rate, self.options.noise_multiplier
        return private_recipe(self._first, len(self.sample.examples), *given)


def require_no_copies(sample: Sample) -> None:
    """Refuse a sample in which one example has several rows, since DP-SGD would not hide it."""
    if sample.has_copies:
        raise UserError(
            f"{sample.is_repeat.sum():,} rows are copies or near-copies of others, and "
            f"private training (DP-SGD) hides only one row at a time. {if_honest()} {IF_COPIES}"
        )


def private_recipe(
    network: StochasticModel,
    n: int,
    epochs: int | None,
    rate: float | None,
    noise_multiplier: float | None,
) -> Recipe:
    """Return DP-SGD's settings, from the architecture and n alone.

    They suit inputs whose entries are of about size 1.
    """
    sampled = sampling_rate(min(_BATCH_SIZE, math.ceil(n / 25)), n)
    steps = math.ceil(epochs / sampled if epochs else max(_LEAST_STEPS, _EPOCHS / sampled))
    # The whole run tells about as much of one example as a single Gaussian of this
    # signal-to-noise ratio. Fewer examples need more of it, and can afford more.
    signal = min(0.2, 0.03 * (60_000 / n) ** 0.3)
    noise = noise_multiplier or max(1.0, float(f"{sampled * math.sqrt(steps) / signal:.3g}"))
    signal = sampled * math.sqrt(steps) / noise
    fans = [noisy.fan_in for noisy in network.noisy_layers if isinstance(noisy, NoisyLinear)]
    width = math.sqrt(max(fans, default=16))
    clip = max(0.25 * width, 1.0)
    # The noise that each weight gathers is then about the size of an initial weight.
    rate = rate or 1.5 * signal * n / (steps * clip * width)
    return Recipe(Mechanism(noise, sampled, steps), rate, clip, _AVERAGED)
