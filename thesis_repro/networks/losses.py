"""What a prediction costs. Every risk in a certificate is the mean of one of these."""

import dataclasses
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from thesis_repro.errors import UserError


@dataclasses.dataclass(frozen=True)
class Loss:
    name: str
    words: str  # its mean, as the summary calls it
    of: Callable[[np.ndarray, np.ndarray], Any]  # of each example, from scores and labels
    top: float = 1.0  # the end of its range, which starts at 0; a larger loss is capped
    unit: str = "%"
    binary: bool = False  # whether it is only ever 0 or `top`

    def total(self, scores: Any, y: Any) -> float:
        """The sum over these examples, in units of `top`. A NaN has the largest loss."""
        scores, y = np.asarray(scores), np.asarray(y)
        losses = np.asarray(self.of(scores, y), np.float64) / self.top
        broken = np.isnan(losses) | np.isnan(scores).any(axis=1)
        if self.binary:
            losses = np.ceil(losses)  # so that a wrong claim to be binary errs on the safe side
        return float(np.where(broken, 1, np.clip(losses, 0, 1)).sum())

    def mean(self, scores: Any, y: Any) -> float:
        return self.total(scores, y) / len(y)

    def as_inputs(self) -> dict[str, Any]:
        """For a ledger, which names any loss but the 0-1 loss."""
        about = {"words": self.words, "unit": self.unit, "binary": self.binary}
        entry = {"name": self.name, "range": [0, self.top], **about}
        return {} if self is ZERO_ONE else {"loss": entry}


def is_wrong(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A tie or a NaN is an error."""
    own = np.take_along_axis(scores, y[:, None], axis=1)
    return np.sum(scores < own, axis=1) < scores.shape[1] - 1


ZERO_ONE = Loss("zero_one", "error", is_wrong, binary=True)

LOSSES = {
    "zero_one": "thesis_repro.networks.losses:ZERO_ONE",
}


def loss_named(name: str | None) -> Loss:
    if name is not None and name not in LOSSES:
        raise UserError(f"--loss must be one of {', '.join(LOSSES)}, not {name!r}.")
    loss: Loss = pkgutil.resolve_name(LOSSES[name or ZERO_ONE.name])
    return loss
