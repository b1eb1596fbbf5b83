"""A convolution as a product with its patches, an image at a time so that they stay in the cache.

Images are flat. `places` has a row for each position of the filter, with the indices of its taps.
"""

import numpy as np

from thesis_repro.kernels.compiling import inline, kernel
from thesis_repro.kernels.normals import fill_halves

ZERO, ONE = -2, -1  # places that stand for padding, and for the bias's input
_LONG_RUN = 12  # neighbouring places, from which copying beats fetching one by one

# A buffer for one image, and the starts and lengths of the runs to copy from it.
_CopyPlan = tuple[np.ndarray, np.ndarray, np.ndarray]


@kernel
def fill_patches(images: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the patches of each image: a row for each position of the filter."""
    plan = _plan(images, places)
    for index in range(len(images)):
        _gather(images[index], plan, out[index])


@kernel
def convolve_each(
    images: np.ndarray, places: np.ndarray, matrices: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with the convolution of each image by a matrix of its own."""
    plan, patches = _plan(images, places), np.empty(places.shape, np.float32)
    for index in range(len(images)):
        _gather(images[index], plan, patches)
        np.dot(patches, matrices[index], out[index])


@kernel
def convolve_with_draws(
    images: np.ndarray,
    places: np.ndarray,
    mean: np.ndarray,
    deviations: np.ndarray,
    seed: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` with the convolution of each image by its own draw of mean + deviations * z.

    The values of z are those of `fill_normal_by_halves`. There is one deviation, or one for each
    weight. The cosines serve the first half of the images, and their sines the second.
    """
    # With one channel, a tap's neighbouring positions make longer runs than a position's taps.
    by_tap = len(places) > 1 and places[1, 0] == places[0, 0] + 1
    places = places.T.copy() if by_tap else places.copy()
    plan, patches = _plan(images, places), np.empty(places.shape, np.float32)
    size, middle = mean.size, len(images) // 2
    half = (len(images) * size + 1) // 2
    # Of an odd number, the middle image starts with cosines, and then the sines lag behind.
    lag = half - middle * size
    cosines, sines = np.empty(size, np.float32), np.empty(size + lag, np.float32)
    fill_halves(seed, half, middle * size, sines[:lag], cosines[:0])
    for step in range(len(images) - middle):
        fill_halves(seed, half, step * size, cosines, sines[lag:])
        for second in range(1 if step == middle else 0, 2):
            index = step + second * middle
            values = sines[:size] if second else cosines
            _scale(mean.reshape(-1), deviations.reshape(-1), values)
            _gather(images[index], plan, patches)
            if by_tap:
                np.dot(patches.T, values.reshape(mean.shape), out[index])
            else:
                np.dot(patches, values.reshape(mean.shape), out[index])
        sines[:lag] = sines[size:]


@kernel
def gradient_of_each(
    images: np.ndarray, places: np.ndarray, errors: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with each image's gradient for the matrix, given the gradient at its outputs."""
    plan, patches = _plan(images, places), np.empty(places.shape, np.float32)
    for index in range(len(images)):
        _gather(images[index], plan, patches)
        np.dot(patches.T, errors[index], out[index])


@inline
def _scale(mean: np.ndarray, deviations: np.ndarray, values: np.ndarray) -> None:
    """Turn standard normal `values` into draws with this mean and these deviations, in place."""
    if len(deviations) == 1:
        deviation = deviations[0]
        for at in range(len(mean)):
            values[at] = mean[at] + deviation * values[at]
    else:
        for at in range(len(mean)):
            values[at] = mean[at] + deviations[at] * values[at]


@inline
def _plan(images: np.ndarray, places: np.ndarray) -> _CopyPlan:
    """Return a buffer with the two constants before an image, and the runs to copy from it.

    Where the runs are short, there are no lengths, and each place has a start of its own.
    """
    padded, flat = np.empty(2 + images.shape[1], np.float32), places.reshape(-1)
    padded[2 + ZERO], padded[2 + ONE] = 0, 1
    # Without a sign, an index needs no test for counting from the end.
    starts, lengths = np.empty(len(flat), np.uint32), np.empty(len(flat), np.uint32)
    runs = 0
    for at in range(len(flat)):
        if at and flat[at] == flat[at - 1] + 1:
            lengths[runs - 1] += 1
        else:
            starts[runs], lengths[runs] = 2 + flat[at], 1
            runs += 1
    if len(flat) >= _LONG_RUN * runs:
        return padded, starts[:runs], lengths[:runs]
    for at in range(len(flat)):
        starts[at] = 2 + flat[at]
    return padded, starts, lengths[:0]


@inline
def _gather(image: np.ndarray, plan: _CopyPlan, out: np.ndarray) -> None:
    """Fill `out` with the patches of one image."""
    padded, starts, lengths = plan
    flat = out.reshape(-1)
    done = np.uint64(0)
    for at in range(len(image)):
        padded[2 + at] = image[at]
    if not len(lengths):
        for at in range(len(starts)):
            flat[at] = padded[starts[at]]
    for run in range(len(lengths)):
        start, length = np.uint64(starts[run]), np.uint64(lengths[run])
        for step in range(length):
            flat[done + step] = padded[start + step]
        done += length
