"""How a group of settings is declared. Each field becomes the flag --<prefix><field>."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, TypeVar

from thesis_repro.errors import UserError

T = TypeVar("T")


class Rule(NamedTuple):
    """A condition on a setting, or on each item of a list."""

    wording: str
    holds: Callable[[Any], bool]


POSITIVE = Rule("positive and finite", lambda value: 0 < value < math.inf)
NON_NEGATIVE = Rule("zero or more, and finite", lambda value: 0 <= value < math.inf)
FRACTION = Rule("at least 0 and below 1", lambda value: 0 <= value < 1)
PROBABILITY = Rule("above 0 and below 1", lambda value: 0 < value < 1)


def one_of(*choices: str) -> Rule:
    return Rule(f"one of {', '.join(choices)}", lambda value: value in choices)


def setting(default: T, description: str, rule: Rule = POSITIVE) -> T:
    return dataclasses.field(default=default, metadata={"help": description, "rule": rule})


@dataclasses.dataclass(frozen=True)
class Section:
    """Base of every group of settings. A field named *_range holds a lower and an upper end."""

    prefix: ClassVar[str] = ""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            flag, value = f"--{self.prefix}{field.name}", getattr(self, field.name)
            items = value if isinstance(value, tuple) else (value,)
            rule = field.metadata["rule"]
            if not items:
                raise UserError(f"{flag} is empty: give at least one value.")
            for item in items:
                if not rule.holds(item):
                    raise UserError(f"{flag} must be {rule.wording}, not {item!r}.")
            if field.name.endswith("_range") and (len(items) != 2 or items[0] > items[1]):
                raise UserError(f"{flag} takes two numbers, the lower first, such as 0.1,0.3.")

    def as_flags(self) -> dict[str, Any]:
        """The values by flag name, in the types that JSON gives back."""
        return {
            self.prefix + name: list(value) if isinstance(value, tuple) else value
            for name, value in dataclasses.asdict(self).items()
        }


@dataclasses.dataclass(frozen=True)
class Confidence(Section):
    delta: float = setting(0.05, "Failure probability of each series as a whole.", PROBABILITY)
