"""This module declares groups of settings. Each field becomes a flag, after its group's prefix."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, TypeVar

from thesis_repro.errors import UserError
from thesis_repro.wording import argument

T = TypeVar("T")

# A setting as JSON holds it.
SettingValue = bool | int | float | str | list[int] | list[float] | list[str]


class Rule(NamedTuple):
    """A rule is a condition on a setting, or on each item of a list, with its wording."""

    wording: str
    holds: Callable[[Any], bool]


POSITIVE = Rule("positive and finite", lambda value: 0 < value < math.inf)
NON_NEGATIVE = Rule("zero or more, and finite", lambda value: 0 <= value < math.inf)
FRACTION = Rule("at least 0 and below 1", lambda value: 0 <= value < 1)
PROBABILITY = Rule("above 0 and below 1", lambda value: 0 < value < 1)


def one_of(*choices: str) -> Rule:
    """Return the rule that a setting is one of these words."""
    return Rule(f"one of {', '.join(choices)}", lambda value: value in choices)


def setting(default: T, description: str, rule: Rule = POSITIVE) -> T:
    """Return a section's field, with its default, its line of help and its rule."""
    return dataclasses.field(default=default, metadata={"help": description, "rule": rule})


@dataclasses.dataclass(frozen=True)
class Section:
    """A section is a group of settings. A field named *_range has a lower and an upper end."""

    prefix: ClassVar[str] = ""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            name = argument(self.prefix + field.name)
            value = getattr(self, field.name)
            items = value if isinstance(value, tuple) else (value,)
            rule = field.metadata["rule"]
            if not items:
                raise UserError(f"{name} is empty. Give at least one value.")
            for item in items:
                if not rule.holds(item):
                    raise UserError(f"{name} must be {rule.wording}, not {item!r}.")
            if field.name.endswith("_range") and (len(items) != 2 or items[0] > items[1]):
                raise UserError(
                    f"{name} takes two numbers with the lower one first, such as 0.1,0.3."
                )

    def as_flags(self) -> dict[str, SettingValue]:
        """Return the values under their flags' names, in the types that JSON gives back."""
        return {
            self.prefix + name: list(value) if isinstance(value, tuple) else value
            for name, value in dataclasses.asdict(self).items()
        }


@dataclasses.dataclass(frozen=True)
class Confidence(Section):
    """This section sets the confidence of the experiments' bounds."""

    delta: float = setting(
        0.05,
        "The probability that any of the bounds is false, so 0.05 gives 95% confidence. In a "
        "figure it applies to each series as a whole.",
        PROBABILITY,
    )
