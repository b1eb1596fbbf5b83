"""The margin bound for bias-free ReLU networks, with explicit constants (docs/chapter1.md)."""

import math
from collections.abc import Sequence


def convolution_noise(
    inputs: int, outputs: int, *, size: int, map_size: int, delta: float
) -> float:
    """Lemma 1.3.4, corrected: with probability 1 - delta, unit noise has at most this norm.

    `map_size` is that of the circular convolution which contains the layer.
    """
    tail = math.sqrt(2 * math.log(2 * map_size**2 / delta))
    return math.sqrt(2) * size * (math.sqrt(inputs) + math.sqrt(outputs) + tail)


def dense_noise(inputs: int, outputs: int, *, delta: float) -> float:
    """The same for a matrix of independent standard normal entries."""
    return math.sqrt(inputs) + math.sqrt(outputs) + math.sqrt(-2 * math.log(delta))


def output_shift(
    deviation: float, *, balanced_norm: float, noise_norms: Sequence[float], input_norm: float
) -> float:
    """How far the logits can move: B (prod(g + deviation K_i) - g^l)."""
    growth = sum(math.log1p(deviation * noise / balanced_norm) for noise in noise_norms)
    return input_norm * balanced_norm ** len(noise_norms) * math.expm1(growth)


def margin_bound(margin_loss: float, *, kl: float, n: int, delta: float) -> float:
    """Lemma 1.3.2 with its constant. It is not capped at 1, to show how vacuous it is.

    Args:
        margin_loss: The share of the examples that fall short of the margin.
        kl: The KL divergence of the posterior from the prior, in nats.
        n: The number of examples.
        delta: The probability that the bound fails.
    """
    if not (0 <= margin_loss <= 1 and kl >= 0 and n > 1 and 0 < delta < 1):
        raise ValueError(f"cannot bound a loss of {margin_loss} with KL {kl}, n {n}, delta {delta}")
    return margin_loss + 4 * math.sqrt((kl + math.log(6 * n / delta)) / (n - 1))
