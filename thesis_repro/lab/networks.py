"""This module trains the ordinary networks that chapters 2 and 3 share."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import TypeVar

import keras

from thesis_repro.lab.descent import mean_cross_entropy, require_descent, training_loss
from thesis_repro.lab.problems import Problem, load_problem
from thesis_repro.lab.settings import CifarTraining, MnistTraining
from thesis_repro.lab.workspace import Workspace
from thesis_repro.metrics.loss import ZERO_ONE
from thesis_repro.networks import compat, mlp
from thesis_repro.networks.training import Minimiser, cross_entropy, require_finite
from thesis_repro.store.cache import Values
from thesis_repro.store.hashing import digest_arrays
from thesis_repro.wording import argument

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class TrainedNetwork:
    """A trained network holds its problem, its first and last weights, and its errors."""

    problem: Problem
    initial: mlp.Weights
    weights: mlp.Weights
    train_error: float
    test_error: float
    digest: str  # of the data and both sets of weights


def starting_weights(space: Workspace, problem: Problem) -> mlp.Weights:
    """Return the initial weights, which depend on the seed and the problem's name alone."""
    widths = [problem.x.shape[1], *_recipe(space, problem).hidden, problem.classes]
    return mlp.initial_weights(widths, space.random("initial weights", problem.name))


def trained_network(space: Workspace, problem: Problem) -> TrainedNetwork:
    """Return the deterministic network of thesis 2.3 and B.5, which every figure shares."""
    recipe = _recipe(space, problem)
    initial = starting_weights(space, problem)

    def compute() -> Values:
        model = mlp.build_model(initial)
        rate = keras.optimizers.schedules.InverseTimeDecay(recipe.rate, 1, recipe.decay)
        if isinstance(recipe, MnistTraining):
            optimizer = compat.FUSED.SGD(rate, momentum=recipe.momentum)
        else:
            optimizer = compat.FUSED.Adam(rate)
        minimiser = Minimiser(
            lambda x, y, _: cross_entropy(model(x), y), model.trainable_variables, optimizer
        )
        minimiser.run(
            problem.x,
            problem.y,
            epochs=recipe.epochs,
            batch_size=recipe.batch_size,
            rng=space.random("training", problem.name),
            label=f"{problem.name}: training",
        )
        flag = argument(f"{recipe.prefix}rate")
        weights = require_finite(mlp.join_biases(model.get_weights()), flag)
        logits = mlp.logits_of(weights, problem.x)
        start = training_loss(initial, problem.x, problem.y)
        require_descent(start, mean_cross_entropy(logits, problem.y), flag)
        return {
            "weights": weights,
            "train_error": ZERO_ONE.mean(logits, problem.y),
            "test_error": mlp.error_rate(weights, problem.x_test, problem.y_test),
        }

    values = space.cached("training", [problem.digest, recipe.as_flags()], compute)
    digest = problem.digest + digest_arrays(initial + values["weights"])
    return TrainedNetwork(problem, initial, digest=digest, **values)


def map_networks(
    space: Workspace, function: Callable[[TrainedNetwork], T], names: Sequence[str]
) -> list[T]:
    """Return the function's value on each problem's trained network."""
    return space.map(
        lambda name: function(trained_network(space, load_problem(space, name))), names
    )


def _recipe(space: Workspace, problem: Problem) -> MnistTraining | CifarTraining:
    """Return the training settings of the problem's data set."""
    return space.settings(CifarTraining) if problem.is_cifar else space.settings(MnistTraining)
