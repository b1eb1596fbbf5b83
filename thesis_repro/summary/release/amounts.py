"""Round a metric's numbers for a reader, so that none claims more or less than was proved.

A float is read as the shortest decimal that stands for it. That keeps the order of any two floats,
so a printed comparison agrees with the verdict, and 0.7 is 70% and not 69.9%.
"""

import dataclasses
import decimal
from collections.abc import Sequence
from decimal import Decimal

# This has room for the digits of any float, so that only `rounded` ever rounds.
_EXACT = decimal.Context(prec=1000)
# A share gets no more decimal places than this, unless a requirement needs them.
_MOST_PLACES = 5
# So many places beyond the printed ones, an observed value has only the noise of its arithmetic.
_NOISE_PLACES = 8


def as_decimal(value: float) -> Decimal:
    """Return the shortest decimal that stands for a float."""
    return Decimal(repr(float(value)))


def rounded(amount: Decimal, places: int, rounding: str = decimal.ROUND_HALF_EVEN) -> Decimal:
    """Return an amount with this many decimal places."""
    return amount.quantize(Decimal(1).scaleb(-places), rounding, _EXACT)


def confidence_text(delta: float) -> str:
    """Return 1 - delta in per cent, with all its digits."""
    confidence = _EXACT.subtract(100, 100 * as_decimal(delta))
    return f"{confidence.normalize(_EXACT):f}%"


@dataclasses.dataclass(frozen=True)
class Scale:
    """A scale says how the values of one metric are written.

    Attributes:
        unit: "%" for a share, and else the name of the unit, which may be empty.
        higher_is_better: Whether a guarantee is a lower limit.
        is_change: Whether a value is a difference, which has a sign.
    """

    unit: str
    higher_is_better: bool
    is_change: bool = False

    def amount(self, value: float) -> Decimal:
        """Return a value in the unit in which it is printed, which for a share is per cent."""
        amount = as_decimal(value)
        return (100 * amount if self.unit == "%" else amount).normalize()

    def merit(self, amount: Decimal) -> Decimal:
        """Return a number that is higher where the amount is better."""
        return amount if self.higher_is_better else -amount

    def relation(self, *, is_strict: bool = False) -> str:
        """Return the words that go before a guarantee or a limit, such as "at least"."""
        if self.higher_is_better:
            return "more than" if is_strict else "at least"
        return "less than" if is_strict else "at most"

    def number(self, amount: Decimal) -> str:
        """Return an amount without its unit. A change has its sign, and zero never has one."""
        if not amount:
            return f"{abs(amount):f}"
        return f"{amount:+,f}" if self.is_change else f"{amount:,f}"

    def text(self, amount: Decimal) -> str:
        """Return an amount with its unit. A change in a share is in points."""
        if self.unit == "%" and not self.is_change:
            return f"{self.number(amount)}%"
        return self._as_difference(self.number(amount))

    def distance_text(self, distance: Decimal) -> str:
        """Return the distance between two amounts, which for shares is in points."""
        return self._as_difference(f"{distance:,f}")

    def for_reader(
        self, observed: float | None, guaranteed: float, limits: Sequence[Decimal]
    ) -> tuple[Decimal | None, Decimal]:
        """Return the observed amount rounded to the nearest, and the guarantee to its safe side.

        They get as many digits as it takes for each to stay on its own side of every limit.
        """
        bound = self.amount(guaranteed)
        seen = None if observed is None else self.amount(observed)
        places = self._usual_places(bound, seen)
        if seen is not None:
            seen = rounded(seen, places + _NOISE_PLACES)
        # A model that made a mistake must not look perfect, nor one that changed look the same.
        landmarks = [*limits, Decimal(0), *([Decimal(100)] if self.unit == "%" else [])]
        safe_side = decimal.ROUND_FLOOR if self.higher_is_better else decimal.ROUND_CEILING
        while True:
            shown_bound = rounded(bound, places, safe_side)
            shown_seen = None if seen is None else rounded(seen, places)
            keeps_verdicts = all(
                self._reaches(shown_bound, limit) == self._reaches(bound, limit) for limit in limits
            )
            if keeps_verdicts and _are_on_the_same_sides(shown_seen, seen, landmarks):
                return shown_seen, shown_bound
            places += 1

    def _reaches(self, amount: Decimal, limit: Decimal) -> bool:
        return self.merit(amount) >= self.merit(limit)

    def _usual_places(self, bound: Decimal, seen: Decimal | None) -> int:
        """Return the places for three digits of a plain number, or two of a share's shortfall."""
        size = max(abs(bound), abs(seen or Decimal(0)))
        if self.unit != "%":
            return max(0, 2 - size.adjusted()) if size else 0
        if self.higher_is_better:
            size = 100 - bound
        return min(max(1, 1 - size.adjusted()), _MOST_PLACES) if size else 1

    def _as_difference(self, number: str) -> str:
        if self.unit != "%":
            return f"{number} {self.unit}".rstrip()
        return f"{number} point" if number.lstrip("+-") == "1" else f"{number} points"


def _are_on_the_same_sides(
    shown: Decimal | None, exact: Decimal | None, landmarks: Sequence[Decimal]
) -> bool:
    if shown is None or exact is None:
        return True
    return all(shown.compare(mark) == exact.compare(mark) for mark in landmarks)
