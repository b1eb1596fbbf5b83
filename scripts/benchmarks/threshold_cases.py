"""Simulated test sets and requirements, on which two ways of choosing a threshold are compared.

A hidden signal is normal in each class, so the true precision and recall of every cut are known.
The requirements are set from those, and never from a sample or from either tool's answer.
"""

import dataclasses
import itertools
from collections.abc import Callable

import numpy as np
from scipy import special, stats

SIZES = (300, 1000, 3000, 10_000)
# For each share of positives, the distance between the classes' signals. The AUC is 0.86 and 0.92.
SEPARATIONS = {0.5: 1.5, 0.05: 2.0}
# Each kind of model turns the true log-odds into its own scores.
SCORES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "calibrated": special.expit,
    "overconfident": lambda odds: special.expit(3 * odds),
    "0.4 to 0.6": lambda odds: 0.4 + 0.2 * special.expit(odds),
    "below 0.1": lambda odds: 0.1 * special.expit(odds),
    "0.15 to 0.45": lambda odds: 0.15 + 0.3 * special.expit(odds),
}
KINDS = ("precision", "recall", "both")
DIFFICULTIES = ("easy", "moderate", "borderline")


@dataclasses.dataclass(frozen=True)
class Case:
    """A case is a population, the size of a sample from it, and how much is required.

    Attributes:
        n: The size of the test set.
        prevalence: The share of positives.
        scores: A name in `SCORES`.
        kind: Which metrics are required.
        difficulty: How near the requirement is to what a sample of this size can prove.
    """

    n: int
    prevalence: float
    scores: str
    kind: str
    difficulty: str

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores and the labels of one test set."""
        separation = SEPARATIONS[self.prevalence]
        labels = (rng.random(self.n) < self.prevalence).astype(int)
        signal = rng.normal(separation * labels)
        odds = special.logit(self.prevalence) + separation * (signal - separation / 2)
        return SCORES[self.scores](odds), labels

    @property
    def required(self) -> dict[str, float]:
        """This is the least value that is required of each metric."""
        place = DIFFICULTIES.index(self.difficulty)
        if self.kind == "recall":
            return {"recall": (0.6, 0.8, 0.9)[place]}
        if self.kind == "both":
            return self._provable(0.7, tail=(1e-8, 1e-4, 1e-2)[place])
        # The borderline precision is the most that any cut would prove.
        recalls = ([0.8], [0.5], np.linspace(0.05, 0.95, 19))[place]
        return {"precision": max(self._provable(each, 1e-3)["precision"] for each in recalls)}

    def _provable(self, recall: float, tail: float) -> dict[str, float]:
        """Return the Clopper-Pearson limits of a typical sample, at the cut with this recall."""
        cut = SEPARATIONS[self.prevalence] - special.ndtri(recall)
        positives = self.n * self.prevalence
        found, false_alarms = positives * recall, (self.n - positives) * special.ndtr(-cut)
        failures = {"precision": false_alarms, "recall": positives - found}
        return {
            name: max(0.01, round(float(stats.beta.ppf(tail, found, count + 1)), 3))
            for name, count in failures.items()
        }


def all_cases() -> list[Case]:
    """Return every combination of a size, a prevalence, a kind of score and a requirement."""
    return [
        Case(*each) for each in itertools.product(SIZES, SEPARATIONS, SCORES, KINDS, DIFFICULTIES)
    ]
