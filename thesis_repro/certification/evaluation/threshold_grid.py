"""This module declares the thresholds that `threshold="auto"` may choose, and their orders.

Nothing here depends on any data. The probabilities of a rare class crowd near 0, so the steps are
finer at both ends.
"""

from thesis_repro.metrics.metric import Metric

_NEAR_ZERO = (1e-6, 1e-5, 1e-4, 2e-4, 5e-4, 0.001, 0.002, 0.003, 0.005, 0.007)
THRESHOLDS = (
    0.0,
    *_NEAR_ZERO,
    *(step / 200 for step in range(2, 199)),
    *(round(1 - small, 6) for small in reversed(_NEAR_ZERO)),
)
# An order of tests ends at its first failure. For a metric that is not monotone, no end of the grid
# is sure to pass, so an order starts at each of these and goes down. Orders that meet add up their
# shares of delta. Each start makes a lone order stricter, but thresholds that pass are missed if no
# start lies among them. So the starts are closest where a model's highest scores may be squeezed
# together: near 0, and just above a half.
_STARTS_IN_THOUSANDTHS = (
    *(2, 5),
    *range(10, 100, 10),
    *range(100, 500, 25),
    *range(500, 600, 10),
    *range(600, 951, 25),
    *(970, 980, 990, 999),
)
STARTS = tuple(start / 1000 for start in reversed(_STARTS_IN_THOUSANDTHS))


def walks_for(metric: Metric, positive: int | None) -> list[range]:
    """Return each order in which a metric's thresholds are tested, as places in `THRESHOLDS`."""
    if metric.is_monotone and metric.label == positive:
        upwards = range(len(THRESHOLDS))
        return [upwards if metric.improves_with == "lower" else upwards[::-1]]
    return [range(THRESHOLDS.index(start), -1, -1) for start in STARTS]
