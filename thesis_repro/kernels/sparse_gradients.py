"""The gradients of a convolution with stride 1 and no padding, for errors that are mostly zero."""

import numpy as np

from thesis_repro.kernels.compiling import inline, kernel

u64 = np.uint64


@kernel
def add_gradients(
    images: np.ndarray,
    filters: np.ndarray,
    errors: np.ndarray,
    for_images: np.ndarray,
    for_filters: np.ndarray,
) -> None:
    """Add a batch's gradients to `for_images` and `for_filters`.

    `filters` is (count, height, width, channels), and the other arrays have their channels last.
    """
    _, down, across, count = errors.shape
    line = images[0, 0].size  # values in one row of an image
    channels = images.shape[3]
    size = filters[0].size
    height = filters.shape[1]
    # A row of a filter meets a run of neighbouring values in the image.
    run = filters[0, 0].size
    taps, sums = filters.ravel(), for_filters.ravel()
    # The errors that are not zero, listed for one position and, in turn, for each filter.
    filters_here, errors_here = np.zeros(count + 4, np.uint64), np.zeros(count + 4, np.float32)
    places = np.zeros((count, down * across + 4), np.uint64)
    values, lengths = np.zeros(places.shape, np.float32), np.zeros(count, np.int64)
    for index in range(len(images)):
        image, gradient = images[index].ravel(), for_images[index].ravel()
        lengths[:] = 0
        for i in range(down):
            for j in range(across):
                error = errors[index, i, j]
                start = i * line + j * channels
                # Always writing, and advancing only past a hit, avoids an unpredictable branch.
                found = 0
                for f in range(count):
                    filters_here[u64(found)] = f
                    found += error[f] != 0
                for at in range(found):
                    f = filters_here[at]
                    places[f, lengths[f]], values[f, lengths[f]] = start, error[f]
                    lengths[f] += 1
                    errors_here[at], filters_here[at] = error[f], f * u64(size)
                _add_runs(
                    gradient, start, line, taps, run, filters_here, errors_here, found, height, run
                )
        for f in range(count):
            _add_runs(
                sums, f * size, run, image, line, places[f], values[f], lengths[f], height, run
            )


@inline
def _add_runs(
    out: np.ndarray,
    to: int,
    out_step: int,
    source: np.ndarray,
    source_step: int,
    starts: np.ndarray,
    weights: np.ndarray,
    count: int,
    height: int,
    run: int,
) -> None:
    """Add `count` weighted blocks of `height` runs each, four at a time to save on stores."""
    for spare in range(count, count + 3):
        starts[spare], weights[spare] = 0, 0
    for first in range(0, count, 4):
        a, b, c, d = weights[first], weights[first + 1], weights[first + 2], weights[first + 3]
        for row in range(height):
            target, shift = u64(to + row * out_step), u64(row * source_step)
            p, q = starts[first] + shift, starts[first + 1] + shift
            r, s = starts[first + 2] + shift, starts[first + 3] + shift
            for at in range(u64(run)):
                out[target + at] += (
                    a * source[p + at]
                    + b * source[q + at]
                    + c * source[r + at]
                    + d * source[s + at]
                )
