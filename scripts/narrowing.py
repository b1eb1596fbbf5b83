"""Measure what a prior at the initial weights gains by narrowing. docs/methods.md quotes this.

python scripts/narrowing.py    # it needs scikit-learn, and CIFAR-10
"""

import contextlib
from collections.abc import Sequence
from unittest import mock

import numpy as np
from sklearn.datasets import load_digits

import thesis_repro
from thesis_repro.cli.flags import parse
from thesis_repro.startup import import_tensorflow
from thesis_repro.summary.tables import Table, percent_up

HEADER = ("Problem", "Network", "n", "Bound with every unit, %", "Bound with the rule, %")
CIFAR_VEHICLES = (0, 1, 8, 9)


def digits() -> tuple[np.ndarray, np.ndarray]:
    """Return scikit-learn's digits, with pixels from 0 to 1."""
    x, y = load_digits(return_X_y=True)
    return x / 16, y


def small_cifar() -> tuple[np.ndarray, np.ndarray]:
    """Return CIFAR-10's test images at 8 x 8 pixels, labelled as vehicles or animals."""
    from thesis_repro.lab.sources import load_images

    options = parse([])
    images = load_images("cifar", options.data_dir, options.cache_dir / "downloads")
    x = images.x_test.reshape(-1, 8, 4, 8, 4, 3).mean(axis=(2, 4)) / 255
    return x.reshape(len(x), -1), np.isin(images.y_test, CIFAR_VEHICLES).astype(int)


def bound_of(widths: Sequence[int], x: np.ndarray, y: np.ndarray, *, every_unit: bool) -> float:
    """Train a dense network with these widths from its initial weights, and return its bound."""
    import keras

    from thesis_repro.certification.learners import narrowing

    hidden = [keras.layers.Dense(units, "relu") for units in widths[1:-1]]
    model = keras.Sequential([keras.Input(widths[:1]), *hidden, keras.layers.Dense(widths[-1])])
    # `train` has no option that turns the rule off.
    keep_all = mock.patch.object(narrowing, "active_units", return_value=max(widths))
    with keep_all if every_unit else contextlib.nullcontext():
        return float(thesis_repro.train(model, x, y, prior_kind="init").certificate.bound)


def main() -> None:
    """Print each problem's bound, without the rule and with it."""
    import_tensorflow(threads=1)
    rows = []
    for load, widths in ((digits, (64, 128, 64, 10)), (small_cifar, (192, 256, 2))):
        x, y = load()
        bounds = [percent_up(bound_of(widths, x, y, every_unit=each)) for each in (True, False)]
        rows.append([load.__name__, "-".join(map(str, widths)), f"{len(y):,}", *bounds])
    print(Table(HEADER, rows).markdown())


if __name__ == "__main__":
    main()
