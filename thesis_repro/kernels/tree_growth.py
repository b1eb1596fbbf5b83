"""Grows one regression tree on binned columns, always splitting the leaf that gains the most.

A tree is an array with a row for each split: the leaf that it divides, a column and a bin. Rows
above that bin move to a new leaf, and split number s makes leaf s + 1.
"""

import numpy as np

from thesis_repro.kernels.compiling import exact_kernel

_BLOCK = 128  # rows


@exact_kernel
def grow_tree(
    bins: np.ndarray,
    bin_counts: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    moments: np.ndarray,
    most_leaves: int,
    least_rows: int,
    penalty: float,
) -> np.ndarray:
    """Return the splits, among these `columns`, that lower the loss of these `rows` the most.

    `bins` has a row for each column, and `bin_counts` says how many bins each uses. For each of the
    `rows`, `moments` holds a 1, a curvature and then its slopes. A leaf whose slopes sum to g and
    whose curvatures sum to h is worth |g|^2 / (h + penalty). The columns may have up to 65,536
    bins in all.
    """
    splits = np.zeros((most_leaves - 1, 3), np.int64)
    # The members of a leaf are places in `rows`, and lie together in `members`.
    members = np.arange(len(rows))
    starts = np.zeros(most_leaves, np.int64)
    stops = np.zeros(most_leaves, np.int64)
    stops[0] = len(rows)
    firsts = np.zeros(len(columns) + 1, np.int64)
    for at in range(len(columns)):
        firsts[at + 1] = firsts[at] + bin_counts[columns[at]]
    size = firsts[-1]
    cells = _cells_above_first_bin(bins, firsts, columns, rows)
    histograms = np.empty((most_leaves, size, moments.shape[1]))
    gains = np.zeros(most_leaves)
    cuts = np.zeros((most_leaves, 2), np.int64)
    _fill_histogram(histograms[0], firsts, cells, moments, members)
    gains[0] = _best_cut(histograms[0], bin_counts, columns, least_rows, penalty, cuts[0])
    for new in range(1, most_leaves):
        old = 0
        for leaf in range(new):
            if gains[leaf] > gains[old]:
                old = leaf
        if gains[old] <= 0:
            return splits[: new - 1]
        column, last_bin = cuts[old, 0], cuts[old, 1]
        splits[new - 1, 0], splits[new - 1, 1], splits[new - 1, 2] = old, column, last_bin
        middle = _partition(members, starts[old], stops[old], bins[column], rows, last_bin)
        starts[new], stops[new], stops[old] = middle, stops[old], middle
        # Only the smaller leaf is counted. The other has what is left of their parent.
        small, large = new, old
        if stops[old] - starts[old] < stops[new] - starts[new]:
            small, large = old, new
        counted = np.empty((size, moments.shape[1]))
        own = members[starts[small] : stops[small]]
        _fill_histogram(counted, firsts, cells, moments, own)
        for place in range(size):
            for moment in range(moments.shape[1]):
                parent = histograms[old, place, moment]
                histograms[large, place, moment] = parent - counted[place, moment]
                histograms[small, place, moment] = counted[place, moment]
        for leaf in (old, new):
            gains[leaf] = _best_cut(
                histograms[leaf], bin_counts, columns, least_rows, penalty, cuts[leaf]
            )
    return splits


@exact_kernel
def leaves_of(bins: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """Return the leaf that each row falls into. A tree may have up to 256 leaves."""
    leaves = np.zeros(bins.shape[1], np.uint8)
    for split in range(len(splits)):
        old, new = np.uint8(splits[split, 0]), np.uint8(split + 1)
        column, last_bin = bins[splits[split, 1]], np.uint8(splits[split, 2])
        for row in range(len(leaves)):
            moves = (leaves[row] == old) & (column[row] > last_bin)
            leaves[row] = new if moves else leaves[row]
    return leaves


@exact_kernel
def sums_by_leaf(leaves: np.ndarray, values: np.ndarray, leaf_count: int) -> np.ndarray:
    """Return, for each leaf, the sum of the rows of `values` that fall into it."""
    sums = np.zeros((leaf_count, values.shape[1]))
    for row in range(len(leaves)):
        for output in range(values.shape[1]):
            sums[leaves[row], output] += values[row, output]
    return sums


@exact_kernel
def _cells_above_first_bin(
    bins: np.ndarray, firsts: np.ndarray, columns: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Return the places in a histogram of each row's cells, but for those in a column's first bin.

    Nearly all the cells of one-hot categories lie there, so few are left to be summed. A row that
    has fewer than the others is padded with the places of first bins.
    """
    cells = np.zeros((len(rows), len(columns)), np.uint16)
    counts = np.zeros(len(rows), np.uint16)
    # A block of rows stays in the processor's cache while all the columns are gone through.
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        own_rows, own_cells, own_counts = rows[block], cells[block], counts[block]
        for at in range(len(columns)):
            column_bins, first = bins[columns[at]], firsts[at]
            for place in range(len(own_rows)):
                # An unsigned index spares the check for a negative one.
                found = column_bins[np.uint64(own_rows[place])]
                own_cells[place, own_counts[place]] = first + found
                own_counts[place] += found > 0
    width = 0
    for count in counts:
        width = max(width, count)
    return cells[:, :width].copy()


@exact_kernel
def _fill_histogram(
    histogram: np.ndarray,
    firsts: np.ndarray,
    cells: np.ndarray,
    moments: np.ndarray,
    members: np.ndarray,
) -> None:
    """Sum the members' moments in each bin. The bins of a column begin at its place in `firsts`."""
    histogram[:] = 0
    total = np.zeros(moments.shape[1])
    for place in members:
        member = np.uint64(place)
        one, curvature, slope = moments[member, 0], moments[member, 1], moments[member, 2]
        for at in range(cells.shape[1]):
            target = cells[member, at]
            histogram[target, 0] += one
            histogram[target, 1] += curvature
            histogram[target, 2] += slope
        for moment in range(3, len(total)):
            slope = moments[member, moment]
            for at in range(cells.shape[1]):
                histogram[cells[member, at], moment] += slope
        for moment in range(len(total)):
            total[moment] += moments[member, moment]
    # A column's first bin has what its others leave of the total. That replaces any padding.
    for at in range(len(firsts) - 1):
        for moment in range(len(total)):
            others = 0.0
            for target in range(firsts[at] + 1, firsts[at + 1]):
                others += histogram[target, moment]
            histogram[firsts[at], moment] = total[moment] - others


@exact_kernel
def _best_cut(
    histogram: np.ndarray,
    bin_counts: np.ndarray,
    columns: np.ndarray,
    least_rows: int,
    penalty: float,
    cut: np.ndarray,
) -> float:
    """Write a leaf's best column and bin to `cut`, and return their gain, or 0 if none gains."""
    width = histogram.shape[1]
    total, left = np.zeros(width), np.zeros(width)
    for place in range(bin_counts[columns[0]]):
        for moment in range(width):
            total[moment] += histogram[place, moment]
    if total[0] < 2 * least_rows:
        return 0.0
    unsplit = 0.0
    for moment in range(2, width):
        unsplit += total[moment] ** 2 / (total[1] + penalty)
    best, first = unsplit, 0
    for column in columns:
        left[:] = 0
        for last_bin in range(bin_counts[column] - 1):
            if histogram[first + last_bin, 0] == 0:
                continue
            for moment in range(width):
                left[moment] += histogram[first + last_bin, moment]
            if total[0] - left[0] < least_rows:
                break
            if left[0] < least_rows:
                continue
            on_left, on_right = 0.0, 0.0
            for moment in range(2, width):
                on_left += left[moment] ** 2
                on_right += (total[moment] - left[moment]) ** 2
            worth = on_left / (left[1] + penalty) + on_right / (total[1] - left[1] + penalty)
            if worth > best:
                best, cut[0], cut[1] = worth, column, last_bin
        first += bin_counts[column]
    return best - unsplit


@exact_kernel
def _partition(
    members: np.ndarray,
    start: int,
    stop: int,
    column_bins: np.ndarray,
    rows: np.ndarray,
    last_bin: int,
) -> int:
    """Move the members above the bin to the end of their range, and return where they begin."""
    above = np.empty(stop - start, np.int64)
    middle, count = start, 0
    for place in range(start, stop):
        member = members[place]
        is_above = column_bins[rows[member]] > last_bin
        # Writing both places and advancing one is faster than a branch that cannot be predicted.
        members[middle], above[count] = member, member
        middle += 1 - is_above
        count += is_above
    for place in range(count):
        members[middle + place] = above[place]
    return middle
