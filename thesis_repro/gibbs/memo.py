"""Remembers what pure functions gave for the very same arrays, which nobody may change."""

import functools
from collections.abc import Callable
from typing import Any

Memo = Callable[..., Any]  # of a function and its arguments


def no_memo(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


class RecentResults:
    def __init__(self, most: int) -> None:
        self._most, self._find = most, functools.lru_cache(most)(_compute)

    def __call__(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._find(function, *map(_Key, arguments))

    def __reduce__(self) -> Any:
        return RecentResults, (self._most,)  # a copy starts empty


def _compute(function: Callable[..., Any], *keys: "_Key") -> Any:
    return function(*(key.value for key in keys))


class _Key:
    """It holds its array, so no other can take that one's identity meanwhile."""

    def __init__(self, value: Any) -> None:
        self.value, self._name = value, (value,) if isinstance(value, int) else id(value)

    def __hash__(self) -> int:
        return hash(self._name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Key) and self._name == other._name
