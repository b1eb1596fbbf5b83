"""The options of `train`. None stands for a value that is chosen from the model and n."""

import dataclasses
import numbers

from thesis_repro.errors import UserError
from thesis_repro.settings import POSITIVE, PROBABILITY, Rule, one_of

_WHOLE = Rule("a whole number from 1", lambda v: isinstance(v, numbers.Integral) and v >= 1)
_RULES = {
    "prior_kind": one_of("init", "prefix", "private"),
    "prefix_fraction": PROBABILITY,
    "epochs": _WHOLE,
    "rate": POSITIVE,
    "noise_multiplier": POSITIVE,
}
_ONLY_FOR = {"prefix_fraction": "prefix", "noise_multiplier": "private"}


@dataclasses.dataclass(frozen=True)
class TrainingOptions:
    prior_kind: str = "prefix"
    prefix_fraction: float | None = None
    epochs: int | None = None
    rate: float | None = None
    noise_multiplier: float | None = None

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            if value is None and name != "prior_kind":
                continue
            if not _RULES[name].holds(value):
                raise UserError(f"--{name} must be {_RULES[name].wording}, not {value!r}.")
            if (kind := _ONLY_FOR.get(name, self.prior_kind)) != self.prior_kind:
                raise UserError(f"--{name} applies only to --prior_kind={kind}.")
            # NumPy's numbers would not go into a ledger.
            object.__setattr__(self, name, value.item() if hasattr(value, "item") else value)

    def prefix_size(self, examples: int) -> int:
        if self.prior_kind != "prefix":
            return 0
        size = round((self.prefix_fraction or 0.5) * examples)
        if not 0 < size < examples:
            raise UserError(
                f"A prefix of {size} out of {examples} examples leaves one part empty. Give more "
                "data, or change --prefix_fraction."
            )
        return size
