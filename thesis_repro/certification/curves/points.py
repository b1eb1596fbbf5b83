"""Make the points of a figure's curves, as its file holds them."""

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.summary.curves.panel import Point


def point(
    risk: float, published: float | None, certificate: Certificate | None, **details: object
) -> Point:
    """Return a point of a series. Either bound may be None where the method has none."""
    return {
        "empirical_risk": risk,
        "published_bound": published,
        **details,
        "certificate": certificate.to_dict() if certificate else None,
    }
