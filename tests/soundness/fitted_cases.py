"""Cases in which a `PacBayesModel` learns random labels by `fit`, and is then certified."""

from typing import NamedTuple

import keras
import numpy as np

import thesis_repro

# Each turn is the kind of prior that the wrapped model stands for, and a hazard or None.
TURNS = (
    ("init", None),
    ("prior", None),
    ("init", "trained before wrapping"),
    ("init", "copies"),
    ("init", "learnt constant"),
)


class FittedCase(NamedTuple):
    seed: int
    route: str
    hazard: str | None
    size: int
    kinds: set
    classes: int = 2
    true_risk: float = 0.5


def draw(seed, cases):
    route, hazard = TURNS[seed % len(TURNS)]
    size = int(np.random.default_rng([seed, 6]).choice(3, p=[0.4, 0.4, 0.2]))
    drawn = {"one draw, draw"} if seed % 2 else set()
    return FittedCase(seed, route, hazard, size, cases.KINDS[route] | drawn)


def prepare(case, cases, grammar, delta):
    """Return the call to make. Its model has learnt nothing yet, so there is no error to give."""
    rng = np.random.default_rng([case.seed, 7])
    bypass = "constant" if case.hazard == "learnt constant" else None
    network = grammar.Network(case.seed, 2, case.size, bypass)
    x, y = network.inputs(cases.ROWS, rng), rng.integers(2, size=cases.ROWS)
    if case.hazard == "copies":
        rows = rng.permutation(cases.ROWS) // 40
        x, y = x[rows], y[rows]
    options = {"delta": delta, "seed": case.seed, "draws": 2 * (case.seed % 2)}
    if case.route == "prior":
        rows = options["prior_rows"] = rng.permutation(cases.ROWS)[: cases.ROWS // 2]
        network.adapt(x[rows])
        network.learn(x[rows], y[rows])
    else:
        network.adapt(x)
    if case.hazard in ("trained before wrapping", "learnt constant"):
        network.learn(x, y)

    def call():
        keras.utils.set_random_seed(case.seed)
        # Told of far more examples than there are, it has no reason not to memorise them.
        learner = thesis_repro.PacBayesModel(network.model(), n=10**9, prior_variance=2.0**-14)
        # A model that knows the labels already does best to stay where it is.
        is_taught = case.hazard in ("trained before wrapping", "learnt constant")
        learner.compile(keras.optimizers.Adam(1e-4 if is_taught else 0.2), run_eagerly=True)
        for _ in range(1 if is_taught else 8):
            learner.train_on_batch(x, y)
        return learner.certify(x, y, **options)

    return call, None
