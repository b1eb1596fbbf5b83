"""This module says what each Risk-Complexity figure shows, after its caption in the thesis.

A result holds more series than its figure draws. Its table has them all.
"""

import dataclasses
from collections.abc import Mapping
from typing import Literal, NamedTuple

from thesis_repro.reporting import thesis_values


class QuotedGain(NamedTuple):
    """A gap is a gain of one method over another, which the thesis quotes by data set."""

    method: str
    over: str
    quoted: Mapping[str, str]


@dataclasses.dataclass(frozen=True)
class View:
    """A view chooses a figure's series and axes, and the thesis's numbers to mark on it."""

    methods: tuple[str, ...] = ()  # none stands for all
    # Risk is logarithmic for MNIST only, as in the thesis. "zoom" frames the best points.
    axes: Literal["linear", "log_risk", "log_both", "zoom"] = "linear"
    only_mnist: bool = False
    gaps: tuple[QuotedGain, ...] = ()
    bounds_of: tuple[str, ...] = ()  # the methods whose bound Table 3.1 gives
    knee_of: str | None = None  # the method whose knee Table 3.3 gives


_FIVE_TO_TEN = dict.fromkeys(
    thesis_values.FIGURE_2_5_GAINS, "{} to {}".format(*thesis_values.FIGURE_2_4_GAINS)
)
_SKFAC_GAINS = {name: f"{gain:g}" for name, gain in thesis_values.FIGURE_2_5_GAINS.items()}
_HEADLINE = View(("spectral", "skfac", "dp_sgd"), bounds_of=("dp_sgd",))

VIEWS = {
    "fig1": _HEADLINE,
    "fig3.5": _HEADLINE,
    "fig2.4": View(
        axes="log_risk",
        gaps=(
            QuotedGain("closed_form", "vi_init", _FIVE_TO_TEN),
            QuotedGain("oracle_diagonal", "closed_form", _FIVE_TO_TEN),
        ),
    ),
    "fig2.5": View(
        ("oracle_diagonal", "skfac"),
        "log_risk",
        only_mnist=True,
        gaps=(QuotedGain("skfac", "oracle_diagonal", _SKFAC_GAINS),),
    ),
    "fig3.1": View(bounds_of=("dp_sgd",)),
    "fig3.4": View(axes="log_both", knee_of="dp_sgd_last_layer"),
    "figC.2": View(
        ("dp_sgd", "dp_sgd_unoptimised", "dp_sgd_optimised", "dp_sgd_optimised_no_chernoff"),
        "zoom",
        bounds_of=("dp_sgd", "dp_sgd_optimised"),
    ),
}
