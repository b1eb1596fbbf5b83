"""This module has the argument checks that the bounds share. NaN fails every one."""

import math


def require_rate(name: str, value: float) -> None:
    """Raise ValueError unless the value lies in [0, 1]."""
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must lie in [0, 1], not {value}")


def require_delta(name: str, value: float) -> None:
    """Raise ValueError unless the value lies strictly between 0 and 1."""
    if not 0 < value < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value}")


def require_non_negative(name: str, value: float) -> None:
    """Raise ValueError unless the value is zero or more."""
    if not value >= 0:
        raise ValueError(f"{name} must be zero or more, not {value}")


def require_count(name: str, value: float) -> None:
    """Raise ValueError unless the value is a whole number, at least 1."""
    if not 1 <= value < math.inf or value != int(value):
        raise ValueError(f"{name} must be a whole number, at least 1, not {value}")
