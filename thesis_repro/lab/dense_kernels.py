"""These kernels do the element-wise work between the products of a noisy dense network."""

import numpy as np

from thesis_repro.kernels.compiling import kernel


@kernel
def activate(
    means: np.ndarray,
    variances: np.ndarray,
    normals: np.ndarray,
    out: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Fill `out` with relu(means + sqrt(variances) * normals), and `squares` with its squares.

    Further columns of `means` are ignored.
    `variances` has one column, or one for each unit. So has `squares`, where one column is the sum.
    `out` and a full `squares` have a last column more, for the bias's input, which is left alone.
    """
    zero, units = np.float32(0), normals.shape[1]
    for row in range(len(means)):
        mean, variance, normal, value = means[row], variances[row], normals[row], out[row]
        if len(variance) == 1:
            deviation = np.sqrt(variance[0])
            for unit in range(units):
                drawn = mean[unit] + deviation * normal[unit]
                value[unit] = zero if drawn < 0 else drawn  # so that a NaN passes
        else:
            for unit in range(units):
                drawn = mean[unit] + np.sqrt(variance[unit]) * normal[unit]
                value[unit] = zero if drawn < 0 else drawn
        square = squares[row]
        if len(square) == 1:
            total = np.float32(1)
            for unit in range(units):
                total += value[unit] * value[unit]
            square[0] = total
        else:
            for unit in range(units):
                square[unit] = value[unit] * value[unit]


@kernel
def sum_of_squares(rows: np.ndarray, first: int) -> np.ndarray:
    """Return each row's sum of squares, from the column `first` on."""
    out = np.empty((len(rows), 1), np.float32)
    for index in range(len(rows)):
        row, total = rows[index, first:], np.float32(0)
        for at in range(len(row)):
            total += row[at] * row[at]
        out[index, 0] = total
    return out
