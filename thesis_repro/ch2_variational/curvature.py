"""This module measures the loss's curvature: the diagonal Fisher and the Kronecker factors."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from thesis_repro.gibbs.model_curvature import eigen_factor
from thesis_repro.lab.networks import TrainedNetwork
from thesis_repro.lab.workspace import Workspace
from thesis_repro.networks import mlp
from thesis_repro.progress import track
from thesis_repro.store.cache import Values

_CHUNK = 5000


class Spectra(NamedTuple):
    """Spectra hold the eigenvalues and eigenvectors of one Kronecker factor for each layer."""

    values: list[np.ndarray]
    bases: list[np.ndarray]


def sample_labels(weights: mlp.Weights, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one label for each input from the network's own softmax, by the Gumbel-max trick."""
    logits = mlp.activations(weights, x)[-1]
    return np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)


def input_moments(weights: mlp.Weights, x: np.ndarray) -> list[np.ndarray]:
    """Return A = mean(a a^T) over each layer's inputs, with a 1 for the bias (Lemma 2.5.1)."""
    totals = [np.zeros((len(layer), len(layer))) for layer in weights]
    for rows in _chunks(len(x), "input factors"):
        for total, inputs in zip(totals, mlp.activations(weights, x[rows]), strict=False):
            extended = _with_ones(inputs)
            total += extended.T @ extended
    return [total / len(x) for total in totals]


def gradient_moments(
    weights: mlp.Weights, x: np.ndarray, labels: np.ndarray
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return the mean squared gradient of each weight, and G = mean(g g^T) for each layer.

    An example's gradient is the outer product of the layer's input a and its error g, so the sum of
    the squares is (a^2)^T (g^2), and no per-example gradient is ever formed.
    """
    squares = [np.zeros(layer.shape) for layer in weights]
    factors = [np.zeros((layer.shape[1],) * 2) for layer in weights]
    for rows in _chunks(len(x), "Fisher"):
        *inputs, logits = mlp.activations(weights, x[rows])
        errors = special.softmax(logits, axis=1)
        errors[np.arange(len(errors)), labels[rows]] -= 1
        for depth in reversed(range(len(weights))):
            # Squares of tiny errors are subnormal, and slow the product many times over.
            errors[abs(errors) < 1e-12] = 0
            squares[depth] += (_with_ones(inputs[depth]) ** 2).T @ errors**2
            factors[depth] += errors.T @ errors
            if depth:
                errors = (errors @ weights[depth][:-1].T) * (inputs[depth] > 0)
    return [total / len(x) for total in squares], [total / len(x) for total in factors]


def decompose(factors: Sequence[np.ndarray]) -> Spectra:
    """Return the eigenvalues and eigenvectors of each layer's factor."""
    found = [eigen_factor(factor) for factor in factors]
    return Spectra([each.values for each in found], [each.basis for each in found])


def input_spectra(space: Workspace, network: TrainedNetwork) -> Spectra:
    """Return the spectra of the trained network's input factors A."""

    def compute() -> Values:
        return decompose(input_moments(network.weights, network.problem.x))._asdict()

    return Spectra(**space.cached("input_factors", network.digest, compute))


def sampled_fisher(space: Workspace, network: TrainedNetwork) -> tuple[list[np.ndarray], Spectra]:
    """Return the Fisher's diagonal (thesis 2.4.2, as a mean), and the spectra of the factors G."""
    problem = network.problem

    def compute() -> Values:
        labels = sample_labels(network.weights, problem.x, space.random("fisher", problem.name))
        diagonal, factors = gradient_moments(network.weights, problem.x, labels)
        return {"diagonal": diagonal, **decompose(factors)._asdict()}

    values = space.cached("gradient_statistics", network.digest, compute)
    return values["diagonal"], Spectra(values["values"], values["bases"])


def _chunks(count: int, label: str) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in track(range(0, count, _CHUNK), label))


def _with_ones(inputs: np.ndarray) -> np.ndarray:
    return np.pad(inputs, ((0, 0), (0, 1)), constant_values=1)
