"""Compare picking with the other ways to train. docs/picking.md quotes this.

python scripts/picking.py [PROBLEM ...] [--kinds=picked,prefix,private] [--seed=SEED]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import thesis_repro
from thesis_repro.startup import import_tensorflow
from thesis_repro.summary.tables import Table, number, percent, percent_up

DATA = Path(__file__).parents[1] / "examples" / "data"
HEADER = ("Problem", "Way", "Rows", "Picks", "Errors", "Bound, %", "Test error, %", "Seconds")


class Problem(NamedTuple):
    """A problem is the arguments of `train`, with a test set if the data has one."""

    model: Any
    x: Any
    y: Any
    test: tuple[np.ndarray, np.ndarray] | None = None
    repeats: str | None = None


def digits(size: int, *, convolutional: bool) -> Problem:
    """Return the first images of MNIST, with a perceptron or a small convolutional network."""
    import keras
    from keras import layers

    (x, y), (test_x, test_y) = thesis_repro.load_mnist()
    body = [layers.Flatten(), layers.Dense(128, "relu")]
    if convolutional:
        body = [
            layers.Reshape((28, 28, 1)),
            layers.Conv2D(16, 5, strides=2, activation="relu"),
            layers.Conv2D(32, 3, activation="relu"),
            layers.MaxPool2D(),
            layers.Flatten(),
        ]
    front = [keras.Input((28, 28)), layers.Rescaling(1 / 255)]
    model = keras.Sequential([*front, *body, layers.Dense(10)])
    return Problem(model, x[:size], y[:size], (test_x, test_y))


def penguins(label: str) -> Problem:
    """Return the penguins that have this label, for a network that `train` builds."""
    table = pd.read_csv(DATA / "penguins.csv").dropna(subset=label)
    return Problem(None, table.drop(columns=label), table[label])


def reviews() -> Problem:
    """Return the lines from film reviews, for a network that `train` builds."""
    table = pd.read_csv(DATA / "reviews.csv.gz")
    return Problem(None, table[["text"]], table["verdict"], repeats="independent")


PROBLEMS: dict[str, Callable[[], Problem]] = {
    "perceptron": lambda: digits(60_000, convolutional=False),
    "convolutional": lambda: digits(10_000, convolutional=True),
    "sex": lambda: penguins("sex"),
    "reviews": reviews,
}


def row_of(name: str, prior_kind: str, seed: int) -> list[str]:
    """Train in one way, with every other option at its default, and return the table's row."""
    problem = PROBLEMS[name]()
    start = time.process_time()
    result = thesis_repro.train(
        problem.model,
        problem.x,
        problem.y,
        prior_kind=prior_kind,
        repeats=problem.repeats,
        seed=seed,
    )
    seconds = time.process_time() - start
    error = None
    if problem.test:
        error = float(np.mean(result.predict(problem.test[0]) != problem.test[1]))
    certificate = result.certificate
    counts = (len(problem.y), certificate.inputs.get("picks"), certificate.inputs.get("errors"))
    return [
        name,
        prior_kind,
        *(number(count, ",") for count in counts),
        percent_up(certificate.bound),
        percent(error),
        number(seconds, ".0f"),
    ]


def main() -> None:
    """Print the table for the problems that the command line names, or for all of them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", help=f"any of {', '.join(PROBLEMS)}")
    parser.add_argument("--kinds", default="picked,prefix,private")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if unknown := set(given.problems) - set(PROBLEMS):
        parser.error(f"there is no problem named {', '.join(sorted(unknown))}")
    import_tensorflow(threads=1)
    warnings.simplefilter("ignore", UserWarning)
    names, kinds = given.problems or PROBLEMS, given.kinds.split(",")
    rows = [row_of(name, kind, given.seed) for name in names for kind in kinds]
    print(Table(HEADER, rows).markdown())


if __name__ == "__main__":
    main()
