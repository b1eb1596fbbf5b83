"""Progress bars with the time left, on stderr."""

import contextlib
import itertools
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

_hidden = False


def track(items: Iterable[T], label: str) -> Iterable[T]:
    """Yield the items under a bar that appears only if they take a while."""
    if _hidden:
        return items
    # A log file gets a line now and then, not ten redraws a second.
    interval = 0.2 if sys.stderr.isatty() else 30.0
    return tqdm(
        items, desc=label, leave=False, delay=1.0, mininterval=interval, maxinterval=interval
    )


def counter(label: str) -> Iterable[int]:
    """For work whose amount is not known in advance."""
    return track(itertools.count(), label)


def hide_bars(hidden: bool = True) -> None:
    """The bars of several processes would overwrite each other."""
    global _hidden
    _hidden = hidden


@contextlib.contextmanager
def hidden_bars() -> Iterator[None]:
    before = _hidden
    hide_bars()
    try:
        yield
    finally:
        hide_bars(before)
