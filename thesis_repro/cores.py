"""This module runs independent pieces of work on the cores that the process may use."""

import collections
import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import threadpoolctl

T = TypeVar("T")
R = TypeVar("R")


def side_by_side(function: Callable[[T], R], items: Iterable[T], most: int = 16) -> Iterator[R]:
    """Yield the function's result for each item, in order, computing up to `most` at once.

    Each piece has one thread, so the number of cores changes no rounding.
    """
    import joblib  # it is slow to import

    cores = joblib.cpu_count()
    # One more than the cores, to fill the gaps in which a piece waits for the interpreter.
    threads = min(most, cores + 1 if cores > 1 else 1)
    pending: collections.deque[Future[R]] = collections.deque()
    with one_thread_each(), ThreadPoolExecutor(threads) as pool:
        for item in items:
            # The context says whether a message names flags or keywords.
            pending.append(pool.submit(contextvars.copy_context().run, function, item))
            # Few results wait at a time, and an interruption waits for few.
            if len(pending) > threads:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()


@contextlib.contextmanager
def one_thread_each() -> Iterator[None]:
    """Keep each product of NumPy and SciPy to one thread, within the block.

    Their idle threads would otherwise spin after each product, on cores that other work needs.
    """
    with _libraries().limit(limits=1):
        yield


@functools.cache
def _libraries() -> threadpoolctl.ThreadpoolController:
    """Return the controller of the libraries that start threads of their own."""
    import scipy.linalg  # noqa: F401 (the kernels use its BLAS, which must be loaded to be limited)

    return threadpoolctl.ThreadpoolController()
