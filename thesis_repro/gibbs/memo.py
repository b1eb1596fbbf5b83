"""Remembers what pure functions gave for the very same arrays, which nobody may change."""

import functools
from collections.abc import Callable
from typing import Any

Memo = Callable[..., Any]  # of a function and its arguments


def no_memo(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def recent_results(most: int) -> Memo:
    @functools.lru_cache(most)
    def find(function: Callable[..., Any], *keys: _Key) -> Any:
        return function(*(key.value for key in keys))

    return lambda function, *arguments: find(function, *map(_Key, arguments))


class _Key:
    """It holds its array, so no other can take that one's identity meanwhile."""

    def __init__(self, value: Any) -> None:
        self.value, self._name = value, (value,) if isinstance(value, int) else id(value)

    def __hash__(self) -> int:
        return hash(self._name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Key) and self._name == other._name
