"""This module has the options of `train`."""

import dataclasses
import numbers
from typing import Any

from thesis_repro.certification.learners import LEARNERS
from thesis_repro.errors import UserError
from thesis_repro.setting_fields import POSITIVE, PROBABILITY, Rule, setting
from thesis_repro.wording import argument

_WHOLE = Rule("a whole number from 1", lambda v: v >= 1 and isinstance(v, numbers.Integral))
_ONLY_FOR = {"noise_multiplier": "private"}
# A prefix that only sets the preprocessing is this share of the examples, within these limits.
_SMALL_SHARE, _LEAST_SMALL, _MOST_SMALL = 0.1, 40, 1000


def _optional(kind: type, description: str, rule: Rule = POSITIVE) -> Any:
    about = {"help": description, "rule": rule, "type": kind}
    return dataclasses.field(default=None, metadata=about)


@dataclasses.dataclass(frozen=True)
class TrainingOptions:
    """These options shape training. None stands for a value that follows from the model and n."""

    prior_kind: str = setting(
        "prefix",
        "How `train` learns. With prefix, it learns from a random part of the data and computes "
        "the bound on the rest. With picked, it learns from a few examples that it picks, which "
        "suits data with little noise. With init or private (DP-SGD), it learns from all the data.",
        Rule(f"one of {', '.join(LEARNERS)}", LEARNERS.__contains__),
    )
    prefix_fraction: float | None = _optional(
        float,
        "The share of the data that training uses freely. The bound is computed on the rest. By "
        "default it is 0.5 for --prior_kind=prefix. The other kinds have none, unless the "
        "preprocessing needs a small one.",
        PROBABILITY,
    )
    epochs: int | None = _optional(
        int,
        "The number of epochs to train for. By default it follows from the number of examples.",
        _WHOLE,
    )
    rate: float | None = _optional(
        float, "The learning rate. Each --prior_kind has its own default."
    )
    noise_multiplier: float | None = _optional(
        float,
        "The noise of private training (DP-SGD), for --prior_kind=private. By default it follows "
        "from the number of examples.",
    )

    @property
    def has_prefix(self) -> bool:
        """Say whether some examples are set aside, for training to use freely."""
        return self.prior_kind == "prefix" or self.prefix_fraction is not None

    def with_a_prefix(self, count: int) -> "TrainingOptions":
        """Return these options, with a small prefix of `count` rows or groups if they have none."""
        if self.has_prefix:
            return self
        size = min(max(_SMALL_SHARE * count, _LEAST_SMALL), _MOST_SMALL)
        return dataclasses.replace(self, prefix_fraction=min(size / max(count, 1), 0.5))

    def prefix_size(self, count: int) -> int:
        """Return how many of `count` rows or groups the prefix takes."""
        if not self.has_prefix:
            return 0
        size = round((self.prefix_fraction or 0.5) * count)
        if not 0 < size < count:
            raise UserError(
                f"Learning from {size} of the {count} examples leaves one part empty: training "
                "and the bound each need some. Give more data, or change "
                f"{argument('prefix_fraction')}."
            )
        return size

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            name, value, rule = field.name, getattr(self, field.name), field.metadata["rule"]
            if value is None and field.default is None:
                continue
            if not rule.holds(value):
                raise UserError(f"{argument(name)} must be {rule.wording}, not {value!r}.")
            if (kind := _ONLY_FOR.get(name, self.prior_kind)) != self.prior_kind:
                raise UserError(f"{argument(name)} applies only to {argument('prior_kind', kind)}.")
            # NumPy's numbers would not go into a ledger.
            object.__setattr__(self, name, field.metadata.get("type", str)(value))
