"""The large things that a process keeps from one stage to the next."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_caches: list[Any] = []


def held(most: int) -> Callable[[F], F]:
    """Like functools.lru_cache."""

    def decorate(function: F) -> F:
        _caches.append(functools.lru_cache(most)(function))
        return cast(F, _caches[-1])

    return decorate


@functools.lru_cache(1)
def turn_to(group: str) -> None:
    """Each group of entries prepares its data its own way, so a change of group frees them."""
    for cache in _caches:
        cache.cache_clear()
