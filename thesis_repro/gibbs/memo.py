"""Remembers what pure functions gave for the very same arrays, which nobody may change."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

Memo = Callable[..., Any]  # takes a function and its arguments, and returns its result


def no_memo(function: Callable[..., T], *arguments: object) -> T:
    """Call the function, and remember nothing."""
    return function(*arguments)


class RecentResults:
    """A memo that keeps the `most` results that were last asked for."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._find = functools.lru_cache(most)(_compute)

    def __call__(self, function: Callable[..., T], *arguments: object) -> T:
        """Return the function's result, computing it only for arguments that are new."""
        return self._find(function, *map(_IdentityKey, arguments))

    def __reduce__(self) -> tuple[type["RecentResults"], tuple[int]]:
        return RecentResults, (self._most,)  # a copy starts empty


def _compute(function: Callable[..., Any], *keys: "_IdentityKey") -> Any:
    return function(*(key.value for key in keys))


class _IdentityKey:
    """A cache key that compares whole numbers by value, and all else by identity.

    It holds its array, so no other can take that one's identity meanwhile.
    """

    def __init__(self, value: object) -> None:
        self.value = value
        self._name = (value,) if isinstance(value, int) else id(value)

    def __hash__(self) -> int:
        return hash(self._name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _IdentityKey) and self._name == other._name
