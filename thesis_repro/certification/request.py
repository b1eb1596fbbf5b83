"""The arguments that `certify`, `train` and `evaluate` have in common, gathered in one place."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from thesis_repro.certification.delta_plan import DeltaPlan, PlannedClaim
from thesis_repro.data.arguments import Intake
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.kinds.planning import TableOptions
from thesis_repro.metrics.loss import Loss
from thesis_repro.predictors.protocol import Predictor


@dataclasses.dataclass(frozen=True, kw_only=True)
class Request:
    """A request says how to read a call's data, and what to prove. `certify` has each field."""

    loss: Loss
    delta: float
    seed: int
    classes: Sequence[Any] | None
    divide_by: float
    repeats: str | None
    groups: Any
    assume: str | Sequence[str]
    table_options: TableOptions
    draws: int = 0
    per_class: bool = False
    allow_overlap: bool = False

    def plan(self, predictor: Predictor, claims: Sequence[PlannedClaim]) -> DeltaPlan:
        """Return the plan that splits delta among these claims."""
        return DeltaPlan.of(
            predictor,
            claims,
            delta=self.delta,
            seed=self.seed,
            draws=self.draws,
            per_class=self.per_class,
            assume=self.assume,
        )

    def intake(self, predictor: Predictor, like: InputFormat | None = None) -> Intake:
        """Return the reader that turns the user's data into examples for this predictor."""
        return Intake(
            predictor, self.classes, self.divide_by, like=like, options=self.table_options
        )
