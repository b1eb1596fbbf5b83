"""This module loads the copy of MNIST that the package holds."""

import numpy as np

from thesis_repro.lab.sources import load_images
from thesis_repro.store.features import default_cache_dir

Split = tuple[np.ndarray, np.ndarray]


def load_mnist() -> tuple[Split, Split]:
    """Return MNIST's handwritten digits, by LeCun, Cortes and Burges, without a download.

    Returns:
        `(x, y), (x_test, y_test)`, with 60,000 and 10,000 images of 28 x 28 pixels from 0 to 255.
    """
    found = load_images("mnist", None, default_cache_dir())
    training = found.x_train.reshape(-1, 28, 28).copy(), found.y_train.copy()
    return training, (found.x_test.reshape(-1, 28, 28).copy(), found.y_test.copy())
