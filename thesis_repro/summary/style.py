"""Define the colours and markers that every plot shares."""

from typing import NamedTuple

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE = "#0072B2"
SKY = "#56B4E9"
GREEN = "#009E73"
ORANGE = "#E69F00"
VERMILION = "#D55E00"
PURPLE = "#CC79A7"
BLACK = "#000000"
GREY = "#666666"
# Three of Paul Tol's muted colours, for plots with more series than that.
WINE = "#882255"
INDIGO = "#332288"
OLIVE = "#999933"


class Method(NamedTuple):
    """A method has one name, colour and marker in every table and plot."""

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
