"""Settings that every certified series shares."""

import dataclasses

import numpy as np

from thesis_repro.settings import NON_NEGATIVE, PROBABILITY, Section, setting


@dataclasses.dataclass(frozen=True)
class Confidence(Section):
    delta: float = setting(0.05, "Failure probability of each series as a whole.", PROBABILITY)


@dataclasses.dataclass(frozen=True)
class MonteCarlo(Section):
    prefix = "mc_"
    passes: int = setting(3, "Passes over the data for a reported point; each gives n samples.")


@dataclasses.dataclass(frozen=True)
class Screening(Section):
    prefix = "screen_"
    size: int = setting(2500, "Examples on which a large grid is screened.")
    keep: int = setting(16, "Points of a screened grid that get a fresh, full estimate.")
    widenings: int = setting(
        4, "Most decades by which the range of the KL weight may grow.", NON_NEGATIVE
    )


def log_grid(ends: tuple[float, ...], points: int) -> tuple[float, ...]:
    """Geometric steps, rounded so that every machine gets the same values."""
    low, high = ends
    return tuple(sorted({float(f"{value:.6g}") for value in np.geomspace(low, high, points)}))
