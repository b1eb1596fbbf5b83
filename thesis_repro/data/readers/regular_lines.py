"""This module splits many lines of a text file at once, where each of them is plainly one row.

This only saves time. It gives the cells that the csv module would, and declines any other lines.
"""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa


def split_lines(text: str, separator: str, width: int) -> "list[pa.Array] | None":
    """Return the columns of trimmed cells, or None unless each line has `width` cells.

    The text must pass `has_plain_quotes`.
    """
    import pyarrow as pa  # it is slow to import
    from pyarrow import compute, csv

    if text.startswith("\ufeff"):
        return None  # Arrow would drop it as a byte-order mark
    data = text.encode()
    names = [str(place) for place in range(width)]
    try:
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return [compute.utf8_trim_whitespace(column.combine_chunks()) for column in table.columns]


def has_plain_quotes(text: str, separator: str) -> bool:
    """Say whether any quotes in these lines stand round whole cells, each within one line."""
    if '"' not in text:
        return True
    import pyarrow as pa
    from pyarrow import compute

    ends = re.escape(separator) + r"\n"
    cell = rf'([^"{ends}]*|"([^"\n]|"")*")'
    # Arrow's expressions take linear time, and Python's would be no faster than the csv module.
    pattern = rf"^{cell}([{ends}]{cell})*$"
    return bool(compute.match_substring_regex(pa.scalar(text, pa.large_string()), pattern).as_py())
