"""Train the model's architecture by DP-SGD at several levels of noise, as chapter 3 does."""

import dataclasses

import numpy as np

from thesis_repro.bounds.ledger import Ledger
from thesis_repro.bounds.privacy import moments_epsilon
from thesis_repro.bounds.published import published_private
from thesis_repro.bounds.unions import PRIVATE_RUN_PARTS, Union
from thesis_repro.certification.curves.points import point
from thesis_repro.certification.learners.private import private_recipe, require_no_copies
from thesis_repro.certification.pac_bayes.pipeline import Prior
from thesis_repro.data.duplicates import Sample
from thesis_repro.dp.sgd import PrivateTrainer
from thesis_repro.errors import Uncertifiable
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.metrics.evaluation import Scored
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.hashing import digest_arrays, random_stream
from thesis_repro.summary.curves.panel import Point
from thesis_repro.wording import argument

# Each run's noise, as a multiple of the noise that `train` would take. All of them are paid for.
NOISE_FACTORS = (0.5, 1.0, 2.0, 4.0, 8.0)
_PRIVACY_DELTA = 1e-5  # at which the thesis quotes epsilon


def private_points(prior: Prior, ledger: Ledger, seed: int) -> list[Point]:
    """Return a point for each private network, or raise a `UserError` if DP-SGD proves nothing.

    The runs start from the prior's mean, which has passed the checks that it never saw the data.
    The `ledger` must pay, in every part of a private run, for the choice of the frozen layers.
    """
    sample, loss = prior.sample, prior.network.classifier.loss
    _require_plain_rows(sample)
    examples, n = sample.examples, sample.n
    # Nothing of the trained model may reach the runs, not even through a probe on real examples.
    start = KerasPredictor(prior.network.realise(prior.mean), loss=loss)
    network = StochasticModel(start, prior.network.frozen, start.blank_inputs(examples.shapes))
    network.keep_features(examples, prior.network.features_of(examples))
    features = [np.asarray(tensor) for tensor in network.features_of(examples)]
    trainer = PrivateTrainer(network, features)

    usual_noise = private_recipe(network, n, None, None, None).mechanism.noise_multiplier
    ledger = ledger.adding(
        Union("noise multiplier", len(NOISE_FACTORS), PRIVATE_RUN_PARTS),
        hashes={"prior": digest_arrays(prior.mean)},
        covers="private_network",
        noisy_layers=[noisy.layer.name for noisy in network.noisy_layers],
        frozen=network.frozen,
    )
    points = []
    for factor in NOISE_FACTORS:
        recipe = private_recipe(network, n, None, None, factor * usual_noise)
        mechanism, rng = recipe.mechanism, random_stream(seed, "dp_sgd", factor)
        label = f"DP-SGD, noise {mechanism.noise_multiplier:.3g}"
        weights = trainer.train(prior.mean, features, examples.labels(), recipe, rng, label)
        risk = Scored.of(network.scorer(weights), loss, examples).risk(sample)
        own = ledger.adding(mechanism=mechanism, hashes={"weights": digest_arrays(weights)})
        epsilon = moments_epsilon(mechanism, _PRIVACY_DELTA)
        published = published_private(risk, epsilon=epsilon, n=n, delta=ledger.delta)
        details = dataclasses.asdict(mechanism) | {"epsilon": epsilon}
        points.append(point(risk, published, own.exact(risk), **details))
    return points


def _require_plain_rows(sample: Sample) -> None:
    """Refuse a sample unless each of its rows is one whole, independent example."""
    if sample.examples.groups is not None:
        raise Uncertifiable(
            f"DP-SGD hides one row at a time, so it proves nothing with {argument('group')}."
        )
    if sample.examples.has_gap.any():
        raise Uncertifiable("The data has missing values, on which DP-SGD cannot train.")
    require_no_copies(sample)
