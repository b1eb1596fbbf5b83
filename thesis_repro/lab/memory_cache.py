"""This module keeps large things in memory from one stage to the next."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_caches: list[Any] = []


def held(most: int) -> Callable[[F], F]:
    """Return a decorator that keeps a function's last results, until `turn_to` frees them."""

    def decorate(function: F) -> F:
        _caches.append(functools.lru_cache(most)(function))
        return cast(F, _caches[-1])

    return decorate


@functools.lru_cache(1)
def turn_to(group: str) -> None:
    """Free all that is held if the group has changed, since each prepares its data its own way."""
    for cache in _caches:
        cache.cache_clear()
