"""This module lists the published bounds beside our records, and how far each was checked."""

from typing import NamedTuple

_UNCHECKED, _QUOTED = "not checked against the paper", "second-hand"


class Published(NamedTuple):
    """This is a bound that someone else has published."""

    percent: float
    source: str
    standing: str = ""  # none if it was confirmed against its paper

    def __str__(self) -> str:
        return f"{self.percent:g} ({', '.join(filter(None, (self.source, self.standing)))})"


# By our method and classifier: a source, its standing, and its figure for each data set.
_SOURCES: dict[tuple[str, str], list[tuple[str, str, tuple[float | None, ...]]]] = {
    ("data_free", "deterministic"): [
        ("Pick-to-Learn", _UNCHECKED, (3.06, None, 48.47)),
        ("Diegogpcm/init-loss-variance", "not peer reviewed", (5.97, 21.7, 61.2)),
        ("Lotfi et al. 2022", "", (11.6, 32.8, 58.2)),
    ],
    ("private", "deterministic"): [("earlier work, proved", _QUOTED, (23.3, None, 71.6))],
    ("private", "gibbs"): [("Pitas 2020", "unproved", (20, None, 81))],
    ("prefix", "gibbs"): [
        ("Perez-Ortiz et al. 2021", _QUOTED, (1.55, None, 16.6)),
        ("Dziugaite et al. 2020", "", (None, 9.9, None)),
    ],
    ("prefix", "deterministic"): [
        ("Viallard et al., one drawn network", _UNCHECKED, (1.2, 11.0, 30.4)),
        ("hold-out on a ResNet-18", _QUOTED, (None, None, 9.02)),
    ],
    ("pretrained", "deterministic"): [
        ("Akinwande et al. 2023, CLIP", _UNCHECKED, (None, None, 8.6)),
        ("Lotfi et al. 2022, ImageNet", "", (9.0, 28.2, 35.1)),
    ],
}

# Picking needs no split either, so its rows stand beside the same figures.
_SAME_KIND = {
    "picked": "data_free",
    "learnt_picked": "data_free",
    "pretrained_picked": "pretrained",
}


def published(method: str, classifier: str, dataset: str) -> list[Published]:
    """Return the bounds for the same classifier, split and outside data, from the tightest."""
    column = ("mnist10", "fashion10", "cifar10").index(dataset)
    sources = _SOURCES.get((_SAME_KIND.get(method, method), classifier), [])
    found = ((row[column], source, standing) for source, standing, row in sources)
    return sorted(Published(value, source, standing) for value, source, standing in found if value)
