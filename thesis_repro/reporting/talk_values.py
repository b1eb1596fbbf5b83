"""This module has the numbers of the talk and of the code behind it, for comparison only."""

TalkTask = tuple[str, str]  # a data set and an architecture

# In per cent: the best bound on the slides, for LeNet on MNIST, and the one that they compare it
# with, by Zhou et al. (2018).
HEADLINE = 11
ZHOU = 46

# The training errors at which SGD was stopped for the coupled bounds below.
STOPPING_ERRORS: dict[TalkTask, float] = {
    ("mnist10", "mlp"): 0.03,
    ("mnist10", "lenet"): 0.03,
    ("fashion10", "lenet"): 0.12,
}


def _by_fraction(*bounds: float) -> dict[float, float]:
    return dict(zip((0, 0.1, 0.2, 0.5, 0.7, 0.9), bounds, strict=True))


# Bounds in per cent by prefix fraction, from the code behind the talk (arXiv:2006.10929). They are
# means over seeds, and leave out the Monte Carlo and union terms.
BOUNDS: dict[str, dict[TalkTask, dict[float, float]]] = {
    "coupled": {
        ("mnist10", "mlp"): _by_fraction(42.0, 27.0, 24.9, 21.8, 21.5, 23.3),
        ("mnist10", "lenet"): _by_fraction(44.0, 20.5, 16.0, 12.8, 12.8, 17.8),
        ("fashion10", "lenet"): _by_fraction(60.7, 48.3, 44.0, 36.0, 37.1, 45.9),
    },
    "direct": {
        ("mnist10", "mlp"): _by_fraction(30.3, 6.6, 5.0, 3.44, 3.11, 3.24),
        ("mnist10", "lenet"): _by_fraction(28.1, 3.3, 2.4, 1.62, 1.52, 1.72),
        ("fashion10", "lenet"): _by_fraction(42.9, 13.8, 12.1, 10.35, 9.91, 10.23),
    },
}
