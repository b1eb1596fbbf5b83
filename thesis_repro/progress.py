"""Progress bars with the time left, on stderr."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def track(items: Iterable[T], label: str) -> Iterable[T]:
    """Yield the items under a bar that appears only if they take a while."""
    # A log file gets a line now and then, not ten redraws a second.
    interval = 0.2 if sys.stderr.isatty() else 30.0
    return tqdm(
        items, desc=label, leave=False, delay=1.0, mininterval=interval, maxinterval=interval
    )
