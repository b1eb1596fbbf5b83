"""State again which thresholds `threshold="auto"` may choose, and in which orders it tests them."""

from typing import Literal

# They are written in millionths, so that each is plainly the float that is nearest to its decimal.
_NEAR_AN_END = (1, 10, 100, 200, 500, 1000, 2000, 3000, 5000, 7000)
_GRID = {0, *_NEAR_AN_END, *range(10_000, 990_001, 5000), *(10**6 - n for n in _NEAR_AN_END)}
_FIRST = {2000, 5000, *range(100_000, 950_001, 25_000), 970_000, 980_000, 990_000, 999_000}
_FIRST -= {525_000, 575_000}
_FIRST |= {*range(10_000, 100_000, 10_000), *range(500_000, 600_000, 10_000)}

THRESHOLDS = [millionths / 10**6 for millionths in sorted(_GRID)]
STARTS = [millionths / 10**6 for millionths in sorted(_FIRST)]

# A metric that is monotone in the threshold is tested in one order, from its best end.
Direction = Literal["up", "down"]


def orders(direction: Direction | None) -> dict[float, list[float]]:
    """Return each order by its first threshold. With no direction, each start has one down."""
    downwards = THRESHOLDS[::-1]
    if direction == "up":
        return {THRESHOLDS[0]: THRESHOLDS}
    if direction == "down":
        return {downwards[0]: downwards}
    return {start: downwards[downwards.index(start) :] for start in STARTS}
