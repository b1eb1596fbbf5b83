"""Runs independent pieces of work on the cores that this process may use."""

import collections
import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import joblib
import scipy.linalg  # noqa: F401 (the kernels use its BLAS, which must be loaded to be limited)
import threadpoolctl

T = TypeVar("T")
R = TypeVar("R")

_libraries = functools.cache(threadpoolctl.ThreadpoolController)


def side_by_side(function: Callable[[T], R], items: Iterable[T], most: int = 16) -> Iterator[R]:
    """The results in order. Each piece has one thread, so the cores change no rounding."""
    # One more than the cores, to fill the gaps in which a piece waits for the interpreter.
    threads = min(most, (cores := joblib.cpu_count()) + (cores > 1))
    pending: collections.deque[Future[R]] = collections.deque()
    with _libraries().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            # Few results wait at a time, and an interruption waits for few.
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
