"""The colours and markers that every plot shares."""

from typing import NamedTuple

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, SKY, GREEN, ORANGE = "#0072B2", "#56B4E9", "#009E73", "#E69F00"
VERMILION, PURPLE, BLACK, GREY = "#D55E00", "#CC79A7", "#000000", "#666666"


class Method(NamedTuple):
    """How one method is named and drawn."""

    name: str
    colour: str
    marker: str


FAMILIES = {
    "isotropic": Method("Isotropic", BLUE, "o"),
    "diagonal": Method("Diagonal", VERMILION, "D"),
    "skfac": Method("sK-FAC", GREEN, "s"),
    "kronecker": Method("Kronecker", ORANGE, "h"),
    "rotated": Method("Last-layer", SKY, "p"),
}
