"""Look for inputs that were standardised with the statistics of the bound's own examples."""

from collections.abc import Iterator

import numpy as np

from thesis_repro.certification.checks.objections import FIXED_SCALING, Objection
from thesis_repro.cores import side_by_side
from thesis_repro.data.examples import Examples


def column_sums(examples: Examples) -> np.ndarray:
    """Return four sums over the examples, with a column for each of the inputs' values.

    They are the count, the total, the total of the squares, and the total of the squares of each
    example's own mean. The sums of two sets of one shape add up to those of the two together.
    """

    def sums_of(rows: slice) -> np.ndarray:
        values = examples.flat(rows).astype(np.float64)
        width = values.shape[1]
        counts = np.full(width, len(values))
        totals = np.ones(len(values)) @ values
        squares = np.einsum("ij,ij->j", values, values)
        squared_means = np.square(values @ np.ones(width) / width).sum()
        return np.stack([counts, totals, squares, np.full(width, squared_means)])

    return sum(side_by_side(sums_of, examples.chunks()), np.zeros(1))


def standardised_inputs(sums: np.ndarray) -> Iterator[Objection]:
    """Object if `column_sums` shows a mean of exactly 0, for each column or for all together."""
    if _is_standardised_as_a_whole(sums) or _is_standardised(sums):
        yield Objection(
            "The inputs have a mean of exactly 0, as if they were standardised on this data, "
            "which would let its statistics leak into the model. Give the raw values instead. "
            "Start the model with a Normalization layer, and the bound accounts for it.",
            FIXED_SCALING,
            true_if="the scaling was fixed beforehand",
        )


def _is_standardised_as_a_whole(sums: np.ndarray) -> bool:
    """Tell whether one mean and one variance were used for all the columns, as for pixels."""
    as_one_column = sums.sum(axis=1, keepdims=True)
    _, _, squares, squared_means = as_one_column[:, 0]
    # To standardise each example by itself takes nothing from the others.
    is_by_example = squared_means < 1e-8 * squares
    return not is_by_example and _is_standardised(as_one_column)


def _is_standardised(sums: np.ndarray) -> bool:
    """Tell whether the means are far nearer to 0 than the standard error that a sample leaves."""
    from scipy import special  # it is slow to load

    counts, totals, squares, _ = sums
    standard_errors = np.sqrt(squares)  # those of the totals, if the true means are 0
    if np.count_nonzero(squares) >= 3 and np.all(abs(totals) <= 0.02 * standard_errors):
        return True

    # Perhaps only some columns are. Each then also has a variance of 1, with n or with n - 1 as
    # its divisor, and there must be more such columns than luck would give.
    has_mean_0 = abs(totals) <= 0.005 * standard_errors
    has_variance_1 = abs(squares - counts) <= 1.5 + 1e-5 * counts
    exact_columns = np.sum(has_mean_0 & has_variance_1)
    luck_of_one = 0.004 * min(1, 1 / np.sqrt(counts[0]) + 1e-5 * np.sqrt(counts[0]))
    luck_of_so_many = special.bdtrc(exact_columns - 1, len(counts), luck_of_one)
    return bool(luck_of_so_many < 1e-3)
